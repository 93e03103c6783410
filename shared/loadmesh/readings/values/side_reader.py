"""Applying a table's side columns to its values."""

import threading
from collections import Counter
from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.cells import Block, Keys
from loadmesh.readings.formats.numbers import NumberReader
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.side_columns import FEW_LABELS, FILLED_IN, SideColumns
from loadmesh.readings.values.fillers import Fillers
from loadmesh.readings.vocabulary import BLANK, Words, plain

_MISSING = Words(
    "missing invalid* not_valid no_data no_value no_reading not_available unavailable fehlend* fehlt ungultig* "
    "ungueltig* kein_wert keine_daten nicht_verwendbar* manquant* absent* non_valid* mancant* assente faltante* "
    "ausente no_valid* nao_valid* em_falta sin_dato* sin_lectura ontbre* ongeldig* geen_data geen_gegevens mangler "
    "manglende ugyldig* saknas ogiltig* puuttu* brak_danych hiany* ervenytelen chybi* neplatn* "
    "отсутств* недостовер* 缺失 缺数 无效 无数据"
)
_ROWS_A_BLOCK = 48
_PLACEHOLDERS = (-9999, 99999, -99999, 999999, -999999)


class SideReader:
    """Applies one table's side columns to its blocks, on any thread."""

    def __init__(self, columns: SideColumns, fillers: Sequence[Fillers]) -> None:
        self._columns, self._fillers = columns, fillers
        self._labels: dict[Column, set[str]] = {column: set(column.distinct) for column in columns.watched}
        self._flags: set[str] = set()
        self._flagged = 0
        self._substituted: Counter[str] = Counter()
        self._lock, self._local = threading.Lock(), threading.local()

    def apply(self, block: Block, series: Ints, values: Floats, reader: NumberReader) -> None:
        """Change `values` in place. Infinity marks those whose multiplier is no positive number."""
        self._sample_labels(block)
        if self._columns.statuses:
            self._open_gaps(block, values)
        for fillers in self._fillers:
            if (rows := fillers.rows(block, series, values)) is not None:
                self._blank(values, rows[:, None] & (values == 0))
        for column, place in self._columns.substitutes:
            self._substitute(block, column, values[:, place], reader)
        if self._columns.multiplier:
            factors = block.numbers([self._columns.multiplier.place], reader.read)
            is_reading = ~np.isnan(values) & ~np.isin(values, _PLACEHOLDERS)
            is_usable = np.isfinite(factors) & (factors > 0)
            np.multiply(values, factors, out=values, where=is_reading & is_usable)
            values[is_reading & ~is_usable] = np.inf

    def _substitute(self, block: Block, column: Column, values: Floats, reader: NumberReader) -> None:
        is_named = FILLED_IN(column.words) and column.meaning.is_value
        if (is_open := np.isnan(values) | (is_named & (values == 0))).any():
            others = block.numbers([column.place], reader.read)[:, 0]
            others[np.isinf(others)] = np.nan
            # Under any other name, a whole number may be a flag or an error's code.
            is_open &= others >= 0 if is_named else others % 1 > 0
            values[is_open] = others[is_open]
            with self._lock:
                self._substituted[column.name] += int(is_open.sum())

    def _sample_labels(self, block: Block) -> None:
        for column, seen in self._labels.items():
            if len(seen) <= FEW_LABELS:
                rows = np.linspace(0, len(block.lines) - 1, _ROWS_A_BLOCK).astype(np.int64)
                texts = set(block.cells(column.place).texts(rows)) - {column.name}
                with self._lock:
                    seen.update(text for text in texts if text.lower() not in BLANK)

    def _open_gaps(self, block: Block, values: Floats) -> None:
        if not hasattr(self._local, "statuses"):
            self._local.statuses = Keys([column.place for column in self._columns.statuses], self._says_missing, 1)
        rows = self._local.statuses.rows(block)
        if not self._flags:
            return
        # One status may stand for several values, of which only the zeros are surely fillers.
        suspect = ~np.isnan(values) if values.shape[1] == 1 else values == 0
        self._blank(values, suspect & (self._local.statuses.table[rows] > 0))

    def _blank(self, values: Floats, gaps: Bools) -> None:
        values[gaps] = np.nan
        with self._lock:
            self._flagged += int(gaps.sum())

    def _says_missing(self, *texts: str) -> tuple[int]:
        flags = [text for text in texts if _MISSING(plain(text))]
        if not flags or any(FILLED_IN(plain(text)) for text in texts):
            return (0,)
        with self._lock:
            self._flags.update(flags)
        return (1,)

    def close(self, notes: Notes) -> None:
        flags = [repr(flag[:40]) for flag in sorted(self._flags)]
        flags += [
            f"{label[:40]!r} in {f.flag.name!r}" for f in self._fillers for label in sorted(f.labels - self._flags)
        ]
        notes.add("flagged_missing", self._flagged, flags)
        for name, count in self._substituted.items():
            notes.add("substitutes", count, [repr(name)])
        understood = [fillers.flag for fillers in self._fillers if fillers.labels]
        for column, seen in self._labels.items():
            if 1 < len(seen) <= FEW_LABELS and column not in understood:
                listed = ", ".join(repr(text[:40]) for text in sorted(seen))
                notes.add("unread_labels", 1, [f"{column.name!r} ({listed})"])
