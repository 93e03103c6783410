"""Numbers and nouns as a reader would write them."""

import math
from collections.abc import Sequence
from datetime import date as Date

from loadmesh.model.record import Model

_NOUNS = {"customers": "customers", "days": "meter-days", "table": "rows"}


def members(model: Model) -> str:
    """What the segments consist of, in the plural."""
    return _NOUNS[model.points]


def counted(count: int, plural: str) -> str:
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def decimals(value: float) -> int:
    return max(2 - math.floor(math.log10(abs(value))), 0) if value else 0


def rounded(value: float, digits: int) -> float:
    """To at least so many significant digits, from 3 up."""
    return round(float(value), decimals(value) + digits - 3)


def number(value: float) -> str:
    """Three significant digits, and every digit of a whole part."""
    return f"{value:.3g}" if 0 < abs(value) < 1e-4 else f"{value:,.{decimals(value)}f}"


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def scaled(value: float, units: Sequence[str]) -> str:
    """`units` rise by a thousand each."""
    step = min(int(math.log10(max(abs(value), 1)) // 3), len(units) - 1)
    return f"{number(value / 1000**step)} {units[step]}"


def size(count: float) -> str:
    return scaled(count / 1000, ("kB", "MB", "GB", "TB"))


def clock(hour: int) -> str:
    return f"{hour:02d}:00"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def date(time: Date) -> str:
    return f"{time.day} {time:%b %Y}"


def period(first: Date, last: Date) -> str:
    return f"Readings from {date(first)} to {date(last)}"
