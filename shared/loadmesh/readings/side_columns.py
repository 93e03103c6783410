"""Columns beside the readings that may change what they mean: a status, a multiplier, or a label that was not read."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.readings import vocabulary as words
from loadmesh.readings.cells import Block, Keys
from loadmesh.readings.findings import Notes
from loadmesh.readings.header import Column
from loadmesh.readings.numbers import NumberReader
from loadmesh.readings.vocabulary import BLANK, Words, plain

_STATUS = Words(
    "*status statut estado stato qualit* qualidade calidad kvalit* kwaliteit laatu jakosc flag validity validation "
    "validite статус качество 状态 质量"
)
_MISSING = Words(
    "missing invalid* not_valid no_data no_value no_reading not_available unavailable fehlend* fehlt ungultig* "
    "ungueltig* kein_wert keine_daten nicht_verwendbar* manquant* absent* non_valid* mancant* assente faltante* "
    "ausente no_valid* nao_valid* em_falta sin_dato* sin_lectura ontbre* ongeldig* geen_data geen_gegevens mangler "
    "manglende ugyldig* saknas ogiltig* puuttu* brak_danych отсутств* недостовер* 缺失 缺数 无效 无数据"
)
_FILLED_IN = Words(
    "estim* substitu* interpol* replaced filled *ersatz* ersetzt geschatzt stimat* geschat anslaet 估 补"
)
_MULTIPLIER = Words(
    "multiplier multiplicat* multiplicador moltiplicatore multiplikator ct_ratio pt_ratio vt_ratio transformer_ratio "
    "meter_constant scale_factor scaling_factor wandlerfaktor wandlerkonstante faktor constante costante mnozna "
    "vermenigvuldigingsfactor 倍率 变比"
)
_FEW_LABELS, _MOST_COLUMNS, _ROWS_A_BLOCK = 8, 4, 48
_PLACEHOLDERS = (-9999, 99999, -99999, 999999, -999999)


class SideColumns(NamedTuple):
    statuses: Sequence[Column] = ()
    # Text that is not read, and has few enough values in the first rows to be a channel.
    watched: Sequence[Column] = ()
    multiplier: Column | None = None
    unapplied: Sequence[Column] = ()

    @property
    def places(self) -> list[int]:
        return [column.place for column in (*self.statuses, *self.watched, *filter(None, [self.multiplier]))]


def is_multiplier(column: Column) -> bool:
    return column.kind in ("number", "blank") and _MULTIPLIER(column.words) and not column.meaning.unit


def side_columns(unread: Sequence[Column], multiplier: Column | None, unapplied: Sequence[Column]) -> SideColumns:
    texts = [column for column in unread if column.kind in ("text", "blank") and column.name]
    # A customer's or contract's status says nothing of a reading.
    statuses = [column for column in texts if _STATUS(column.words) and not words.METER[2](column.words)]
    watched = [
        column
        for column in texts
        if 0 < len(column.distinct) <= _FEW_LABELS
        and not (_STATUS(column.words) or words.REMARK(column.words) or _FILLED_IN(column.words))
        and (words.CATEGORY(column.words) or not column.names_meter)
    ]
    # With a status for each of many values, none speaks for the row.
    return SideColumns(
        statuses if len(statuses) <= _MOST_COLUMNS else (), watched[:_MOST_COLUMNS], multiplier, unapplied
    )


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
            factors = block.numbers([self._columns.multiplier.place], reader)
            is_reading = ~np.isnan(values) & ~np.isin(values, _PLACEHOLDERS)
            is_usable = np.isfinite(factors) & (factors > 0)
            np.multiply(values, factors, out=values, where=is_reading & is_usable)
            values[is_reading & ~is_usable] = np.inf

    def _sample_labels(self, block: Block) -> None:
        for column, seen in self._labels.items():
            if len(seen) <= _FEW_LABELS:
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
        if not flags or any(_FILLED_IN(plain(text)) for text in texts):
            return (0,)
        with self._lock:
            self._flags.update(flags)
        return (1,)

    def close(self, notes: Notes) -> None:
        notes.add("flagged_missing", self._flagged, (repr(flag[:40]) for flag in sorted(self._flags)))
        for column in self._columns.unapplied:
            notes.add("multiplier_unused", 1, [repr(column.name)])
        for column, seen in self._labels.items():
            if 1 < len(seen) <= _FEW_LABELS:
                listed = ", ".join(repr(text[:40]) for text in sorted(seen))
                notes.add("unread_labels", 1, [f"{column.name!r} ({listed})"])
