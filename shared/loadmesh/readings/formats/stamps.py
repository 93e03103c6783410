"""Dates and times as people write them. What one cell cannot settle is left open for the whole file to decide."""

import re
import unicodedata
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from loadmesh.readings.vocabulary import plain

ORDERS = ("dmy", "mdy", "ymd")
DAY = 1440
EPOCH = date(1970, 1, 1).toordinal()
# The day's number since 1970 under each of ORDERS, or -1 where there is no such date.
Days = tuple[int, int, int]
NO_DAYS: Days = (-1, -1, -1)
# What `Stamp.minute` counts: the clock's reading, minutes gone by since midnight, or an interval's number.
CLOCK, ELAPSED, NUMBER = range(3)
NO_OFFSET = 9999
# A workbook's time cell is a time on its day zero, in 1899 or 1904, and 24:00 the midnight after.
DAY_ZERO = "1899-12-3[01]|1900-01-01|1904-01-0[12]"

_MONTHS = [
    "jan ene gen sty", "feb fev lut", "mar maa mrz mrt", "apr avr abr kwi", "may mai mei mag maj", "jun juin giu cze",
    "jul juil lug lip", "aug aou ago sie", "sep set wrz", "oct okt ott out paz", "nov lis", "dec dez dic des gru",
]  # fmt: skip
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "bst": 60, "west": 60, "cet": 60, "mez": 60, "cest": 120, "mesz": 120,
    "eet": 120, "eest": 180, "est": -300, "edt": -240, "cdt": -300, "mst": -420, "mdt": -360, "pst": -480,
    "pdt": -420, "aest": 600, "aedt": 660, "nzst": 720, "nzdt": 780,
}  # fmt: skip
_DATE = re.compile(
    r"(?:[^\W\d]{2,10}\.?,? )??"
    r"(\d{4}(?P<mark>[-/. ]|\. )\d\d?(?P=mark)\d\d?|\d\d?(?P<sep>[-/.]) ?\d\d?(?P=sep) ?(?:\d{4}|\d\d)"
    r"|\d{4} ?年 ?\d\d? ?月 ?\d\d? ?日?"
    r"|\d\d?(?:st|nd|rd|th|er)?[-/. ]*(?:de )?[^\W\d]{3,10}[-/., ]*(?:de )?(?:\d{4}|\d\d)"
    r"|[^\W\d]{3,10}\.?[- ]\d\d?(?:st|nd|rd|th)?[-, ]+\d{4}|(?:19|20)\d\d[01]\d[0-3]\d)"
    r"(?:(?:[t_:,.-]|(?<=\d{8})|(?<=日)|(?!\d)) ?(?:- |at |um |a )?(?P<rest>.*))"
)
_TIME = re.compile(
    r"(?P<before>[上下]午)? ?(?:(?P<h>\d\d?)(?:[:.h时点](?P<m>\d\d?)分?(?:[:.]?(?P<s>\d\d)秒?(?:[.,:]\d+)?)?"
    r"|(?= ?[ap]\.?m)|[h时点])|(?P<hh>\d\d)(?P<mm>\d\d)(?P<ss>\d\d)?)"
    r" ?(?P<half>[ap]\.? ?m\.?)? ?(?:uhr|h\b)? ?(?P<tail>.*)"
)
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?)(?::?(\d\d))?(?::00)?(?: ?[a-z]{3,5}| ?\[.*\])?|\(?([a-z]{1,4})\)?")
_RANGE = re.compile(r"(?:-|–|~|〜|to|bis|a|/) ?(.+)")


class Stamp(NamedTuple):
    days: Days
    minute: int
    offset: int = NO_OFFSET
    kind: int = CLOCK
    # The second of two readings with one stamp, on a day when clocks may go back.
    is_twin: bool = False
    # The minutes that the reading lasts, if its row says so.
    length: int = 0


class Time(NamedTuple):
    minute: int
    offset: int = NO_OFFSET
    # In minutes, if it is the start of a range.
    length: int = 0


def _tidy(text: str) -> str:
    return " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text)).lower().split())


def day_number(year: int, month: int, day: int) -> int:
    """-1 also outside 1980 to 2099, where a date is a placeholder or a clock that was reset."""
    year += 0 if year > 99 else 2000 if year < 80 else 1900
    try:
        return date(year, month, day).toordinal() - EPOCH if 1980 <= year < 2100 else -1
    except (ValueError, OverflowError):
        return -1


def date_of(day: int) -> date:
    return date.fromordinal(int(day) + EPOCH)


def minutes_between(start: int, end: int) -> int:
    """Of two times of day. An end such as 00:29 is the interval's last minute."""
    length = (end - start) % DAY
    return length + (length % 5 == 4)


def certain(day: int) -> Days:
    return day, day, day


