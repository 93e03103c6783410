"""The grid's stamps in time order, each with its instant and its reading on the customers' clock."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np

from loadmesh.arrays import Bools, Ints
from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import CLOCK, DAY, ELAPSED, NO_OFFSET, NUMBER, date_of
from loadmesh.readings.grid.clock_changes import changes, offset_at_instant
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.layout.day_slots import numbered
from loadmesh.readings.options import naming

# A stretch of dates is stray if it has a small share of the readings, and is brief or very far from the rest.
_STRAY_SHARE, _APART_DAYS, _BRIEF_DAYS, _FAR_DAYS = 0.01, 31, 2, 366


@dataclass
class Clock:
    """One entry for each column. Times are minutes since 1970."""

    columns: Ints
    local: Ints
    offset: Ints
    is_elapsed: Bools
    is_twin: Bools
    day: Ints

    def keep(self, chosen: Bools | Ints) -> None:
        for name, values in vars(self).items():
            setattr(self, name, values[chosen])

    @property
    def instant(self) -> Ints:
        return self.local - self.offset


def read_clock(grid: Grid, is_utc: bool, notes: Notes) -> tuple[Ints, Ints]:
    """The columns in order, and for each the rows that clean.meter_load calls `clock`, counted from 1970."""
    rows = [(c, stamp.days[0], *stamp[1:]) for c, stamp in grid.stamps.items()]
    columns, day, minute, offset, kind, is_twin = np.array(rows, np.int64).reshape(-1, 6).T
    clock = Clock(columns, day * DAY + minute, offset, kind == ELAPSED, is_twin > 0, day)
    if is_utc:
        clock.offset[offset == NO_OFFSET] = 0
        clock.is_elapsed[:] = False
    clock.keep(day >= 0)
    _drop_strays(clock, grid, notes)
    _place_elapsed(clock, grid, notes)
    is_naive = clock.offset == NO_OFFSET
    _apply_offsets(clock, is_naive, grid.timezone, notes)
    order = np.lexsort((clock.local, clock.is_twin, clock.instant))
    clock.keep(order)
    closing = _closing(clock, is_naive[order], grid.timezone)
    # Blank readings still show where the export begins and ends.
    for minute in (clock.local.min(), clock.local.max()) if len(order) else ():
        grid.extend(int(minute))
    is_read = grid.counts[clock.columns] > 0
    clock.keep(is_read)
    table = [
        clock.instant,
        clock.local,
        closing[is_read],
        np.zeros_like(clock.is_twin) if is_utc else _repeated(clock, grid, notes),
    ]
    return clock.columns, np.array(table, np.int64)


def _drop_strays(clock: Clock, grid: Grid, notes: Notes) -> None:
    days, places = np.unique(clock.day, return_inverse=True)
    readings = np.bincount(places, grid.counts[clock.columns])
    stretches = np.split(np.arange(len(days)), np.flatnonzero(np.diff(days) > _APART_DAYS) + 1)
    if len(stretches) < 2 or not readings.any():
        return
    sizes = [readings[stretch].sum() for stretch in stretches]
    small = max(_STRAY_SHARE * sum(sizes), min(3, max(sizes) / 10))
    main = np.concatenate(
        [days[stretch] for stretch, size in zip(stretches, sizes, strict=True) if size > small or size == max(sizes)]
    )
    is_stray = np.zeros(len(days), np.bool_)
    for stretch, size in zip(stretches, sizes, strict=True):
        first, last = days[stretch[0]], days[stretch[-1]]
        distance = max(main[0] - last, first - main[-1])
        if distance > 0 and (len(stretch) <= _BRIEF_DAYS or distance > _FAR_DAYS):
            is_stray[stretch] = True
            notes.add("stray_stamps", int(size), [str(date_of(first))])
    clock.keep(~is_stray[places])


def _all_values(grid: Grid, columns: Ints) -> np.ndarray:
    return grid.take(np.arange(len(grid.meter_of)), columns)


def _place_elapsed(clock: Clock, grid: Grid, notes: Notes) -> None:
    """Numbered intervals run on through a change of the clock: a day then has 23 or 25 hours of them."""
    keep = np.ones(len(clock.day), np.bool_)
    minute = clock.local - clock.day * DAY
    is_extra = clock.is_elapsed & (minute >= DAY)
    keep &= ~is_extra | (grid.counts[clock.columns] > 0)
    overlong = set(clock.day[is_extra & keep].tolist())
    for day in np.unique(clock.day[clock.is_elapsed]).tolist():
        change = next(iter(changes(day, grid.timezone)), None)
        if not (change or day in overlong):
            continue
        today = clock.is_elapsed & (clock.day == day)

        def has_load(start: int, today: Bools = today) -> bool:
            # Spare columns are often filled with zeros.
            hour = today & (start <= minute) & (minute < start + 60)
            return bool((np.abs(_all_values(grid, clock.columns[hour])) > 0).any())

        if change and change.goes_back and has_load(DAY):
            second_pass = today & (minute >= change.minute + 60)
            clock.local[second_pass] -= 60
            clock.is_twin[second_pass & (minute < change.minute + 120)] = True
            continue
        extra = today & (minute >= DAY)
        if has_load(DAY):
            notes.add(
                "impossible_stamps", int(grid.counts[clock.columns[extra]].sum()), [f"a 25th hour on {date_of(day)}"]
            )
        keep &= ~extra
        if change and not change.goes_back and not has_load(DAY - 60):
            unskipped = [DAY - 120, *(other.minute for other in changes(day, grid.timezone))]
            if all(map(has_load, unskipped)):
                clock.local[today & (minute >= change.minute)] += 60
                keep &= ~(today & (minute >= DAY - 60))
    clock.keep(keep)


def _apply_offsets(clock: Clock, is_naive: Bools, timezone: str | None, notes: Notes) -> None:
    aware = np.flatnonzero(~is_naive)
    if not len(aware):
        clock.offset[:] = 0
        return
    offsets = np.unique(clock.offset[aware]).tolist()
    if timezone:
        zone, instants = ZoneInfo(timezone), clock.instant[aware]
        clock.offset[aware] = [offset_at_instant(zone, minute) for minute in instants.tolist()]
        clock.local[aware] = instants + clock.offset[aware]
    elif offsets == [0]:
        notes.add("utc")
    elif offsets[-1] - offsets[0] > 60:
        notes.add("mixed_offsets", len(offsets), (f"{offset / 60:+g} h" for offset in offsets))
    # A stamp with no offset is on the clock of the stamps around it.
    aware = aware[np.argsort(clock.local[aware], kind="stable")]
    nearest = np.searchsorted(clock.local[aware], clock.local[is_naive]).clip(max=len(aware) - 1)
    clock.offset[is_naive] = clock.offset[aware[nearest]]


def _closing(clock: Clock, is_naive: Bools, timezone: str | None) -> Ints:
    """An interval that ends at the moment of a change ran on the clock from before it."""
    closing = clock.local.copy()
    jumps = np.flatnonzero((np.abs(np.diff(clock.offset)) == 60) & (np.diff(clock.instant) <= 60)) + 1
    if len(jumps) <= 2 + len(np.unique(clock.day)) // 100:
        closing[jumps] += clock.offset[jumps - 1] - clock.offset[jumps]
    for after_gap in np.flatnonzero((np.diff(clock.local) > 60) & is_naive[1:]) + 1:
        day, minute = divmod(int(clock.local[after_gap]) - 60, DAY)
        if (minute, False) in changes(day, timezone):
            closing[clock.local == clock.local[after_gap]] -= 60
    return closing


def _repeated(clock: Clock, grid: Grid, notes: Notes) -> Bools:
    """Which twins are a repeated hour, and not duplicates: one hour of the night, repeated by most meters."""
    is_real = np.zeros(len(clock.day), np.bool_)
    for day in np.unique(clock.day[clock.is_twin]).tolist():
        twins = np.flatnonzero(clock.is_twin & (clock.day == day))
        local, seconds = clock.local[twins], grid.counts[clock.columns[twins]]
        best: tuple[int, Bools | None] = 0, None
        night = [change.minute for change in changes(day, grid.timezone) if change.goes_back]
        for start in np.unique(local).tolist():
            if not any(minute <= start - day * DAY <= minute + 60 for minute in night):
                continue
            inside = (start <= local) & (local < start + 60)
            firsts = np.flatnonzero(~clock.is_twin & (start <= clock.local) & (clock.local < start + 60))
            if 2 * seconds[inside].sum() <= grid.counts[clock.columns[firsts]].sum():
                continue
            score = int(seconds[inside].sum())
            # In a file that repeats whole days, only values that differ show the real second pass.
            if score <= 2 * seconds[~inside].sum():
                pairs = [clock.columns[clock.local == minute] for minute in local[inside]]
                score = sum(_differing(grid, columns) for columns in pairs)
            best = max(best, (score, inside), key=lambda entry: entry[0])
        if best[1] is not None:
            is_real[twins[best[1]]] = True
            notes.add("repeated_hour", 1, [str(date_of(day))])
    return is_real


def _differing(grid: Grid, columns: Ints) -> int:
    values = _all_values(grid, columns)
    return int((np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)).sum())


def settle_times(grid: Grid, said: str, name: str) -> None:
    """What only the whole table shows: how long a numbered interval is, and that 24:00 ends a day."""
    marks = ""
    if numbers := sorted({stamp.minute for stamp in grid.stamps.values() if stamp.kind == NUMBER}):
        if not (slots := numbered(numbers, said)):
            raise InputError(
                f"{name}: the time column runs from {numbers[0]} to {numbers[-1]}, which are not the hours or "
                f"periods of a day. Name the right column with {naming('time')}."
            )
        minutes, marks = dict(zip(numbers, slots.minutes, strict=True)), slots.marks
        for column, stamp in grid.stamps.items():
            if stamp.kind == NUMBER:
                grid.stamps[column] = stamp._replace(minute=minutes[stamp.minute], kind=slots.kind)
    elif not said:
        clock = {stamp.minute for stamp in grid.stamps.values() if stamp.kind == CLOCK}
        marks = "end" if DAY in clock and 0 not in clock else ""
    if marks:
        grid.channels = [channel._replace(stamps=marks, form="") for channel in grid.channels]  # type: ignore[arg-type]
        grid.reindex()
