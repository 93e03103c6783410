"""k-means on one site."""

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.solvers.assignment import nearest
from loadmesh.solvers.lloyd import Fit, Tally, lloyd

__all__ = ["nearest", "restarts"]


async def _alone(tally: Tally) -> Tally:
    return tally


def restarts(
    points: Floats,
    k: int,
    rng: np.random.Generator,
    count: int,
    *,
    weights: Floats | None = None,
    min_size: float = 1,
) -> Fit:
    w = np.ones(len(points)) if weights is None else np.asarray(weights, dtype=float)
    starts = np.empty((count, k, points.shape[1]))
    closest = np.ones((count, len(points)))
    for j in range(k):
        odds = np.cumsum(closest * w, axis=1)
        starts[:, j] = points[(odds < rng.random((count, 1)) * odds[:, -1:]).sum(1)]
        squares = ((points - starts[:, j, None]) ** 2).sum(2)
        closest = np.minimum(closest, squares) if j else squares
    total = float(w @ (points**2).sum(1))
    try:
        lloyd(points, starts, _alone, weights=w, total_squares=total, min_size=min_size).send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError
