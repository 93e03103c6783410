"""DBSCAN (Ester et al., 1996) at all radii at once, and a radius chosen from the data.

In the order in which Prim's algorithm visits the points, the core points of a cluster form one unbroken run,
whatever the radius. A sweep over radii therefore costs little more than one DBSCAN.
"""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import aligned, cloud, round_up
from loadmesh.compute.threads import over_chunks
from loadmesh.solvers.deg.reach import walk
from loadmesh.solvers.kmeans.assignment import nearest
from loadmesh.solvers.peaks.decision_graph import squares_between
from loadmesh.solvers.points import within_squares

MIN_SAMPLES = 5
SMALLEST_SHARE = 0.01
RADII = 60


class Reachability(NamedTuple):
    points: Floats
    order: Ints
    reach: Floats  # in that order
    core: Floats  # in that order: the radius from which a point is a core point
    min_samples: int

    def _runs(self, radius: float) -> Ints:
        return np.where(self.core <= radius, np.cumsum(self.reach > radius), 0)

    def clusters(self, radius: float, smallest: int) -> int:
        return int((np.bincount(self._runs(radius))[1:] >= smallest).sum())

    def cores(self, radius: float, smallest: int) -> tuple[Floats, Ints]:
        """The core points of the clusters that have at least `smallest` of them, and their labels."""
        runs = self._runs(radius)
        kept = (runs > 0) & (np.bincount(runs)[runs] >= smallest)
        return self.points[self.order[kept]], np.unique(runs[kept], return_inverse=True)[1]

    def labels(self, radius: float, smallest: int = 1, points: Floats | None = None) -> Ints:
        """The labels of `points`, by default its own; −1 is noise."""
        points = self.points if points is None else points
        cores, clusters = self.cores(radius, smallest)
        if not len(cores):
            return np.full(len(points), -1)
        closest = nearest(points, cores)
        return np.where(within_squares(points, closest, cores) <= radius**2, clusters[closest], -1)

    @property
    def smallest(self) -> int:
        """The fewest core points of a cluster that counts."""
        return max(self.min_samples, int(SMALLEST_SHARE * len(self.points)))

    def radius(self, k: int | None = None) -> tuple[float, float]:
        """The median of the radii that give `k` clusters, or the most frequent count, and their share."""
        low, high = np.quantile(self.core, [0.5, 0.99])
        high = high or self.reach[1:].max(initial=0) / 4
        if not high:
            return 0.0, 0.0
        low = max(low, high / 100)
        # The sweep goes a little past the sparsest points, and less far where distances are all alike.
        radii = np.geomspace(low, high * np.clip(np.sqrt(high / low), 1.01, 1.25), RADII)
        counts = np.array([self.clusters(radius, self.smallest) for radius in radii])
        matches = radii[counts == (k or np.bincount(counts).argmax())]
        return float(matches[len(matches) // 2]) if len(matches) else 0.0, len(matches) / RADII


def reachability(points: Floats, min_samples: int = MIN_SAMPLES) -> Reachability:
    """Takes time quadratic in the number of points. A core point's neighbours include itself."""
    n, sample = len(points), cloud(points)
    rank = min(min_samples, n) - 1
    state = aligned(3, round_up(n))
    state[:2], state[2] = np.inf, np.arange(state.shape[1])

    def find_cores(first: int, stop: int) -> None:
        squares = squares_between(sample.rows[first:stop], sample.blocks, n)
        squares.partition(rank, axis=1)
        state[0, first:stop] = squares[:, rank]

    over_chunks(find_cores, n, 250_000 // n + 1)
    core = state[0, :n].astype(np.float64)
    order, reach = np.empty(n, np.int64), np.empty(n)
    walk(sample.rows, sample.blocks, state, order, reach)
    return Reachability(points, order, np.sqrt(reach) * sample.unit, np.sqrt(core[order]) * sample.unit, min_samples)
