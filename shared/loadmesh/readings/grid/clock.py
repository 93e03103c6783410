"""The grid's stamps in time order, each with its instant and its reading on the customers' clock."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import DAY, ELAPSED, NO_OFFSET, date_of
from loadmesh.readings.grid.clock_changes import changes, offset_at_instant
from loadmesh.readings.grid.jury import Jury, most
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.grid.strays import strays
from loadmesh.readings.options import ReadOptions

# Rows of `Timeline.clock`. In FLAGS, bit h says that hour h of the day is the one that clocks skip.
INSTANT, LOCAL, LENGTH, FLAGS = range(4)
IS_NAIVE, IS_REPEATED = 1 << 24, 1 << 25


@dataclass
class Stamps:
    """One entry for each column. Times are minutes since 1970; `written` is the one in the file."""

    columns: Ints
    day: Ints
    written: Ints
    local: Ints
    offset: Ints
    length: Ints
    is_elapsed: Bools
    is_twin: Bools

    def __getitem__(self, chosen: Bools | Ints) -> "Stamps":
        return Stamps(*(values[chosen] for values in vars(self).values()))


class Timeline(NamedTuple):
    """The columns to read, in order. `every` also has those that are blank or outside the period."""

    columns: Ints
    clock: Ints
    every: Stamps


def read_clock(grid: Grid, jury: Jury, options: ReadOptions, notes: Notes, name: str) -> Timeline:
    rows = [(c, stamp.days[0], *stamp[1:]) for c, stamp in grid.stamps.items()]
    columns, day, minute, offset, kind, is_twin, length = np.array(rows, np.int64).reshape(-1, 7).T
    written = day * DAY + minute
    every = Stamps(columns, day, written, written, offset, length, kind == ELAPSED, is_twin > 0)[day >= 0]
    if options.utc:
        every.offset[every.offset == NO_OFFSET] = 0
        every.is_elapsed[:] = False
    first, last = grid.window or (0, np.inf)
    if not (options.start and options.end):
        inside = np.flatnonzero((first <= every.day) & (every.day <= last))
        wanted = every[inside]
        is_stray = strays(wanted.columns, wanted.day, grid.counts[wanted.columns], jury, notes, name)
        every = every[np.delete(np.arange(len(every.day)), inside[is_stray])]
    every = every[_place_elapsed(every, grid, jury, notes)]
    _apply_offsets(every, grid.timezone, notes)
    read = every[(grid.counts[every.columns] > 0) & (first <= every.day) & (every.day <= last)]
    is_naive = read.offset == NO_OFFSET
    instant = np.where(is_naive, read.local, read.local - read.offset)
    flags = is_naive * IS_NAIVE + _skipped(read, grid, jury)
    if not options.utc:
        flags += IS_REPEATED * _repeated(read, grid, jury, notes)
    order = np.lexsort((read.length, is_naive, read.local, read.is_twin, instant))
    return Timeline(read.columns[order], np.array([instant, read.local, read.length, flags])[:, order], every)


def _place_elapsed(stamps: Stamps, grid: Grid, jury: Jury, notes: Notes) -> Bools:
    """Numbered intervals run on through a change of the clock: a day then has 23 or 25 hours. Returns what stays."""
    minute = stamps.local - stamps.day * DAY
    is_extra = stamps.is_elapsed & (minute >= DAY)
    keep = ~is_extra
    overlong = set(stamps.day[is_extra & (grid.counts[stamps.columns] > 0)].tolist())
    for day in np.unique(stamps.day[stamps.is_elapsed]).tolist():
        change = next(iter(changes(day, grid.timezone)), None)
        if not (change or day in overlong):
            continue
        today = stamps.is_elapsed & (stamps.day == day)
        extra = today & is_extra
        hours = _hours_with_load(jury, stamps.columns[today], minute[today]) if change else set()
        if change and change.goes_back and DAY in hours:
            second_pass = today & (minute >= change.minute + 60)
            stamps.local[second_pass] -= 60
            stamps.is_twin[second_pass & (minute < change.minute + 120)] = True
            keep |= extra
            continue
        # Spare columns are often filled with zeros.
        if len(jury.hear(stamps.columns[extra], jurors=1, with_load=True)):
            count = int(grid.counts[stamps.columns[extra]].sum())
            notes.add("impossible_stamps", count, [f"a 25th hour on {date_of(day)}"])
        unskipped = {DAY - 120, *(other.minute for other in changes(day, grid.timezone))}
        if change and not change.goes_back and DAY - 60 not in hours and unskipped <= hours:
            stamps.local[today & (minute >= change.minute)] += 60
            keep &= ~(today & (minute >= DAY - 60))
    return keep


def _hours_with_load(jury: Jury, columns: Ints, minutes: Ints) -> set[int]:
    """The minutes that start the hours in which most meters have load, of those that have some late in the evening."""
    has_load = np.abs(jury.hear(columns, with_load=True)) > 0
    has_load = has_load[has_load[:, minutes // 60 == 22].any(axis=1)]
    return {60 * hour for hour in range(25) if most(has_load[:, minutes // 60 == hour].sum(axis=1) > 0)}


def _apply_offsets(stamps: Stamps, timezone: str | None, notes: Notes) -> None:
    aware = np.flatnonzero(stamps.offset != NO_OFFSET)
    offsets = np.unique(stamps.offset[aware]).tolist()
    if timezone and offsets:
        zone, instants = ZoneInfo(timezone), stamps.local[aware] - stamps.offset[aware]
        stamps.offset[aware] = [offset_at_instant(zone, minute) for minute in instants.tolist()]
        stamps.local[aware] = instants + stamps.offset[aware]
    elif offsets == [0]:
        notes.add("utc")
    elif offsets and offsets[-1] - offsets[0] > 60:
        notes.add("mixed_offsets", len(offsets), (f"{offset / 60:+g} h" for offset in offsets))


def _skipped(stamps: Stamps, grid: Grid, jury: Jury) -> Ints:
    """With no zone to say so, an hour is skipped if some zone skips it and most meters have no load in it."""
    days, minutes = np.divmod(stamps.local, DAY)
    flags, is_naive = np.zeros(len(days), np.int64), stamps.offset == NO_OFFSET
    for day in np.unique(days[is_naive]).tolist():
        for start in {change.minute for change in changes(day, grid.timezone) if not change.goes_back}:
            today = is_naive & (days == day)
            has_load = np.abs(jury.hear(stamps.columns[today], with_load=True)) > 0
            # Stamps that end their intervals lie a step later.
            hours = ((minutes[today] - start - late) // 60 == 0 for late in (0, 1))
            if grid.timezone or any(most(has_load[:, hour].sum(axis=1) == 0) for hour in hours):
                flags[today] |= 1 << start // 60
    return flags


def _repeated(stamps: Stamps, grid: Grid, jury: Jury, notes: Notes) -> Bools:
    """Which twins are a repeated hour, and not duplicates: one hour of the night, repeated by most meters."""
    is_real = np.zeros(len(stamps.day), np.bool_)
    for day in np.unique(stamps.day[stamps.is_twin]).tolist():
        if not (night := [day * DAY + change.minute for change in changes(day, grid.timezone) if change.goes_back]):
            continue
        today = np.flatnonzero((stamps.day == day) & (stamps.offset == NO_OFFSET))
        local, is_twin = stamps.local[today], stamps.is_twin[today]
        votes = [_own_hour(row, local, is_twin, night) for row in jury.hear(stamps.columns[today])]
        starts = [start for start, _ in Counter(votes).most_common() if start]
        if starts and most(np.array([start is not None for start in votes])):
            is_real[today] = is_twin & (starts[0] <= local) & (local < starts[0] + 60)
            notes.add("repeated_hour", 1, [str(date_of(day))])
    return is_real


def _own_hour(values: Floats, local: Ints, is_twin: Bools, night: list[int]) -> int | None:
    """The start of the hour that one meter repeats."""
    is_known = ~np.isnan(values)
    firsts, seconds = (
        dict(zip(local[chosen].tolist(), values[chosen].tolist(), strict=True))
        for chosen in (is_known & ~is_twin, is_known & is_twin)
    )
    best: tuple[int, int | None] = 0, None
    for start in sorted(start for start in seconds if any(minute <= start <= minute + 60 for minute in night)):
        inside = [minute for minute in seconds if start <= minute < start + 60]
        if 2 * len(inside) > sum(start <= minute < start + 60 for minute in firsts):
            score = len(inside)
            # In a file that repeats whole days, only values that differ show the real second pass.
            if score <= 2 * (len(seconds) - score):
                score = sum(firsts.get(minute, seconds[minute]) != seconds[minute] for minute in inside)
            best = max(best, (score, start), key=lambda entry: entry[0])
    return best[1]
