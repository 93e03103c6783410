"""Which columns say when a reading was taken, and how their cells combine into a stamp."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from loadmesh.errors import InputError
from loadmesh.readings import vocabulary as words
from loadmesh.readings.day_slots import Marks
from loadmesh.readings.header import Column
from loadmesh.readings.numbers import parse_number, parse_whole
from loadmesh.readings.stamps import (
    DAY,
    NO_OFFSET,
    NUMBER,
    Stamp,
    Time,
    certain,
    day_number,
    parse_date,
    parse_serial,
    parse_time,
)

_PARTS = {"year": words.YEAR, "month": words.MONTH, "day": words.DAY}


@dataclass(frozen=True)
class When:
    """The columns by part: `date` (perhaps with a time) or `year`, `month`, `day`; then `time` and `minute`."""

    columns: Mapping[str, Column]
    marks: Marks = ""
    is_utc: bool = False
    # Each date runs from 00:15 to 00:00, which stands for 24:00.
    midnight_ends_day: bool = False

    @property
    def is_time_only(self) -> bool:
        """The dates are the headers."""
        return list(self.columns) == ["time"]

    def stamp(self, texts: Sequence[str]) -> Stamp | None:
        cells = dict(zip(self.columns, texts, strict=True))
        if "date" in cells:
            found = parse_date(cells["date"])
            if not found and self.columns["date"].kind == "number":
                found = parse_serial(cells["date"])
        else:
            day = day_number(*(_whole(cells[part]) for part in _PARTS))
            found = (certain(day), None) if day >= 0 else None
        if not found:
            return None
        days, time = found
        if "time" in cells and not (time and time.minute):
            text, offset = cells["time"], time.offset if time else NO_OFFSET
            if "minute" in cells:
                text = f"{_whole(text)}:{_whole(cells['minute']):02}"
            elif _whole(text) >= 0 and not self.has_decimal_clock:
                return Stamp(days, _whole(text), kind=NUMBER)
            if not (time := self._time(text)):
                return None
            time = time if time.offset != NO_OFFSET or offset == 0 else time._replace(offset=offset)
        time = time or Time(0)
        offset = 0 if self.is_utc and time.offset == NO_OFFSET else time.offset
        return Stamp(days, time.minute or DAY * self.midnight_ends_day, offset)

    @cached_property
    def has_decimal_clock(self) -> bool:
        column = self.columns["time"]
        return column.kind == "number" and 3 * sum(_whole(cell) < 0 for cell in column.distinct) > len(column.distinct)

    @cached_property
    def _minutes_in_one(self) -> int:
        """What 1 stands for in a column of fractions: a day in a spreadsheet, an hour in 13.75, nothing in 13.45."""
        cells = self.columns["time"].distinct if self.has_decimal_clock else []
        if (
            cells
            and all(cell[:2] in ("0", "1", "0.", "0,") for cell in cells[:8])
            and any(len(cell) > 5 for cell in cells)
        ):
            return DAY
        return 60 * any(cell.endswith((".5", ",5", ".75", ",75")) for cell in cells)

    def _time(self, text: str) -> Time | None:
        if not self._minutes_in_one:
            return parse_time(text) if len(text.partition(".")[2]) != 1 else None
        number = parse_number(text)
        minute = number.value * self._minutes_in_one if number else -1
        return Time(round(minute)) if 0 <= minute <= DAY else None


def _whole(text: str) -> int:
    """The number of an hour, a period or a part of a date; -1 for anything else."""
    number = parse_whole(text)
    return number if number is not None and 0 <= number < 10_000 else -1


def find_when(columns: Sequence[Column], given: Mapping[str, Column], name: str, *, by_day: bool) -> When | None:
    """With `by_day` the headers give the time of day, and only a date is looked for."""
    stamp = given.get("time") or given.get("end")
    if stamp and "date" not in given and _holds_dates(stamp, is_named=True):
        date: Column | None = stamp
        stamp = None
    else:
        date = given.get("date") or _best([c for c in columns if c is not stamp and _holds_dates(c)], name, "date")
    parts = {"date": date} if date else {part: _named(columns, spelled) for part, spelled in _PARTS.items()}
    chosen = {part: column for part, column in parts.items() if column}
    if len(chosen) < len(parts):
        return None
    times = (
        [found[1] for cell in date.distinct[:50] if (found := parse_date(cell) or parse_serial(cell))] if date else []
    )
    if not by_day and (stamp or len({time.minute for time in times if time and time.minute}) == 0):
        rest = [column for column in columns if column not in chosen.values()]
        stamp = stamp or _best([column for column in rest if column.kind == "time"], name, "time")
        counters = [c for c in rest if c.kind == "number" and words.PERIOD(c.words) and not _is_quantity(c)]
        # A column that only gives the interval's length counts nothing.
        counters = [column for column in counters if len(column.distinct) > 1 or _whole(column.distinct[0]) < 2]
        if not stamp and not (len(counters) > 1 and any(times)):
            stamp = _best(counters, name, "time")
        if stamp:
            chosen["time"] = stamp
            if stamp.kind == "number" and (minute := _named([c for c in rest if c is not stamp], words.MINUTE)):
                chosen["minute"] = minute
            times = [parse_time(cell) for cell in stamp.distinct[:3]]
    deciding = chosen.get("time", date)
    said = deciding.words if deciding else ""
    marks: Marks = "start" if words.START(said) else "end" if words.END(said) else ""
    if any(time and time.is_range for time in times):
        marks = "start"
    elif "end" in given and "time" not in given:
        marks = "end"
    is_utc = words.UTC(said) and not words.LOCAL(said) and not any(letter.isdigit() for letter in said)
    if by_day:
        return When(chosen)
    when = When(chosen, marks, is_utc)
    return replace(when, midnight_ends_day=True) if marks != "start" and _midnight_comes_last(when) else when


def _midnight_comes_last(when: When) -> bool:
    rows = dict.fromkeys(zip(*(column.cells[:200] for column in when.columns.values()), strict=True))
    stamps = [stamp for row in rows if (stamp := when.stamp(row)) and stamp.kind != NUMBER]
    same_day = [(earlier.minute, later.minute) for earlier, later in pairwise(stamps) if earlier.days == later.days]
    falls = [(earlier, later) for earlier, later in same_day if later < earlier]
    return 0 < 20 * len(falls) < len(same_day) and all(earlier >= DAY - 60 and later == 0 for earlier, later in falls)


def _is_quantity(column: Column) -> bool:
    return bool(column.meaning.unit or column.meaning.flow) or words.REMARK(column.words)


def _named(columns: Sequence[Column], spelled: words.Words) -> Column | None:
    return next((c for c in columns if c.kind == "number" and " " not in c.words and spelled(c.words)), None)


def _holds_dates(column: Column, *, is_named: bool = False) -> bool:
    """Bare numbers are dates only under a name that says so, or in a first column with no name."""
    is_named = is_named or (words.TIME(column.words) and not _is_quantity(column))
    if column.kind == "number":
        is_named = is_named or (column.place == 0 and not column.name)
        return is_named and all(map(parse_serial, column.distinct[:5]))
    if column.kind != "date":
        return False
    return is_named or not column.distinct[0].isdigit() or not any(spelled(column.words) for spelled in words.METER)


def _best(candidates: list[Column], name: str, role: str) -> Column | None:
    """The one that changes most from row to row; then a start before an end, and local time before UTC."""
    candidates = [column for column in candidates if not words.BOOKKEEPING(column.words)] or candidates
    most = max((len(column.distinct) for column in candidates), default=0)

    def rank(column: Column) -> tuple[bool, ...]:
        said = column.words
        has_time = any((found := parse_date(cell)) and found[1] for cell in column.distinct[:3])
        changes = len(column.distinct) >= 0.8 * most - 1 and (len(column.distinct) > 1 or most <= 2)
        return (
            changes,
            has_time,
            not words.END(said),
            not words.UTC(said),
            words.LOCAL(said),
            column.kind != "number",
            words.START(said),
            words.TIME(said),
        )

    ranked = sorted(candidates, key=rank, reverse=True)
    if len(ranked) > 1 and rank(ranked[0]) == rank(ranked[1]) and ranked[0].cells != ranked[1].cells:
        first, second = ranked[:2]
        # Two unnamed stamps, one step apart, are each interval's start and end.
        if sum(a == b for a, b in zip(first.cells[1:], second.cells, strict=False)) < len(first.cells) // 2:
            role = "time" if rank(first)[1] else role
            raise InputError(
                f"{name}: both {first.name!r} and {second.name!r} could be the {role} of a reading. "
                f"Choose with --column {role}=NAME."
            )
    return ranked[0] if ranked else None
