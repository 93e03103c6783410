"""Which columns say when a reading was taken."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from loadmesh.errors import InputError
from loadmesh.readings import vocabulary as words
from loadmesh.readings.formats.stamps import DAY, NUMBER, Stamp, parse_date, parse_serial, parse_time
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.times.day_slots import Marks
from loadmesh.readings.layout.times.stamp_cells import Fractions, StampRule, stamp_reader, whole
from loadmesh.readings.options import naming

_PARTS = {"year": words.YEAR, "month": words.MONTH, "day": words.DAY}
_FEWEST_CODES = 24


@dataclass(frozen=True)
class When:
    """The columns by part: `date` (perhaps with a time) or `year`, `month`, `day`; then `time` and `minute`.

    After those may come `until` or `length`, for how long a row lasts, and `offset`, for a stamp in UTC.
    """

    columns: Mapping[str, Column]
    marks: Marks = ""
    is_utc: bool = False
    midnight_ends_day: bool = False
    is_last_minute: bool = False
    has_midnights: bool = False
    # What was taken of a column of offsets.
    assumption: str = ""

    @cached_property
    def is_time_only(self) -> bool:
        """The dates are the headers."""
        return list(self.columns) == ["time"]

    @cached_property
    def rule(self) -> StampRule:
        is_serial = "date" in self.columns and self.columns["date"].kind == "number"
        fractions = _fractions(self.columns["time"]) if "time" in self.columns else ""
        flags = self.is_utc, self.midnight_ends_day, self.is_last_minute, self.has_midnights
        return StampRule(tuple(self.columns), is_serial, fractions, *flags)

    def first_stamps(self, rows: int = 100) -> list[Stamp | None]:
        return list(map(self.stamp, zip(*(column.cells[:rows] for column in self.columns.values()), strict=True)))

    @cached_property
    def stamp(self) -> Callable[[tuple[str, ...]], Stamp | None]:
        """From a row's cells in these columns."""
        return stamp_reader(self.rule)


def _fractions(column: Column) -> Fractions:
    cells = column.distinct
    if column.kind != "number" or 3 * sum(not cell.isdecimal() and whole(cell) < 0 for cell in cells) <= len(cells):
        return ""
    if all(cell[:2] in ("0", "1", "0.", "0,") for cell in cells[:8]) and any(len(cell) > 5 for cell in cells):
        return "of a day"
    return "of an hour" if any(cell.endswith((".5", ",5", ".75", ",75")) for cell in cells) else "minutes"


def find_when(columns: Sequence[Column], given: Mapping[str, Column], name: str, *, by_day: bool) -> When | None:
    """With `by_day` the headers give the time of day, and only a date is looked for."""
    stamp = given.get("time") or given.get("end")
    columns = [column for column in columns if column.kind not in ("date", "time") or not column.is_sparse]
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
        counters = [column for column in counters if len(column.distinct) > 1 or whole(column.distinct[0]) < 2]
        if not stamp and not (len(counters) > 1 and any(times)):
            stamp = _best(counters, name, "time")
        if stamp:
            chosen["time"] = stamp
            if stamp.kind == "number" and (minute := _named([c for c in rest if c is not stamp], words.MINUTE)):
                chosen["minute"] = minute
            times = [parse_time(cell) for cell in stamp.distinct[:3]]
    if date and date.kind == "number" and len(chosen) == 1 and not by_day:
        refuse_codes(date, name)
    deciding = chosen.get("time", date)
    said = deciding.words if deciding else ""
    marks: Marks = "start" if words.START(said) else "end" if words.END(said) else ""
    if any(time and time.length for time in times):
        marks = "start"
    elif "end" in given and "time" not in given:
        marks = "end"
    is_utc = words.UTC(said) and not words.LOCAL(said) and not any(letter.isdigit() for letter in said)
    if by_day:
        return When(chosen)
    cells = date.distinct if date and len(chosen) == 1 and any(times) else []
    midnights = (found[1] for cell in cells if (found := parse_date(cell)))
    when = When(chosen, marks, is_utc, has_midnights=any(time and time.minute % DAY == 0 for time in midnights))
    if marks == "start":
        return when
    rows = dict.fromkeys(zip(*(column.cells[:200] for column in chosen.values()), strict=True))
    stamps = [moment for row in rows if (moment := when.stamp(row)) and moment.kind != NUMBER]
    is_last_minute = len(stamps) > 1 and all(stamp.minute % 15 == 14 for stamp in stamps)
    return replace(when, midnight_ends_day=_midnight_comes_last(stamps), is_last_minute=is_last_minute)


def refuse_codes(column: Column, name: str) -> None:
    """Codes that would pass for a spreadsheet's days or for seconds since 1970, but skip numbers as those do not."""
    cells = [cell for cell in column.distinct if cell.isdecimal()]
    if len(cells) < _FEWEST_CODES:
        return
    if all(len(cell) == 5 and 1 <= int(cell[3:]) <= 50 for cell in cells) and len({cell[:3] for cell in cells}) > 1:
        form = "a day's number followed by an interval's"
    elif all(len(cell) == 10 and parse_date(f"20{cell}") for cell in cells):
        form = "dates and times with no century"
    else:
        return
    raise InputError(
        f"{name}: the column {column.name!r} has codes such as {cells[0]!r}, which look like {form}. Convert them to "
        "stamps such as 2024-03-31 14:30."
    )


def _midnight_comes_last(stamps: list[Stamp]) -> bool:
    same_day = [(earlier.minute, later.minute) for earlier, later in pairwise(stamps) if earlier.days == later.days]
    falls = [(earlier, later) for earlier, later in same_day if later < earlier]
    return 0 < 20 * len(falls) < len(same_day) and all(earlier >= DAY - 60 and later == 0 for earlier, later in falls)


def _is_quantity(column: Column) -> bool:
    return bool(column.meaning.unit or column.meaning.flow) or words.REMARK(column.words)


def _named(columns: Sequence[Column], spelled: words.Words) -> Column | None:
    return next((c for c in columns if c.kind == "number" and " " not in c.words and spelled(c.words)), None)


def _is_edge(column: Column) -> bool:
    return " " not in column.words and (words.START(column.words) or words.END(column.words))


def _holds_dates(column: Column, *, is_named: bool = False) -> bool:
    """Bare numbers are dates only under a name that says so, or in a first column with no name."""
    is_named = is_named or (words.TIME(column.words) and not _is_quantity(column))
    if column.kind == "number":
        is_named = is_named or (column.place == 0 and not column.name) or _is_edge(column)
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
                f"Choose with {naming(role)}."
            )
    return ranked[0] if ranked else None
