"""Which months a run takes in. They are a fact about a site, and are known to all who take part."""

import cmath
from calendar import monthrange
from collections.abc import Collection, Sequence
from datetime import date

from loadmesh.model.record import Period

_DEFAULT_MONTHS = 12
# Between two single months that lie two apart the distance is 1, and three apart 1.41.
_OTHER_SEASON = 1.2


def month_number(day: date) -> int:
    return 12 * day.year + day.month - 1


def months_used(months: Collection[int], start: date | None, end: date | None) -> list[int]:
    """Of a site's months, those from `start` to `end`. With no start they lie within the latest twelve."""
    until = sorted(month for month in months if not end or month <= month_number(end))
    return [m for m in until if m >= (month_number(start) if start else until[-1] - _DEFAULT_MONTHS + 1)]


def period_of(months: Collection[int], start: date | None, end: date | None) -> Period | None:
    """What those months span."""
    if not months:
        return None
    (first_year, first), (last_year, last) = divmod(min(months), 12), divmod(max(months), 12)
    return Period(
        first=max(date(first_year, first + 1, 1), start or date.min),
        last=min(date(last_year, last + 1, monthrange(last_year, last + 1)[1]), end or date.max),
    )


def is_out_of_season(own: Collection[int], others: Sequence[Collection[int]]) -> bool:
    """Whether most of the other sites have another season. A whole year is near to every season."""

    def season(months: Collection[int]) -> complex:
        return sum(cmath.exp(2j * cmath.pi * month / 12) for month in months) / max(len(months), 1)

    return 2 * sum(abs(season(own) - season(other)) > _OTHER_SEASON for other in others) > len(others)
