"""Ward's agglomerative clustering, on a sample where the points are many."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.points import sample

SAMPLE = 3000


def ward(points: Floats, k: int, rng: np.random.Generator, limit: int = SAMPLE) -> tuple[Floats, Ints]:
    """The sampled points, and their labels 0 to k − 1."""
    from scipy.cluster.hierarchy import linkage

    some = sample(points, max(limit, k), rng)
    n = len(some)
    if k == 1:
        return some, np.zeros(n, np.intp)
    # Undoing merges, not cutting at a height, gives exactly k clusters even where heights tie.
    merges = linkage(some, "ward")[: n - k, :2].astype(np.intp)
    tops = np.arange(2 * n - k)
    for step in reversed(range(n - k)):
        tops[merges[step]] = tops[n + step]
    return some, np.unique(tops[:n], return_inverse=True)[1]
