"""The days on which clocks change, for stamps that carry no offset."""

from datetime import UTC, datetime, time, timedelta
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from loadmesh.readings.formats.stamps import DAY, date_of

# One zone for each rule in wide use. Where they share a day, the first is the likeliest.
_USUAL_ZONES = (
    "Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "Australia/Sydney", "Pacific/Auckland",
    "America/Santiago", "America/Sao_Paulo", "America/Mexico_City", "Asia/Jerusalem", "Africa/Cairo",
)  # fmt: skip

# ZoneInfo itself keeps only the last few zones.
_zone = cache(ZoneInfo)


class Change(NamedTuple):
    """The clock skips, or repeats, the hour that starts at `minute` of the day."""

    minute: int
    goes_back: bool


def offset_on_clock(zone: ZoneInfo, minute: int, fold: int = 0) -> int:
    """Minutes ahead of UTC when the zone's clock reads `minute`, counted from 1970."""
    reading = datetime(1970, 1, 1) + timedelta(minutes=minute)
    return (zone.utcoffset(reading.replace(fold=fold)) or timedelta()) // timedelta(minutes=1)


def offset_at_instant(zone: ZoneInfo, minute: int) -> int:
    return (datetime.fromtimestamp(minute * 60, UTC).astimezone(zone).utcoffset() or timedelta()) // timedelta(
        minutes=1
    )


@lru_cache(maxsize=1 << 15)
def changes(day: int, timezone: str | None) -> tuple[Change, ...]:
    """What the zone's clock does that day. With no zone, what it may do."""
    found: list[Change] = []
    noon = datetime.combine(date_of(day), time(12))
    around = noon - timedelta(1), noon + timedelta(1)
    for zone in map(_zone, [timezone] if timezone else _USUAL_ZONES):
        if zone.utcoffset(around[0]) != zone.utcoffset(around[1]):
            for minute in range(0, DAY, 60):
                first, second = (offset_on_clock(zone, day * DAY + minute, fold) for fold in (0, 1))
                if first != second:
                    found.append(Change(minute, first > second))
    return tuple(found)


@lru_cache(maxsize=1 << 15)
def may_go_back(days: tuple[int, ...], timezone: str | None) -> bool:
    return any(change.goes_back for day in set(days) if day >= 0 for change in changes(day, timezone))


@lru_cache(maxsize=1 << 15)
def may_change(days: tuple[int, ...], timezone: str | None) -> bool:
    return any(changes(day, timezone) for day in days if day >= 0)
