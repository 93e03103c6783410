"""What else a table says of its stamps: a title, a column of offsets, and each row's end or length."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from loadmesh.errors import InputError, option
from loadmesh.readings import vocabulary as words
from loadmesh.readings.formats.stamps import CLOCK, DAY, NO_OFFSET, Stamp
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.times.day_slots import Marks
from loadmesh.readings.layout.times.stamp_cells import offset_in
from loadmesh.readings.layout.times.time_columns import When
from loadmesh.readings.options import ReadOptions, naming
from loadmesh.readings.vocabulary import Words, plain

_ENDS = Words(
    "end ends ending *ende endzeit* fin fine final fim *einde eindtijd* slut* loppu* paatty* koniec konc* konec vege* "
    "конец окончан* 结束"
)
_STARTS = Words("start* *beginn* begin* *anfang debut inicio inizio alku* poczat* zacat* kezd* начало 开始")
_STAMPS = Words("stamp* *stempel* interval* period* hour* viertelstunde* horodat* tijdvak* przedzial* okres*")
_NOT = Words("not nicht non no niet")
_ZONE = Words("*offset* tz *timezone time_zone zeitzone fuseau* huso fuso tijdzone tid*zon* utc gmt 时区")
_LENGTH = Words("duration length dauer *lange duree duracion durata duur pas resolu* interval* minutes seconds")
_SIGNED = re.compile(r"(utc|gmt) ?[+-]\d.*|[+-]\d\d:\d\d", re.IGNORECASE)


def with_context(
    when: When, others: Sequence[Column], titles: list[list[str]], offset: Sequence[Column] | None,
    options: ReadOptions, name: str,
) -> When:  # fmt: skip
    """`offset` is the column that the user named, if they spoke of one."""
    # A title with a date gives the period, which has a start and an end of its own.
    lines = [plain(line) for row in titles if not re.search(r"\d{4}|\d[./:]\d", line := " ".join(row))]
    in_utc = any(words.UTC(line) and not (words.LOCAL(line) or re.search(r"(utc|gmt) \d", line)) for line in lines)
    is_local = any(words.LOCAL(column.words) for column in when.columns.values())
    marks = when.marks or next(filter(None, map(_stated_marks, lines)), "")
    when = replace(when, marks=marks, is_utc=when.is_utc or (in_utc and not is_local))
    others = [c for c in others if c.kind != "number" or _LENGTH(c.words) or _ZONE(c.words)]
    if not others and not offset:
        return when
    stamps = [stamp for stamp in when.first_stamps() if stamp and stamp.kind == CLOCK]
    if len(set(stamps)) < 2:
        return when
    when = _with_lengths(when, others, options)
    zones = [column for column in others if _holds_offsets(column, stamps[0])] if offset is None else offset
    return _with_offsets(when, zones[0], stamps, options, name) if zones and not is_local else when


def _stated_marks(line: str) -> Marks:
    if not (_STAMPS(line) or words.TIME(line)):
        return ""
    # As in "the end of each interval, not its start".
    parts = line.split()
    line = " ".join(parts[: next((n for n, word in enumerate(parts) if _NOT(word)), len(parts))])
    return "" if _ENDS(line) == _STARTS(line) else "end" if _ENDS(line) else "start"


def _with_lengths(when: When, others: Sequence[Column], options: ReadOptions) -> When:
    """Take a column that gives each row's end or length, if by it most rows end where another starts."""
    sign = -1 if (options.stamps or when.marks) == "end" else 1
    for column in others:
        is_length = _LENGTH(column.words) or column.cells[0].startswith("PT")
        is_end = column.kind in ("date", "time") and not words.BOOKKEEPING(column.words) and sign > 0
        for part in ["until"] * is_end + ["length"] * (is_length and not column.meaning.is_value):
            longer = replace(when, columns={**when.columns, part: column})
            stamps = set(filter(None, longer.first_stamps()))
            starts = {stamp.minute % DAY for stamp in stamps}
            fitting = [s for s in stamps if 0 < s.length <= 120 and (s.minute + sign * s.length) % DAY in starts]
            steps = {(later.minute - earlier.minute) % DAY for earlier, later in pairwise(sorted(stamps))}
            if len(fitting) >= 0.8 * len(stamps) - 1 and {stamp.length for stamp in fitting} & steps:
                return replace(longer, marks="start") if part == "until" else longer
    return when


def _holds_offsets(column: Column, stamp: Stamp) -> bool:
    cells = column.distinct
    if not 0 < len(cells) <= 8 or column.meaning.is_value or column.is_sparse:
        return False
    is_named = _ZONE(column.words) or all(map(_SIGNED.fullmatch, cells))
    return is_named and all(offset_in(cell, stamp) is not None for cell in cells)


def _with_offsets(when: When, column: Column, stamps: list[Stamp], options: ReadOptions, name: str) -> When:
    """Beside an offset a stamp may be local or UTC. Exports start at a local midnight, which tells the two apart."""
    first, offset = stamps[0], offset_in(column.distinct[0], stamps[0]) if column.distinct else None
    in_utc = replace(when, columns={**when.columns, "offset": column}, is_utc=True)
    if options.utc or first.offset == 0:
        return in_utc
    if first.offset != NO_OFFSET or not any(offset_in(cell, first) for cell in column.distinct):
        return when
    second = next(stamp for stamp in stamps if stamp != first)
    step = (second.minute - first.minute + DAY // 2) % DAY - DAY // 2
    as_start, as_end = (0, step) if step > 0 else (step, 0)
    for edge in {"start": [as_start], "end": [as_end]}.get(options.stamps or when.marks, [as_start, as_end]):
        if (first.minute - edge) % DAY == 0:
            return replace(when, assumption=f"local time already, beside the offsets in {column.name!r}")
        if (first.minute + (offset or 0) - edge) % DAY == 0:
            return replace(in_utc, assumption=f"UTC, and moved by {column.name!r}, which makes them start at midnight")
    if not any(map(str.isdigit, column.distinct[0])):
        return replace(when, assumption=f"local time in the zone that {column.name!r} names")
    raise InputError(
        f"{name} has UTC offsets in {column.name!r}, and does not say whether the stamps include them. Give "
        f"{option('utc', True)} if the stamps are UTC, or {naming('offset', 'none')} if they are local."
    )