@lru_cache(maxsize=1 << 16)
def _days(text: str) -> Days:
    parts = re.findall(r"\d+", text)
    numbers = [int(part) for part in parts]
    if len(parts) == 1:
        return certain(day_number(numbers[0] // 10000, numbers[0] // 100 % 100, numbers[0] % 100))
    if len(parts) == 2:
        name = max(plain(text).split(), key=lambda word: len(word) * word.isalpha())
        month = next((n for n, starts in enumerate(_MONTHS, 1) if name.startswith(tuple(starts.split()))), 0)
        return certain(day_number(numbers[1], month, numbers[0]))
    first, second, third = numbers
    if len(parts[0]) == 4:
        return certain(day_number(first, second, third))
    year_first = day_number(first, second, third) if len(parts[0]) == len(parts[2]) == 2 else -1
    return day_number(third, second, first), day_number(third, first, second), year_first


@lru_cache(maxsize=1 << 17)
def _time(text: str, dated: bool) -> Time | None:
    if not (found := _TIME.fullmatch(text)):
        return None
    hour, minute = int(found["h"] or found["hh"]), int(found["m"] or found["mm"] or 0)
    second = int(found["s"] or found["ss"] or 0)
    if half := found["half"] or found["before"]:
        hour = hour % 12 + 12 * (half[0] in "p下")
    total = 60 * hour + minute + (second >= 30)
    if minute > 59 or second > 60 or total > DAY:
        return None
    # Some exports mark the two passes of the repeated hour.
    if (tail := found["tail"]) in ("", "a", "b", "*"):
        return Time(total)
    # Right after a date and a time, -05:00 is an offset, unless it is the next stamp. Elsewhere it ends a range.
    if until := _RANGE.fullmatch(tail):
        end = _time(until[1], False) or (whole[1] if (whole := _date_and_time(until[1])) else None)
        is_offset = (dated or found["s"]) and tail[0] == "-" and len(tail) <= 6 and tail[1] != " "
        if end and (not is_offset or (not found["s"] and 0 < (end.minute - total) % DAY <= 60)):
            return Time(total, length=minutes_between(total, end.minute) or DAY)
    if not (zone := _OFFSET.fullmatch(tail)):
        return None
    if zone[4]:
        # CST and IST each name several zones, but the clock's reading stands.
        return Time(total, _ZONES.get(zone[4], NO_OFFSET)) if zone[4] in _ZONES or zone[4].endswith("t") else None
    offset = int(zone[2]) * 60 + int(zone[3] or 0)
    return Time(total, offset if zone[1] == "+" else -offset) if offset <= 14 * 60 else None


def _date_and_time(text: str) -> tuple[Days, Time | None] | None:
    if not (found := _DATE.fullmatch(text)):
        return None
    days, rest = _days(found[1]), found["rest"]
    if max(days) < 0:
        return None
    if not rest:
        return days, None
    time = _time(f"{rest}:00" if len(rest) <= 2 and rest.isdigit() else rest, True)
    return (days, time) if time else None


@lru_cache(maxsize=1 << 17)
def parse_date(text: str) -> tuple[Days, Time | None] | None:
    """A date, with its time of day if it has one."""
    if len(text) >= 80:
        return None
    # Most stamps are a date, a separator and a time, each of which has been seen before.
    if len(text) > 14 and text[10] in " T" and (day := parse_date(text[:10])) and not day[1] and text[13] == ":":
        # After ISO's T, 05:00-06:00 is never a range.
        time = _time((f"{text[11:16]}:00{text[16:]}" if text[10:17:6] == "T-" else text[11:]).lower(), True)
        if time:
            return day[0], time
    return _date_and_time(_tidy(text))


def parse_time(text: str) -> Time | None:
    """A time of day, or a range such as 00:00-00:15, which counts as its start."""
    text = _tidy(text)
    if cell := re.fullmatch(rf"({DAY_ZERO})[ t](.*)", text):
        time = _time(cell[2], False)
        return Time(DAY) if time and cell[1] in ("1900-01-01", "1904-01-02") and time.minute == 0 else time
    if hours := re.fullmatch(r"(\d\d?) ?h? ?[-–] ?(\d\d?) ?h?", text):
        is_hour = int(hours[1]) < 24 and (int(hours[2]) - int(hours[1])) % 24 == 1
        return Time(60 * int(hours[1]), length=60) if is_hour else None
    return None if text.isdigit() or len(text) > 60 else _time(text, False)


def parse_offset(text: str) -> int | None:
    """Minutes ahead of UTC, from +01:00, UTC-8 or CET, or from a number of hours, minutes or seconds."""
    text = _tidy(text).replace("−", "-")
    if re.fullmatch(r"[+-]?(\d\d?([.,]\d+)?|[1-9]\d\d+(\.0)?)", text):
        number = float(text.replace(",", "."))
        minutes = number * 60 if abs(number) <= 14 else number if abs(number) <= 14 * 60 else number / 60
        return int(minutes) if minutes % 15 == 0 and abs(minutes) <= 14 * 60 else None
    time = _time(f"00:00:00 {text.strip('()')}", True) if 0 < len(text) < 40 else None
    return time.offset if time and time.offset != NO_OFFSET else None


def parse_serial(text: str) -> tuple[Days, Time | None] | None:
    """A number as a time: a spreadsheet's days since 1900, or seconds to nanoseconds since 1970."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    offset = NO_OFFSET
    if 30_000 < number < 70_000:
        minutes = round((number - 25_569) * DAY)
    elif unit := next((unit for unit in (1, 1e3, 1e6, 1e9) if 4e8 < number / unit < 4e9), None):
        minutes, offset = round(number / unit / 60), 0
    else:
        return None
    return certain(minutes // DAY), Time(minutes % DAY, offset)


def show(stamp: Stamp) -> str:
    """For messages. An open date is shown by its first possible reading."""
    day = date_of(next((day for day in stamp.days if day >= 0), 0))
    return (
        f"{day} interval {stamp.minute}"
        if stamp.kind == NUMBER
        else f"{day} {stamp.minute // 60:02}:{stamp.minute % 60:02}"
    )
