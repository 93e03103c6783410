"""Which columns say when a reading was taken, and how their cells combine into a stamp."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from loadmesh.errors import InputError
from loadmesh.readings import vocabulary as words
from loadmesh.readings.day_slots import Marks
from loadmesh.readings.header import Column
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
        return column.kind == "number" and any(_whole(cell) < 0 for cell in column.distinct[:4])

    def _time(self, text: str) -> Time | None:
        """A number is a spreadsheet's fraction of a day, or a time written as 13.45."""
        if self.has_decimal_clock and all(
            cell[:2] in ("0", "1", "0.", "0,") for cell in self.columns["time"].distinct[:8]
        ):
            try:
                return (
                    Time(round(fraction * DAY))
                    if 0 <= (fraction := float(text.replace(",", "."))) <= 1
                    else None
                )
            except ValueError:
                return None
        return parse_time(text) if len(text.partition(".")[2]) != 1 else None


def _whole(text: str) -> int:
    digits = text.removesuffix(".0").removesuffix(",0")
    return int(digits) if digits.isdecimal() and len(digits) < 5 else -1


def find_when(
    columns: Sequence[Column], given: Mapping[str, Column], name: str, *, by_day: bool
) -> When | None:
    """With `by_day` the headers give the time of day, and only a date is looked for."""
    stamp = given.get("time") or given.get("end")
    if stamp and "date" not in given and _holds_dates(stamp, is_named=True):
        date: Column | None = stamp
        stamp = None
    else:
        date = given.get("date") or _best(
            [c for c in columns if c is not stamp and _holds_dates(c)], name, "date"
        )
    parts = {"date": date} if date else {part: _named(columns, spelled) for part, spelled in _PARTS.items()}
    chosen = {part: column for part, column in parts.items() if column}
    if len(chosen) < len(parts):
        return None
    times = (
        [found[1] for cell in date.distinct[:50] if (found := parse_date(cell) or parse_serial(cell))]
        if date
        else []
    )
    if not by_day and (stamp or len({time.minute for time in times if time and time.minute}) == 0):
        rest = [column for column in columns if column not in chosen.values()]
        stamp = stamp or _best([column for column in rest if column.kind == "time"], name, "time")
        counters = [c for c in rest if c.kind == "number" and words.PERIOD(c.words) and not _is_quantity(c)]
        if not stamp and not (len(counters) > 1 and any(times)):
            stamp = _best(counters, name, "time")
        if stamp:
            chosen["time"] = stamp
            if stamp.kind == "number" and (
                minute := _named([c for c in rest if c is not stamp], words.MINUTE)
            ):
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
    same_day = [
        (earlier.minute, later.minute) for earlier, later in pairwise(stamps) if earlier.days == later.days
    ]
    falls = [(earlier, later) for earlier, later in same_day if later < earlier]
    return 0 < 20 * len(falls) < len(same_day) and all(
        earlier >= DAY - 60 and later == 0 for earlier, later in falls
    )


def _is_quantity(column: Column) -> bool:
    return bool(column.meaning.unit or column.meaning.flow) or words.REMARK(column.words)


def _named(columns: Sequence[Column], spelled: words.Words) -> Column | None:
    return next((c for c in columns if c.kind == "number" and " " not in c.words and spelled(c.words)), None)


def _holds_dates(column: Column, *, is_named: bool = False) -> bool:
    """Bare numbers are dates only under a name that says so, or in the first column."""
    is_named = is_named or (words.TIME(column.words) and not _is_quantity(column))
    if column.kind == "number":
        return is_named and all(map(parse_serial, column.distinct[:5]))
    if column.kind != "date":
        return False
    return (
        is_named
        or not column.distinct[0].isdigit()
        or not any(spelled(column.words) for spelled in words.METER)
    )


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
