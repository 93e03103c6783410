"""A row's date and time cells, combined into one stamp."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from loadmesh.readings.formats import stamps
from loadmesh.readings.formats.numbers import parse_number, parse_whole
from loadmesh.readings.formats.stamps import DAY, NO_OFFSET, NUMBER, Stamp, Time

# What the digits after the mark are in a time written as a number: 0.5729, 13.75 and 13.45 are the same time.
Fractions = Literal["", "of a day", "of an hour", "minutes"]


class StampRule(NamedTuple):
    parts: tuple[str, ...]
    is_serial: bool
    fractions: Fractions
    is_utc: bool
    # Each date runs from 00:15 to 00:00, which stands for 24:00.
    midnight_ends_day: bool
    # Each stamp is its interval's last minute: 00:29 stands for 00:30.
    is_last_minute: bool
    # Midnight is written out, so a date with no time is no reading's.
    has_midnights: bool


def whole(text: str) -> int:
    """The number of an hour, a period or a part of a date; -1 for anything else."""
    number = parse_whole(text)
    return number if number is not None and 0 <= number < 10_000 else -1


@lru_cache(maxsize=4)
def stamp_reader(rule: StampRule) -> Callable[[tuple[str, ...]], Stamp | None]:
    """It remembers, as a folder's files tend to share their stamps."""
    return lru_cache(maxsize=1 << 17)(partial(_combine, rule))


def _combine(rule: StampRule, texts: tuple[str, ...]) -> Stamp | None:
    cells = dict(zip(rule.parts, texts, strict=True))
    if "date" in cells:
        found = stamps.parse_date(cells["date"]) or (stamps.parse_serial(cells["date"]) if rule.is_serial else None)
    else:
        day = stamps.day_number(whole(cells["year"]), whole(cells["month"]), whole(cells["day"]))
        found = (stamps.certain(day), None) if day >= 0 else None
    if not found:
        return None
    days, time = found
    if rule.has_midnights and not time:
        return None
    if "time" in cells and not (time and time.minute):
        text = cells["time"]
        if "minute" in cells:
            text = f"{whole(text)}:{whole(cells['minute']):02}"
        elif len(text) == 6 and text.isdecimal():
            text = f"{text[:2]}:{text[2:4]}:{text[4:]}"
        elif whole(text) >= 0 and not rule.fractions:
            return Stamp(days, whole(text), kind=NUMBER)
        if not (time := _time(text, rule.fractions)):
            return None
    time = time or Time(0)
    offset = 0 if rule.is_utc and time.offset == NO_OFFSET else time.offset
    minute = time.minute + (rule.is_last_minute and time.minute % 15 == 14)
    stamp = Stamp(
        days, minute or DAY * rule.midnight_ends_day, offset, length=time.length or _length(cells, days, time)
    )
    return _on_own_clock(stamp, cells["offset"]) if "offset" in cells else stamp


def _length(cells: dict[str, str], days: stamps.Days, start: Time) -> int:
    """In minutes; 0 if the row does not say."""
    if "length" in cells:
        return minutes_in(cells["length"])
    if not (text := cells.get("until")):
        return 0
    last_days, end = stamps.parse_date(text) or (days, stamps.parse_time(text))
    end = end or Time(0)
    shift = end.offset - start.offset if NO_OFFSET not in (end.offset, start.offset) else 0
    return stamps.minutes_between(start.minute + shift, end.minute) or DAY * (last_days != days)


def minutes_in(text: str) -> int:
    """A duration such as 30, 1800, PT30M, 1 h or 00:30:00; 0 for anything else."""
    if time := ":" in text and stamps.parse_time(text):
        return time.minute
    if not (found := re.fullmatch(r"(?:pt)?(\d{1,5})(?:[.,]0+)? ?([hms]?)[a-z]*", text.lower())):
        return 0
    number = int(found[1])
    return (
        number * 60
        if found[2] == "h"
        else number // 60
        if found[2] == "s" or (not found[2] and number >= 300)
        else number
    )


def offset_in(text: str, stamp: Stamp) -> int | None:
    """From a cell with an offset or a zone's name, at a stamp in UTC."""
    if "/" not in text:
        return stamps.parse_offset(text)
    try:
        moment = datetime.fromtimestamp(60 * (max(stamp.days) * DAY + stamp.minute), ZoneInfo(text))
    except (KeyError, ValueError, OSError):
        return None
    return (moment.utcoffset() or timedelta()) // timedelta(minutes=1)


def _on_own_clock(stamp: Stamp, text: str) -> Stamp | None:
    """A stamp in UTC, moved by its row's offset."""
    if (offset := offset_in(text, stamp)) is None:
        return None
    later, minute = divmod(stamp.minute + offset, DAY)
    first, second, third = (day + later if day >= 0 else day for day in stamp.days)
    return stamp._replace(days=(first, second, third), minute=minute, offset=offset)


def _time(text: str, fractions: Fractions) -> Time | None:
    if not fractions or not (number := parse_number(text)) or not 0 <= number.value <= 24:
        return stamps.parse_time(text)
    if fractions == "minutes":
        return stamps.parse_time(f"{number.value:.2f}")
    minute = round(number.value * (DAY if fractions == "of a day" else 60))
    return Time(minute) if minute <= DAY else None
