"""Repairs to one meter's net load, given as kW in equal slots with NaN for gaps."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import bare, inner
from loadmesh.readings.clean.meter_series import largest

_LONE_SPIKE, _ANY_SPIKE = 10.0, 100.0


@bare
def open_gaps_of_channels(load: Floats, channels: Ints, n: int, most: int) -> None:
    """Where a meter nearly always reports a set number of channels, a slot with fewer is a gap."""
    known = 0
    for i in range(n):
        known += channels[i] > 0
    for usual in range(most, 1, -1):
        complete = 0
        for i in range(n):
            complete += channels[i] >= usual
        if complete >= 0.9 * known:
            for i in range(n):
                if channels[i] < usual:
                    load[i] = np.nan
            return


@bare
def remove_spikes(load: Floats, n: int, scratch: Floats) -> int:
    """Open a gap at values far above the 99th percentile of the meter's non-zero absolute load."""
    # Sizes are in the order of their bits, whose maximum, unlike that of floats, compiles to vector instructions.
    bits = active = 0
    for i in range(n):
        size = abs(load[i]) if load[i] == load[i] else 0.0
        bits = max(bits, int(np.float64(size).view(np.int64)))
        active += size > 0
    peak, rank, near_peak = np.int64(bits).view(np.float64), max(3, active // 100), 0
    for i in range(n):
        near_peak += abs(load[i]) * _LONE_SPIKE >= peak
    if active < 4 * rank or near_peak > rank:
        return 0
    active = 0
    for i in range(n):
        if abs(load[i]) > 0:
            scratch[active] = abs(load[i])
            active += 1
    # The margin keeps a value of exactly ten times the level on one side, whatever the unit's rounding.
    high = largest(scratch, active, rank) * 1.0001
    spikes, before = 0, 0.0
    for i in range(n):
        size, after = abs(load[i]), abs(load[i + 1]) if i + 1 < n else 0.0
        # A sauna or a charging car is high for several slots in a row.
        alone = not (before * 5.0001 > size or after * 5.0001 > size)
        if size > high * (_LONE_SPIKE if alone else _ANY_SPIKE):
            load[i] = np.nan
            spikes += 1
        before = size
    return spikes


@bare
def trim_peaks(load: Floats, n: int, scratch: Floats) -> int:
    """Replace values above the 99.5th percentile by the mean of the nearest ordinary value on each side."""
    known = 0
    for i in range(n):
        if load[i] == load[i]:
            scratch[known] = load[i]
            known += 1
    if known == 0:
        return 0
    limit = largest(scratch, known, known - 1 - 995 * (known - 1) // 1000)
    trimmed = i = 0
    while i < n:
        end = i
        while end < n and load[end] > limit:
            end += 1
        if end > i:
            before, after = load[i - 1] if i else np.nan, load[end] if end < n else np.nan
            mean = after if before != before else before if after != after else (before + after) / 2
            for j in range(i, end):
                load[j] = mean
            trimmed += end - i
        i = end + 1
    return trimmed


@bare
def longest_zero_run(load: Floats, n: int) -> int:
    longest = run = 0
    for i in range(n):
        run = run + 1 if load[i] == 0 else 0
        longest = max(longest, run)
    return longest


@bare
def is_constant(load: Floats, n: int) -> bool:
    """To float32's precision, which is all that the differences of a register keep."""
    level = np.nan
    for i in range(n):
        level = level if level == level else load[i]
        if abs(load[i] - level) > 1e-5 * abs(level):
            return False
    return True


@inner
def _means(load: Floats, group: int, out: Floats) -> None:
    for i in range(len(out)):
        total = known = 0.0
        for j in range(group):
            value = load[np.uint64(i * group + j)]
            total += value if value == value else 0.0
            known += 1.0 if value == value else 0.0
        out[i] = total / known


@bare
def average(load: Floats, step: int, minutes: int, scratch: Floats, out: Floats) -> None:
    """From slots of `step` minutes, the mean of what is known in each of `minutes`. A gap does not pull it down."""
    if minutes % step:
        for minute in range(len(out) * minutes):
            scratch[minute] = load[minute // step]
        load, step = scratch, 1
    # The usual groups are spelt out, as only then are their loops compiled to vector instructions.
    if minutes == step:
        _means(load, 1, out)
    elif minutes == 2 * step:
        _means(load, 2, out)
    else:
        _means(load, minutes // step, out)
