"""Which series make up each meter, and what a sample of them shows about stamps and registers."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.clean import meter_load as kernels
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import DAY
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.layout.channels import Channel, counted, identity
from loadmesh.readings.options import ReadOptions

# To kWh or to kW, and whether the unit is one of power.
_UNITS = {
    "kwh": (1, 0),
    "wh": (1e-3, 0),
    "mwh": (1e3, 0),
    "kw": (1, 1),
    "w": (1e-3, 1),
    "mw": (1e3, 1),
    "": (1, 0),
    "power": (1, 1),
}
_STAMPS = {"": kernels.STARTS, "start": kernels.STARTS, "end": kernels.ENDS, "numbered": kernels.STARTS_OF_NUMBERED}


@dataclass
class MeterPlan:
    """Meter m is `series[bounds[m] : bounds[m + 1]]`. `traits` and `scales` have a row for each channel."""

    series: Ints
    bounds: Ints
    channel_of: Ints
    traits: Ints
    scales: Floats
    has_import: Bools


def plan_meters(grid: Grid, options: ReadOptions, notes: Notes) -> MeterPlan:
    meter_of, channel_of, channels = (
        np.array(grid.meter_of, np.int32),
        np.array(grid.channel_of, np.int32),
        grid.channels,
    )
    imports = np.array([channel.sign > 0 for channel in channels], np.bool_)
    has_import = np.bincount(meter_of[imports[channel_of]], minlength=len(grid.meters)) > 0
    series: Ints = np.flatnonzero(grid.filled[: len(meter_of)])
    series = series[np.argsort(meter_of[series], kind="stable")]
    if len(channels) > 1:
        series = _counted_series(series, meter_of, channel_of, channels, notes)
    groups = {name: number for number, name in enumerate(dict.fromkeys(map(identity, channels)))}
    traits, scales = np.zeros((len(channels), 6), np.int64), np.zeros(len(channels))
    for place, channel in enumerate(channels):
        scale, is_power = _UNITS[channel.unit]
        counting = kernels.ALWAYS if options.cumulative else kernels.IF_CLEAR
        if is_power or channel.register == "no" or options.cumulative is False:
            counting = kernels.NEVER
        traits[place] = (
            channel.sign,
            groups[identity(channel)],
            is_power,
            _STAMPS[channel.stamps],
            counting,
            channel.is_tariff,
        )
        scales[place] = -scale if options.positive == "export" and channel.sign > 0 else scale
    for unit, taken_as in (("", "kWh in each interval"), ("power", "kW")):
        notes.add("unit_assumed", any(channel.unit == unit for channel in channels), [taken_as])
    bounds = np.searchsorted(meter_of[series], np.arange(len(grid.meters) + 1))
    return MeterPlan(series, bounds, channel_of, traits, scales, has_import)


def _counted_series(series: Ints, meter_of: Ints, channel_of: Ints, channels: list[Channel], notes: Notes) -> Ints:
    @cache
    def chosen(kinds: tuple[int, ...]) -> list[int]:
        places = counted([channels[kind] for kind in kinds])
        left_out = sorted(" ".join(channels[kind][:2]).strip() for n, kind in enumerate(kinds) if n not in places)
        notes.add("other_channels", len(left_out), (f"{name}, which the others include" for name in left_out))
        return places

    edges = [0, *(np.flatnonzero(np.diff(meter_of[series])) + 1).tolist(), len(series)]
    kinds = channel_of[series].tolist()
    places = [start + n for start, end in pairwise(edges) for n in chosen(tuple(kinds[start:end]))]
    return series[places]


def apply_survey(plan: MeterPlan, grid: Grid, series: Ints, accounts: Floats, notes: Notes) -> int:
    """Settle what the files left open, from the accounts of a sample of `series`. Returns their usual interval."""
    kinds = plan.channel_of[series]
    steps = Counter(accounts[accounts[:, kernels.READINGS] > 1, kernels.STEP].astype(int).tolist())
    for kind, channel in enumerate(grid.channels):
        if plan.traits[kind, kernels.COUNTING] == kernels.IF_CLEAR:
            # A register that stands still looks like a constant load, so it follows those that move.
            alike = np.array(
                [other.register == channel.register and other.unit == channel.unit for other in grid.channels]
            )
            registers, others = accounts[alike[kinds]][:, [kernels.REGISTERS, kernels.NOT_REGISTERS]].sum(axis=0)
            if registers > others or (channel.register == "likely" and not others):
                plan.traits[kind, kernels.COUNTING] = kernels.UNLESS_CLEARLY_NOT
            elif channel.register == "likely":
                notes.add("maybe_cumulative", int(others))
    _settle_stamps(plan, grid, kinds, accounts, notes)
    return min(steps, key=lambda step: (-steps[step], step), default=60)


def _settle_stamps(plan: MeterPlan, grid: Grid, kinds: Ints, accounts: Floats, notes: Notes) -> None:
    """Exports cover whole days, so a first stamp at 00:15 with a last one at 00:00 marks ends."""
    unstated = np.array([not channel.stamps for channel in grid.channels], np.bool_)
    unstated &= plan.traits[:, kernels.COUNTING] < kernels.UNLESS_CLEARLY_NOT
    has_vote = (accounts[:, kernels.REGISTERS] == 0) & (accounts[:, kernels.READINGS] > 0)
    forms = sorted({channel.form for channel, is_open in zip(grid.channels, unstated, strict=True) if is_open})
    # A series that reaches into the first or last day was exported from its start or to its end.
    low, high = grid.extent
    cut_low, cut_high = (day * DAY for day in grid.window) if grid.window else (low, high)
    for form in forms:
        alike = unstated & np.array([channel.form == form for channel in grid.channels], np.bool_)
        voters = accounts[alike[kinds] & has_vote]
        first, last, step = voters[:, [kernels.FIRST, kernels.LAST, kernels.STEP]].astype(np.int64).T
        ends, starts = _votes(first, last, step)
        if not grid.window and 5 * min(ends, starts) >= len(voters) > 0:
            notes.add("mixed_stamps")
        if grid.window or len(forms) == 1 or not ends + starts:
            first = np.where(first < max(low, cut_low) + DAY, low, first)
            ends, starts = _votes(first, np.where(last > min(high, cut_high + DAY) - DAY, high, last), step)
        if ends > starts and 4 * ends >= len(voters):
            plan.traits[alike, kernels.STAMPS] = kernels.ENDS
            notes.add("stamps_assumed", 1, ["ends, as they run from one interval after midnight to midnight"])
        elif len(voters):
            notes.add("stamps_assumed", 1, ["starts"])


def _votes(first: Ints, last: Ints, step: Ints) -> tuple[int, int]:
    """How many series look stamped at their intervals' ends, and how many at their starts."""
    ends, starts = (first % DAY == step) & (last % DAY == 0), (first % DAY == 0) & (last % DAY == DAY - step)
    return int(ends.sum()), int(starts.sum())
