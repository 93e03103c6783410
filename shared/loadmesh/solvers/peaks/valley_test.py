"""The test for a valley between two groups of points. A count of peaks makes it some hundred times."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import row_squares
from loadmesh.compute.jit import inner, kernel

# Valleys begin and end at sixteenths of the way from one top to the other.
STEPS = 16
_HILL_WIDTHS = (0.4, 0.7, 1.0, 1.5)


@kernel("void(f4[:,::1], f8[:,::1], f8[::1])")
def mean_and_pulls(points: Floats, mean: Floats, pulls: Floats) -> None:
    """Fill the zeroed `mean` (1, d), and `pulls` with each point's squared distance from it over their number."""
    n, d = points.shape
    for i in range(n):
        for f in range(d):
            mean[0, f] += points[i, f]
    for f in range(d):
        mean[0, f] /= n
    for i in range(n):
        pulls[i] = row_squares(points, i, mean, 0) / n


@inner
def _below(places: Floats, limit: float) -> int:
    low, high = 0, len(places)
    while low < high:
        middle = (low + high) // 2
        if places[middle] < limit:
            low = middle + 1
        else:
            high = middle
    return low


@kernel("f8(f8[::1], f8[::1], i8[::1])")
def best_valley(a: Floats, b: Floats, below: Ints) -> float:
    """The log-likelihood ratio for the best valley against the weaker of the two hills.

    `a` and `b` are the groups' sorted places on a line, and `below` is scratch of length `STEPS`.
    """
    span = b[len(b) // 2] - a[len(a) // 2]
    if not span > 0:
        return 0.0
    for step in range(1, STEPS):
        limit = a[len(a) // 2] + span * step / STEPS
        below[step] = _below(a, limit) + _below(b, limit)
    best = 0.0
    for first in range(1, STEPS):
        for last in range(first + 1, STEPS):
            valley, valley_width = below[last] - below[first], span * (last - first) / STEPS
            weaker = np.inf
            for side, room in (a, first), (b, STEPS - last):
                top, quartiles = side[len(side) // 2], side[3 * len(side) // 4] - side[len(side) // 4]
                strongest = 0.0
                for width in _HILL_WIDTHS:
                    reach = max(quartiles / 1.35, span / 50) * width
                    if reach > span * room / STEPS or weaker <= best:
                        break
                    hill = 1e-9 + _below(a, top + reach) + _below(b, top + reach)
                    hill -= _below(a, top - reach) + _below(b, top - reach)
                    level = (hill + valley) / (2 * reach + valley_width)
                    if hill / (2 * reach) > level:
                        ratio = hill * np.log(hill / (2 * reach) / level)
                        strongest = max(strongest, ratio + valley * np.log((valley + 1e-9) / valley_width / level))
                weaker = min(weaker, strongest)
            best = max(best, weaker)
    return best
