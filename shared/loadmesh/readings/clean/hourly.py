"""From the grid to every meter's hourly load, giving the grid's memory back on the way."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.compute.threads import over_chunks
from loadmesh.errors import InputError, option
from loadmesh.readings.clean import columns as kernels
from loadmesh.readings.clean.meter_load import reduce_meters
from loadmesh.readings.clean.meter_plan import MeterPlan
from loadmesh.readings.clean.survey import Survey, apply_survey, called
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import DAY, EPOCH, date_of
from loadmesh.readings.grid.clock import FLAGS, INSTANT, IS_NAIVE, LENGTH, LOCAL, Timeline
from loadmesh.readings.grid.jury import JURORS, Jury
from loadmesh.readings.grid.slabs import ROWS
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.load import Intervals
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.scratch import StoredRows

# A chunk in memory should fit the cache. One on disk is larger, to be worth a visit to each layer.
_CHUNK_CELLS, _CHUNK_CELLS_ON_DISK = 1 << 17, 1 << 21
_WAVE = 4 * ROWS
# Load beyond this waits on disk, unless it is asked for whole.
IN_MEMORY_BYTES = 1 << 26
_FOREVER = 1 << 30


@dataclass
class Hourly:
    """A row for each of the plan's meters. `accounts` has the columns of clean.columns."""

    first_day: int
    kept_days: Bools
    load: Floats | StoredRows
    intervals: Floats | StoredRows
    accounts: Floats
    is_metered: bool = False  # `intervals` holds energy as it was read, which no repair changes


class Wanted(NamedTuple):
    intervals: Intervals
    in_memory: bool  # however large the load is
    frees_grid: bool


class _Reducer:
    def __init__(
        self, grid: Grid, plan: MeterPlan, columns: Ints, clock: Ints, first_day: int, kept_days: Bools
    ) -> None:
        self._grid, self._plan, self._columns, self._kept_days = (grid, plan, columns.astype(np.int32), kept_days)
        clock = np.vstack([clock - np.array([[1], [1], [0], [0]]) * first_day * DAY, _calm(clock)])
        self._clock = clock.astype(np.int32, order="C")
        self._most_channels = int(np.diff(plan.bounds).max(initial=1))
        self._local = threading.local()

    def reduce(
        self, series: Ints, bounds: Ints, settings: Ints, load: Floats, intervals: Floats, accounts: Floats
    ) -> None:
        stamps, kinds = len(self._columns), self._plan.channel_of[series]
        if not hasattr(self._local, "scratch"):
            longest = max(stamps + 1, len(self._kept_days) * DAY)
            self._local.scratch = (
                np.empty((3, longest), np.int32),
                np.empty((3, longest)),
                np.empty((self._most_channels, stamps, 4), np.int32),
                np.empty((self._most_channels, 2), np.int32),
                np.empty((self._most_channels, stamps)),
                np.zeros(DAY + 2, np.int32),
            )
            self._local.values = np.empty((0, stamps))
        if len(self._local.values) < len(series):
            self._local.values = np.empty((len(series), stamps))
        values = self._grid.storage.take(series, self._columns, self._local.values[: len(series)])
        reduce_meters(
            values, bounds, self._plan.traits[kinds], self._plan.scales[kinds],
            self._clock, settings, self._kept_days, *self._local.scratch, load, intervals, accounts,
        )  # fmt: skip


def _calm(clock: Ints) -> Ints:
    """The row CALM: a stretch has one offset and length, no instant twice, and no day on which the clock changes.

    It is all −1 if only some of the stamps have offsets.
    """
    if np.ptp(clock[FLAGS] & IS_NAIVE):
        return np.full(clock.shape[1], -1)
    is_shared = np.diff(clock[INSTANT], prepend=-_FOREVER, append=2 * _FOREVER) == 0
    is_special = (clock[FLAGS] & ~IS_NAIVE != 0) | is_shared[:-1] | is_shared[1:]
    changes = np.diff([clock[LOCAL] - clock[INSTANT], clock[LENGTH], is_special]).any(axis=0)
    ends, every = np.append(np.flatnonzero(changes) + 1, len(is_special)), np.arange(len(is_special))
    return np.where(is_special, every, ends[np.searchsorted(ends, every, "right")])


