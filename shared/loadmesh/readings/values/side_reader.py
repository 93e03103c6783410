"""Applying a table's side columns to its values."""

import threading

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.cells import Block, Keys
from loadmesh.readings.formats.numbers import NumberReader
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.side_columns import FEW_LABELS, FILLED_IN, SideColumns
from loadmesh.readings.vocabulary import BLANK, Words, plain

_MISSING = Words(
    "missing invalid* not_valid no_data no_value no_reading not_available unavailable fehlend* fehlt ungultig* "
    "ungueltig* kein_wert keine_daten nicht_verwendbar* manquant* absent* non_valid* mancant* assente faltante* "
    "ausente no_valid* nao_valid* em_falta sin_dato* sin_lectura ontbre* ongeldig* geen_data geen_gegevens mangler "
    "manglende ugyldig* saknas ogiltig* puuttu* brak_danych отсутств* недостовер* 缺失 缺数 无效 无数据"
)
_ROWS_A_BLOCK = 48
_PLACEHOLDERS = (-9999, 99999, -99999, 999999, -999999)


class SideReader:
    """Applies one table's side columns to its blocks, on any thread."""

    def __init__(self, columns: SideColumns) -> None:
        self._columns = columns
        self._labels: dict[Column, set[str]] = {column: set(column.distinct) for column in columns.watched}
        self._flags: set[str] = set()
        self._flagged = 0
        self._lock, self._local = threading.Lock(), threading.local()

    def apply(self, block: Block, values: Floats, reader: NumberReader) -> None:
        """Change `values` in place. Infinity marks those whose multiplier is no positive number."""
        self._sample_labels(block)
        if self._columns.statuses:
            self._open_gaps(block, values)
        if self._columns.multiplier:
            factors = block.numbers([self._columns.multiplier.place], reader.read)
            is_reading = ~np.isnan(values) & ~np.isin(values, _PLACEHOLDERS)
            is_usable = np.isfinite(factors) & (factors > 0)
            np.multiply(values, factors, out=values, where=is_reading & is_usable)
            values[is_reading & ~is_usable] = np.inf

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
        gaps = suspect & (self._local.statuses.table[rows] > 0)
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
        notes.add("flagged_missing", self._flagged, (repr(flag[:40]) for flag in sorted(self._flags)))
        for column in self._columns.unapplied:
            notes.add("multiplier_unused", 1, [repr(column.name)])
        for column, seen in self._labels.items():
            if 1 < len(seen) <= FEW_LABELS:
                listed = ", ".join(repr(text[:40]) for text in sorted(seen))
                notes.add("unread_labels", 1, [f"{column.name!r} ({listed})"])
