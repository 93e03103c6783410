"""One pass over hourly load that gives everything a profile is made from."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel


@kernel("void(Array(float32, 3, 'C', readonly=True), int64[::1], int64[::1], float64[:, :, :, ::1])")
def accumulate(hourly: Floats, half: Ints, day_type: Ints, out: Floats) -> None:
    """Fill `out[meter, half, moment, 24 * day_type + hour]` with the count and the sums of x, |x|, x² and x³."""
    for meter in range(hourly.shape[0]):
        for day in range(hourly.shape[1]):
            cells = out[meter, half[day]]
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
