"""What the files left open about stamps and registers, settled by a jury of meters for each kind of channel."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.clean import columns as kernels
from loadmesh.readings.clean.meter_plan import MeterPlan
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import DAY
from loadmesh.readings.grid.clock import Stamps
from loadmesh.readings.grid.jury import JURORS, Jury, most
from loadmesh.readings.grid.slabs import EDGES
from loadmesh.readings.grid.sparse_grid import Grid


class Survey(NamedTuple):
    """Some series in the jury's order, each with its account when read alone."""

    series: Ints
    accounts: Floats


def called(jury: Jury, plan: MeterPlan) -> Ints:
    series = jury.series[np.isin(jury.series, plan.series)]
    order = np.argsort(plan.channel_of[series], kind="stable")
    kinds = plan.channel_of[series[order]]
    return series[np.sort(order[np.arange(len(order)) - np.searchsorted(kinds, kinds) < JURORS])]


def apply_survey(plan: MeterPlan, grid: Grid, survey: Survey, stamps: Stamps, notes: Notes) -> int:
    """Change the plan's traits. Returns the usual interval."""
    kinds, accounts = plan.channel_of[survey.series], survey.accounts
    meters = np.array(grid.meter_of)[survey.series]

    def voters(chosen: Bools) -> Ints:
        rows = np.flatnonzero(chosen)
        return rows[np.diff(meters[rows], prepend=-1) != 0]

    for kind, channel in enumerate(grid.channels):
        if plan.traits[kind, kernels.COUNTING] == kernels.IF_CLEAR:
            # A register that stands still looks like a constant load, so it follows those that move.
            alike = np.array(
                [(other.register, other.unit) == (channel.register, channel.unit) for other in grid.channels]
            )
            verdicts = kernels.REGISTERS, kernels.NOT_REGISTERS, kernels.DOUBTFUL
            registers, others, doubtful = (len(voters(alike[kinds] & (accounts[:, n] > 0))) for n in verdicts)
            is_named, lone_voice = channel.register == "likely", len(voters(alike[kinds])) > 2
            if (registers >= others) if is_named else (registers > max(others + doubtful, lone_voice)):
                plan.traits[kind, kernels.COUNTING] = kernels.UNLESS_CLEARLY_NOT
            elif is_named:
                notes.add("maybe_cumulative", others)
    unstated = np.array([not channel.stamps for channel in grid.channels], np.bool_)
    unstated &= plan.traits[:, kernels.COUNTING] < kernels.UNLESS_CLEARLY_NOT
    has_vote = (accounts[:, kernels.REGISTERS] == 0) & (accounts[:, kernels.READINGS] > 0)
    for form in sorted({channel.form for channel, is_open in zip(grid.channels, unstated, strict=True) if is_open}):
        alike = unstated & np.array([channel.form == form for channel in grid.channels], np.bool_)
        rows = voters(alike[kinds] & has_vote)
        if len(rows) and _are_ends(grid, Survey(survey.series[rows], accounts[rows]), stamps, notes):
            plan.traits[alike, kernels.STAMPS] = kernels.ENDS
    steps = Counter(accounts[voters(accounts[:, kernels.READINGS] > 1)[:JURORS], kernels.STEP].astype(int).tolist())
    return min(steps, key=lambda step: (-steps[step], step), default=60)


def _are_ends(grid: Grid, voters: Survey, stamps: Stamps, notes: Notes) -> bool:
    """Exports cover whole days, as written or on the customers' clock. So 00:15 to 00:00 marks ends."""
    edges = np.array([_edges(grid, series, stamps) for series in voters.series.tolist()])
    step = voters.accounts[:, kernels.STEP, None]
    first, last = (np.stack([stamps.written[at], stamps.local[at]], axis=1) % DAY for at in edges.T)
    like_starts = ((first == 0) & (last == DAY - step)).any(axis=1)
    like_ends = ((first == step) & (last == 0)).any(axis=1)
    ends, starts = int((like_ends & ~like_starts).sum()), int(like_starts.sum())
    notes.add("mixed_stamps", 5 * min(ends, starts) >= len(edges))
    notes.add("stamps_either_way", most(like_ends & like_starts))
    are_ends = ends > starts and 4 * ends >= len(edges) and (ends > 1 or len(edges) < 3)
    guess = "ends, as they run from one interval after midnight to midnight" if are_ends else "starts"
    notes.add("stamps_assumed", 1, [guess])
    return are_ends


def _edges(grid: Grid, series: int, stamps: Stamps) -> tuple[int, int]:
    """Where among the stamps a series' first and last rows are, though they be blank or outside the period."""
    is_read = ~np.isnan(grid.take(np.array([series]), stamps.columns)[0])
    for column in set(grid.tallies[series, EDGES:].tolist()) - {0}:
        is_read |= stamps.columns == column - 1
    own = np.flatnonzero(is_read)
    return own[stamps.local[own].argmin()], own[stamps.local[own].argmax()]
