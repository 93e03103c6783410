"""One pass over hourly load that gives each customer's profiles."""

from typing import Any

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import bare, inner, kernel, piece
from loadmesh.features.profile_columns import COLUMNS, CURVE_BOUND, DAYS, FIRST, LAST, LATEST_DAYS, LEVEL

# A row of sums has, for each hour of the week's profile, the count and the sums of x, |x|, x², x³; and then for winter
# and summer the hours read and the kWh imported.
_COUNT, _NET, _ABSOLUTE, _SQUARE, _CUBE, _BY_SEASON = range(0, 6 * 48, 48)
SUMS = _BY_SEASON + 4


@inner
def _is_empty(day: Floats) -> bool:
    empty = True
    for value in day:
        empty &= value != value
    return empty


@piece(fastmath={"reassoc"})
def _add_days(load: Floats, kinds: Ints, start: int, stop: int, sums: Floats) -> None:
    for cell in range(SUMS):
        sums[cell] = 0
    for day in range(start, stop):
        cells, hours, imported = sums[24 * kinds[0, day] :], 0.0, 0.0
        for hour in range(load.shape[1]):
            value: Any = np.float64(load[np.uint64(day), hour])
            seen, value = (1.0, value) if value == value else (0.0, 0.0)
            cells[_COUNT + hour] += seen
            cells[_NET + hour] += value
            cells[_ABSOLUTE + hour] += abs(value)
            cells[_SQUARE + hour] += value * value
            cells[_CUBE + hour] += value * value * value
            hours, imported = hours + seen, imported + (value if value > 0 else 0.0)
        if kinds[1, day] >= 0:
            sums[_BY_SEASON + 2 * kinds[1, day]] += hours
            sums[_BY_SEASON + 2 * kinds[1, day] + 1] += imported


@bare
def _profile(sums: Floats, first: int, last: int, out: Floats) -> None:
    level = hours = net = absolute = square = cube = 0.0
    for cell in range(48):
        # An hour that was never seen on one type of day is taken from the other.
        own = cell if sums[_COUNT + cell] else (cell + 24) % 48
        level += sums[_ABSOLUTE + own] / sums[_COUNT + own] * (5 if cell < 24 else 2)
        hours, net, absolute = hours + sums[_COUNT + cell], net + sums[_NET + cell], absolute + sums[_ABSOLUTE + cell]
        square, cube = square + sums[_SQUARE + cell], cube + sums[_CUBE + cell]
    level /= 7 * 24
    for cell in range(48):
        own = cell if sums[_COUNT + cell] else (cell + 24) % 48
        value = sums[_NET + own] / (sums[_COUNT + own] * level)
        out[cell] = CURVE_BOUND if value > CURVE_BOUND else -CURVE_BOUND if value < -CURVE_BOUND else value
    mean, variance = net / hours, square / hours - (net / hours) * (net / hours)
    varies, spread = variance > 1e-9 * square / hours, np.sqrt(variance)
    out[LEVEL + 1] = (cube / hours - 3 * mean * variance - mean * mean * mean) / (variance * spread) if varies else 0
    out[LEVEL + 2] = spread * hours / absolute if varies else 0
    out[LEVEL], out[FIRST], out[LAST], out[DAYS] = level, first, last, hours / 24
    for cell in range(4):
        out[DAYS + 1 + cell] = sums[_BY_SEASON + cell] / (max(hours, 1) * (1e-20 if level < 1e-20 else level))


@kernel("void(Array(f4, 3, 'C', readonly=True), i8[:, ::1], i8, f8[:, ::1], f4[:, :, ::1], i8)")
def fill_profiles(hourly: Floats, kinds: Ints, ordinal: int, sums: Floats, out: Floats, first_row: int) -> None:
    """Fill the rows of `out` from `first_row` on: for each meter's own span, its two halves and its latest days.

    `kinds` says for each day if it is off, and its season or −1. `ordinal` is the first day's, and `sums` is scratch.
    """
    for meter in range(len(hourly)):
        load, row, first, last = hourly[meter], first_row + meter, 0, hourly.shape[1] - 1
        while last and _is_empty(load[last]):
            last -= 1
        recent = max(0, last - LATEST_DAYS + 1)
        while first < last and _is_empty(load[first]):
            first += 1
        while recent < last and _is_empty(load[recent]):
            recent += 1
        middle = (first + last + 1) // 2
        for part, (start, stop) in enumerate(((first, middle), (middle, last + 1), (recent, last + 1))):
            _add_days(load, kinds, start, stop, sums[1 + part])
        for cell in range(SUMS):
            sums[0, cell] = sums[1, cell] + sums[2, cell]
        for part in range(4):
            _profile(sums[part], ordinal + (recent if part == 3 else first), ordinal + last, out[part, row])
        # Half of a year has too few seasons for a swing of its own.
        for cell in range(DAYS + 1, COLUMNS):
            out[1, row, cell] = out[2, row, cell] = out[0, row, cell]
