"""Density peaks among weighted points, each of which stands for a ball of others."""

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.solvers.peaks.counting import MAX_SHARE

_DIP = 0.5
_STEPS = np.linspace(0, 1, 11)[1:-1, None, None]


def count_weighted_peaks(points: Floats, weights: Floats, squared_radii: Floats, min_size: float) -> int | None:
    """The points from which density dips on the way to the nearest denser one. None where there is one population.

    A point's cutoff d_c is its ball's radius. A peak counts only if it and its followers weigh `min_size`.
    """

    def density(places: Floats) -> Floats:
        return np.exp(-np.square(places[..., None, :] - points).sum(axis=-1) / squared_radii) @ weights

    own = density(points)
    order = np.argsort(-own, kind="stable")
    apart = np.square(points[order, None] - points[order]).sum(axis=2)
    parents = order[np.where(np.tri(len(order), k=-1, dtype=bool), apart, np.inf).argmin(axis=1)]
    lowest = density(points[order] + _STEPS * (points[parents] - points[order])).min(axis=0)
    peak_of = np.arange(len(points))
    for point, parent, low in zip(order, parents, lowest, strict=True):
        if low > _DIP * own[point]:
            peak_of[point] = peak_of[parent]
    sizes = np.bincount(peak_of, weights)
    count = int((sizes >= min_size).sum())
    return count if count > 1 and sizes.max() <= MAX_SHARE * sizes.sum() else None
