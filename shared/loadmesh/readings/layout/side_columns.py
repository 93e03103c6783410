"""Columns beside the readings that may change what they mean: a status, a multiplier, or a label that was not read."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from loadmesh.errors import InputError, option
from loadmesh.readings import vocabulary as words
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.meter_column import is_calendar
from loadmesh.readings.options import naming
from loadmesh.readings.vocabulary import Words, plain

_STATUS = Words(
    "*status statusz allapot stav statut estado stato qualit* qualidade calidad kvalit* kwaliteit laatu jakosc flag "
    "validity validation validite статус качество 状态 质量"
)
FILLED_IN = Words(
    "estim* substitu* interpol* imputed replace* filled *ersatz* ersetzt geschatzt stimat* sostitu* sustitu* geschat "
    "vervang* anslaet becsult potolt nahrad* 估 补"
)
_MULTIPLIER = Words(
    "multiplier multiplicat* multiplicador moltiplicatore multiplikator mult meter_constant *faktor *konstante factor "
    "ratio constant constante costante coef* koef* fattore facteur rapport relacion mnozn* przekladnia szorzo* "
    "nasobitel kerroin vermenigvuldigingsfactor коэффициент 倍率 变比"
)
# These have a factor of their own.
_NO_MULTIPLIER = Words(
    "power leistung* puissance potenc* potenza load capacity emission* cos loss* verlust* price conversion calorific "
    "brennwert* diversity weight* performance"
)
_SECONDARY, _PRIMARY = (
    Words("secondar* secondaire sekundar* secundar* unscaled raw 二次"),
    Words("primar* primair* scaled 一次"),
)
_CALENDAR = Words("weekend* weekday* workday* holiday* feiertag* open* closed occup* sun* dst peak")
_EXPONENT = Words("ten exponent*")
_YES_NO = Words("true false t f yes no y n 0 1 ja nein nee nej oui non si sim nao tak nie ano ne igen nem wahr falsch")
FEW_LABELS, _MOST_COLUMNS = 8, 4


class SideColumns(NamedTuple):
    statuses: Sequence[Column] = ()
    # Statuses and yes-or-no columns, under one of whose labels zeros may be mere fillers.
    flags: Sequence[Column] = ()
    # Columns that are not read, and have few enough values in the first rows to be a channel or a factor.
    watched: Sequence[Column] = ()
    multiplier: Column | None = None
    # Multipliers that the values may include already.
    ratios: Sequence[Column] = ()
    # Each with the place, among the values, of the one whose blanks it fills.
    substitutes: Sequence[tuple[Column, int]] = ()

    @property
    def places(self) -> list[int]:
        columns = (*self.statuses, *self.flags, *self.watched, *filter(None, [self.multiplier]))
        return [column.place for column in (*columns, *(column for column, _ in self.substitutes))]


def is_multiplier(column: Column) -> bool:
    said = column.words
    if column.kind not in ("number", "blank") or not _MULTIPLIER(said) or column.meaning.unit:
        return False
    is_steady = 2 * sum(a != b for a, b in pairwise(column.cells)) <= len(column.cells) or not column.meaning.is_other
    return _EXPONENT(said) or (is_steady and not _NO_MULTIPLIER(said))


def is_substitute(column: Column, others: Sequence[Column]) -> bool:
    """Whether it is named so, and has numbers only where a column before it has none."""
    if not FILLED_IN(column.words) or column.meaning.is_other:
        return False
    before = [other for other in others if other.place < column.place and not FILLED_IN(other.words)]
    return any(other.meaning.is_value and _complements(column, other) for other in before)


def _complements(column: Column, value: Column) -> bool:
    return column.kind == "blank" or (
        column.kind == "number" and not (np.abs(column.numbers * value.numbers) > 0).any()
    )


def side_columns(
    unread: Sequence[Column], values: Sequence[Column], multiplier: Column | None, ratios: Sequence[Column], name: str
) -> SideColumns:
    unread = [column for column in unread if column.name and not column.meaning.is_other]
    said = " ".join(column.words for column in values[:_MOST_COLUMNS])
    if len(ratios) == 1 and _SECONDARY(said):
        multiplier, ratios = ratios[0], ()
    ratios = () if _PRIMARY(said) else ratios
    for column in ratios:
        _refuse_scale(column, name)
    few = [c for c in unread if len(c.distinct) <= FEW_LABELS and ("data" in c.words.split() or not is_calendar(c))]
    # A customer's or contract's status says nothing of a reading.
    statuses = [c for c in unread if _STATUS(c.words) and not words.METER[2](c.words)]
    # With a status for each of many values, none speaks for the row.
    statuses = statuses if len(statuses) <= _MOST_COLUMNS else []
    answers = [c for c in few if c.distinct and not _CALENDAR(c.words) and all(_is_answer(cell) for cell in c.distinct)]
    watched = [
        column
        for column in few
        if column.distinct
        and column.kind in ("text", "number")
        and not (_STATUS(column.words) or words.REMARK(column.words) or FILLED_IN(column.words))
        and (words.CATEGORY(column.words) or not column.names_meter)
        and not (column.kind == "number" and column.meaning.is_value)
    ]
    flags = list(dict.fromkeys(statuses + answers))[:_MOST_COLUMNS]
    return SideColumns(statuses, flags, watched[:_MOST_COLUMNS], multiplier, ratios, _substitutes(unread, values))


def _is_answer(cell: str) -> bool:
    return " " not in (said := plain(cell.removesuffix(".0"))) and _YES_NO(said)


def _substitutes(unread: Sequence[Column], values: Sequence[Column]) -> list[tuple[Column, int]]:
    found = []
    for column in unread if len(values) <= _MOST_COLUMNS else ():
        before = [n for n, value in enumerate(values) if value.place < column.place] or [0]
        said = column.meaning
        is_unknown = not (said.flow or said.unit or words.REMARK(column.words) or words.TIME(column.words))
        if (FILLED_IN(column.words) or is_unknown) and _complements(column, values[before[-1]]):
            found.append((column, before[-1]))
    return found[:_MOST_COLUMNS]


def _refuse_scale(column: Column, name: str) -> None:
    """Nothing in the values tells whether they have been scaled down."""
    numbers = column.numbers
    if (np.abs(numbers) > 0).any() if _EXPONENT(column.words) else ((numbers > 0) & (numbers < 0.5)).mean() > 0.5:
        raise InputError(
            f"{name} has a multiplier in {column.name!r}, and does not say whether the values include it. Give "
            f"{naming('multiplier')} to multiply by it, or {naming('multiplier', 'none')} and {option('unit')}."
        )
