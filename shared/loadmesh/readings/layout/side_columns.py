"""Columns beside the readings that may change what they mean: a status, a multiplier, or a label that was not read."""

from collections.abc import Sequence
from typing import NamedTuple

from loadmesh.readings import vocabulary as words
from loadmesh.readings.layout.header import Column
from loadmesh.readings.vocabulary import Words

_STATUS = Words(
    "*status statut estado stato qualit* qualidade calidad kvalit* kwaliteit laatu jakosc flag validity validation "
    "validite статус качество 状态 质量"
)
FILLED_IN = Words("estim* substitu* interpol* replaced filled *ersatz* ersetzt geschatzt stimat* geschat anslaet 估 补")
_MULTIPLIER = Words(
    "multiplier multiplicat* multiplicador moltiplicatore multiplikator ct_ratio pt_ratio vt_ratio transformer_ratio "
    "meter_constant scale_factor scaling_factor wandlerfaktor wandlerkonstante faktor constante costante mnozna "
    "vermenigvuldigingsfactor 倍率 变比"
)
FEW_LABELS, _MOST_COLUMNS = 8, 4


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
        if 0 < len(column.distinct) <= FEW_LABELS
        and not (_STATUS(column.words) or words.REMARK(column.words) or FILLED_IN(column.words))
        and (words.CATEGORY(column.words) or not column.names_meter)
    ]
    # With a status for each of many values, none speaks for the row.
    return SideColumns(
        statuses if len(statuses) <= _MOST_COLUMNS else (), watched[:_MOST_COLUMNS], multiplier, unapplied
    )
