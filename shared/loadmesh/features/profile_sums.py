"""One pass over hourly load that gives everything a profile is made from."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import inner
from loadmesh.compute.jit import kernel


@inner
def _is_empty(day: Floats) -> bool:
    empty = True
    for value in day:
        empty &= value != value
    return empty


@kernel("void(Array(float32, 3, 'C', readonly=True), int64[::1], int64, float64[:, :, :, ::1], float64[:, ::1])")
def accumulate(hourly: Floats, day_type: Ints, most_days: int, out: Floats, spans: Floats) -> None:
    """Fill `out[meter, half, moment, 24 * day_type + hour]` with the count and the sums of x, |x|, x² and x³.

    The halves are those of the meter's own span, of `most_days` at most, whose first and last day go to `spans[meter]`.
    """
    for meter in range(hourly.shape[0]):
        first_day, last_day = 0, hourly.shape[1] - 1
        while first_day < last_day and _is_empty(hourly[meter, last_day]):
            last_day -= 1
        first_day = max(0, last_day - most_days + 1)
        while first_day < last_day and _is_empty(hourly[meter, first_day]):
            first_day += 1
        spans[meter, 0], spans[meter, 1] = first_day, last_day
        for day in range(first_day, last_day + 1):
            cells = out[meter, int(2 * day >= first_day + last_day)]
            first = 24 * day_type[day]
            for hour in range(24):
                value = np.float64(hourly[meter, day, hour])
                seen = value == value
                value = value if seen else np.float64(0)
                cell = np.uint64(first + hour)
                cells[0, cell] += seen
                cells[1, cell] += value
                cells[2, cell] += abs(value)
                cells[3, cell] += value * value
                cells[4, cell] += value * value * value


@kernel("void(Array(float32, 3, 'C', readonly=True), int64[::1], float64[:, ::1], float64[:, :, ::1])")
def add_seasons(hourly: Floats, season: Ints, spans: Floats, out: Floats) -> None:
    """Fill `out[meter, season]` with the hours read within the meter's span, and their imports. Season −1 is none."""
    for meter in range(hourly.shape[0]):
        for day in range(int(spans[meter, 0]), int(spans[meter, 1]) + 1):
            if season[day] >= 0:
                hours, imported = 0, np.float32(0)
                for value in hourly[meter, day]:
                    hours += value == value
                    imported += value if value > 0 else np.float32(0)
                out[meter, season[day], 0] += hours
                out[meter, season[day], 1] += imported
