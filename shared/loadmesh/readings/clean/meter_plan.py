"""Which series make up each meter, and how each is to be read."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cache
from itertools import compress, pairwise

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.clean import columns as kernels
from loadmesh.readings.findings import Notes
from loadmesh.readings.grid.slabs import STORED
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
    """Meter `ids[m]` is `series[bounds[m] : bounds[m + 1]]`. `traits` and `scales` have a row for each channel."""

    ids: list[str]
    series: Ints
    bounds: Ints
    channel_of: Ints
    traits: Ints
    scales: Floats
    has_import: Bools


def plan_meters(grid: Grid, set_aside: Container[str], options: ReadOptions, notes: Notes) -> MeterPlan:
    meter_of, channel_of, channels = (
        np.array(grid.meter_of, np.int32),
        np.array(grid.channel_of, np.int32),
        grid.channels,
    )
    imports = np.array([channel.sign > 0 for channel in channels], np.bool_)
    has_import = np.bincount(meter_of[imports[channel_of]], minlength=len(grid.meters)) > 0
    is_kept = np.array([meter not in set_aside for meter in grid.meters], np.bool_)
    series: Ints = np.flatnonzero((grid.tallies[: len(meter_of), STORED] > 0) & is_kept[meter_of])
    series = series[np.argsort(meter_of[series], kind="stable")]
    if len(channels) > 1:
        if grid.window:
            # A channel that ended before the period must not take the place of those that came after it.
            left_out = np.setdiff1d(series, _counted_series(series, meter_of, channel_of, channels, Notes()))
            rivals = series[np.isin(meter_of[series], meter_of[left_out])]
            series = series[~np.isin(series, rivals[~grid.are_read_in_window(rivals)])]
        series = _counted_series(series, meter_of, channel_of, channels, notes)
    groups = {name: number for number, name in enumerate(dict.fromkeys(map(identity, channels)))}
    traits, scales = np.zeros((len(channels), 7), np.int64), np.zeros(len(channels))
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
            round(1000 * channel.factor),
        )
        scales[place] = -scale if options.positive == "export" and channel.sign > 0 else scale
    for unit, taken_as in (("", "kWh in each interval"), ("power", "kW")):
        notes.add("unit_assumed", any(channel.unit == unit for channel in channels), [taken_as])
    bounds = np.searchsorted(meter_of[series], np.append(np.flatnonzero(is_kept), len(is_kept)))
    return MeterPlan(
        list(compress(grid.meters, is_kept)), series, bounds, channel_of, traits, scales, has_import[is_kept]
    )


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