def hourly_load(
    grid: Grid, plan: MeterPlan, timeline: Timeline, jury: Jury, options: ReadOptions, wanted: Wanted,
    notes: Notes, name: str,
) -> Hourly:  # fmt: skip
    (columns, clock, _), sample = timeline, called(jury, plan)
    survey, nothing = np.zeros((len(sample), kernels.ACCOUNT_SIZE)), np.zeros((len(sample), 0), np.float32)
    surveyor, settings = (
        _Reducer(grid, plan, columns, clock, 0, np.zeros(0, np.bool_)),
        np.array([-_FOREVER, _FOREVER, 60, 0, 0, 0]),
    )
    for start in range(0, len(sample), JURORS):
        some = slice(start, start + JURORS)
        surveyor.reduce(sample[some], np.arange(len(sample[some]) + 1), settings, nothing, nothing, survey[some])
    step = apply_survey(plan, grid, Survey(sample, survey), timeline.every, notes)
    step = step if 60 % step == 0 else 60
    first, last = _extent(clock, plan.traits[plan.channel_of[sample]], survey, step)
    first_day, kept_days = _days(first // DAY, last // DAY, options, notes, name)
    meters, days = len(plan.ids), len(kept_days)
    is_metered = wanted.intervals == "metered"
    slots = DAY // step * (3 if is_metered else bool(wanted.intervals))
    if wanted.in_memory:
        _check_memory(meters, days, 24 + slots, first_day, name)

    def rows(width: int) -> Floats | StoredRows:
        is_small = wanted.in_memory or 4 * meters * width <= IN_MEMORY_BYTES
        return np.empty((meters, width), np.float32) if is_small else StoredRows(meters, width)

    accounts = np.zeros((meters, kernels.ACCOUNT_SIZE))
    hourly = Hourly(first_day, kept_days, rows(days * 24), rows(days * slots), accounts, is_metered)
    is_cut = options.season is not None
    period = 0 if options.start or is_cut else -_FOREVER, days * DAY if options.end or is_cut else _FOREVER
    settings = np.array([*period, step, options.trim_peaks, options.drop_zero_runs, is_metered], np.int64)
    reducer = _Reducer(grid, plan, columns, clock, first_day, kept_days)
    for done in _reduce_all(reducer, grid, plan, settings, hourly, len(columns)):
        if wanted.frees_grid and len(later := plan.series[plan.bounds[done] :]):
            grid.storage.release(int(later.min()))
    return hourly


def _extent(clock: Ints, traits: Ints, survey: Floats, step: int) -> tuple[int, int]:
    """The minutes in which the first and last intervals start. A stamp at midnight may belong to the day before."""
    first, last = int(clock[LOCAL].min()), int(clock[LOCAL].max())
    step = min(step, int(clock[LENGTH, clock[LOCAL].argmin()]) or step)
    are_ends = traits[:, kernels.STAMPS] == kernels.ENDS
    are_registers = (survey[:, kernels.REGISTERS] > 0) | (traits[:, kernels.COUNTING] >= kernels.UNLESS_CLEARLY_NOT)
    look_back = are_ends | are_registers & (traits[:, kernels.STAMPS] == kernels.STARTS)
    starts_early = are_ends.all() or (survey[are_ends, kernels.FIRST] == first).any()
    ends_early = look_back.any() and not (survey[~look_back, kernels.LAST] == last).any()
    return first - step * bool(starts_early), last - bool(ends_early)


def _reduce_all(
    reducer: _Reducer, grid: Grid, plan: MeterPlan, settings: Ints, hourly: Hourly, stamps: int
) -> Iterator[int]:
    """Yields how many of the meters are done."""
    meters, bounds = len(plan.ids), plan.bounds
    cells = _CHUNK_CELLS_ON_DISK if grid.storage.layers else _CHUNK_CELLS
    chunk = max(1, cells * meters // (max(stamps, hourly.load.shape[1]) * len(plan.series)))
    for wave in range(0, meters, _WAVE):

        def reduce(start: int, stop: int, wave: int = wave) -> None:
            rows = slice(wave + start, wave + stop)
            own = bounds[rows.start : rows.stop + 1]
            load, intervals = (
                np.empty((stop - start, of.shape[1]), np.float32) for of in (hourly.load, hourly.intervals)
            )
            reducer.reduce(
                plan.series[own[0] : own[-1]], own - own[0], settings, load, intervals, hourly.accounts[rows]
            )
            hourly.load[rows], hourly.intervals[rows] = load, intervals

        over_chunks(reduce, min(_WAVE, meters - wave), chunk)
        yield min(wave + _WAVE, meters)


def _days(first: int, last: int, options: ReadOptions, notes: Notes, name: str) -> tuple[int, Bools]:
    """The first day of the load, and for each day from there whether it is in the period and season."""
    days = np.arange(first, max(first, last) + 1)
    if options.start and options.end:
        # The user's period whole, so that no meter's dates decide another's span or the coverage that it needs.
        days = np.arange(options.start.toordinal(), options.end.toordinal() + 1) - EPOCH
    kept = np.isin(days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12 + 1, options.months)
    if options.start:
        kept &= days >= options.start.toordinal() - EPOCH
    if options.end:
        kept &= days <= options.end.toordinal() - EPOCH
    if not (kept & (first <= days) & (days <= max(first, last))).any():
        raise nothing_in_period(name, first, last)
    start, stop = np.flatnonzero(kept)[[0, -1]] + [0, 1]
    if options.start or options.end or options.season:
        months = f", months {options.months[0]} to {options.months[-1]}," if options.season else ""
        notes.add("period", 1, [f"{date_of(days[start])} to {date_of(days[stop - 1])}{months}"])
    return int(days[start]), kept[start:stop].copy()


def nothing_in_period(name: str, first_day: int, last_day: int) -> InputError:
    return InputError(
        f"{name} has readings from {date_of(first_day)} to {date_of(last_day)}, but none in the chosen period. "
        f"Check {option('start')}, {option('end')} and {option('season')}.",
        code="no_readings",
    )


def _check_memory(meters: int, days: int, values_per_day: int, first_day: int, name: str) -> None:
    needed = 4 * meters * days * values_per_day
    if hasattr(os, "sysconf") and needed > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
        raise InputError(
            f"{name}: {meters:,} meters from {date_of(first_day)} to {date_of(first_day + days - 1)} need "
            f"{needed / 1e9:,.0f} GB, more than this machine has. Choose a shorter period with {option('start')} and "
            f"{option('end')}."
        )
