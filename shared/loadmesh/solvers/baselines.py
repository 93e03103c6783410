"""The methods that the solvers are compared with. Each returns labels, in which −1 is noise."""

from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.deg.dbscan import reachability
from loadmesh.solvers.hierarchy import ward
from loadmesh.solvers.kmeans.assignment import nearest
from loadmesh.solvers.points import check_k, checked, sample, within_squares

DBSCAN_SAMPLE = 5000


def dbscan(points: Floats, rng: np.random.Generator) -> Ints:
    """DBSCAN at the radius that DEG would choose. On many points, the core points come from a sample."""
    points = checked(points)
    reach = reachability(sample(points, DBSCAN_SAMPLE, rng))
    return reach.labels(reach.radius()[0], reach.smallest, points)


def hierarchical(points: Floats, k: int, rng: np.random.Generator) -> Ints:
    """Ward's method. A point outside its sample takes the label of the nearest one inside."""
    points = checked(points)
    check_k(points, k)
    some, labels = ward(points, k, rng)
    return labels[nearest(points, some)]


def _representatives(points: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Core points that between them have every core point within the radius, and how far each one reaches."""
    reach = reachability(sample(points, DBSCAN_SAMPLE, rng))
    radius = reach.radius()[0]
    uncovered = reach.cores(radius, reach.smallest)[0]
    chosen, ranges = [], []
    while len(uncovered):
        distances = np.linalg.norm(uncovered - uncovered[0], axis=1)
        chosen.append(uncovered[0].copy())
        ranges.append(radius + distances[distances <= radius].max())
        uncovered = uncovered[distances > radius]
    return np.reshape(chosen, (-1, points.shape[1])), np.array(ranges)


def dbdc(sites: Sequence[Floats], rng: np.random.Generator) -> Ints:
    """Density-based distributed clustering (Januzaj et al., 2004): labels of all points, site after site.

    Each site runs DBSCAN and gives up representatives, which are rows of its data. These are clustered at
    the longest of their ranges, and a point takes the label of the nearest one if it is within its range.
    """
    sites = [checked(site) for site in sites]
    chosen, ranges = map(np.concatenate, zip(*(_representatives(site, rng) for site in sites), strict=True))
    points = np.concatenate(sites)
    if not len(chosen):
        return np.full(len(points), -1)
    clusters = reachability(chosen, 1).labels(ranges.max())
    closest = nearest(points, chosen)
    return np.where(within_squares(points, closest, chosen) <= ranges[closest] ** 2, clusters[closest], -1)
