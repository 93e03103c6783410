"""How good a clustering is. The label −1 marks noise, which the internal measures leave out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import cloud
from loadmesh.compute.threads import over_chunks
from loadmesh.solvers.peaks.decision_graph import squares_between
from loadmesh.solvers.points import cluster_means, sample_rows, within_squares

PAIR_SAMPLE = 10_000


class Quality(NamedTuple):
    """A measure is None where it has no meaning, as with a single cluster."""

    clusters: int
    smallest: int
    largest_share: float
    noise_share: float
    squared_error: float | None = None
    silhouette: float | None = None
    davies_bouldin: float | None = None
    calinski_harabasz: float | None = None
    dunn: float | None = None


class Agreement(NamedTuple):
    ari: float
    fowlkes_mallows: float
    jaccard: float


def _by_cluster(
    points: Floats, labels: Ints, rng: np.random.Generator, limit: int, *reductions: Callable[..., Floats]
) -> tuple[Ints, Floats]:
    """A sample's labels, and each reduction of each point's distances to each cluster (reductions, n, k)."""
    rows = sample_rows(len(points), limit, rng)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    _, firsts, own = np.unique(labels[rows], return_index=True, return_inverse=True)
    sample = cloud(points[rows])

    def reduce(first: int, stop: int) -> Floats:
        distances = np.sqrt(squares_between(sample.rows[first:stop], sample.blocks, len(rows)))
        return np.array([reduction(distances, firsts, axis=1) for reduction in reductions], dtype=np.float64)

    return own, np.concatenate(over_chunks(reduce, len(rows), 128), axis=1)


def silhouette(points: Floats, labels: Ints, rng: np.random.Generator, limit: int = PAIR_SAMPLE) -> float:
    """The mean silhouette of at most `limit` points."""
    own, (sums,) = _by_cluster(points, labels, rng, limit, np.add.reduceat)
    sizes, rows = np.bincount(own), np.arange(len(own))
    if len(sizes) < 2:
        return 0.0
    inside = sums[rows, own] / (sizes[own] - 1).clip(min=1)
    sums[rows, own] = np.inf
    outside = (sums / sizes).min(axis=1)
    scores = (outside - inside) / np.maximum(inside, outside).clip(min=1e-300)
    return float(np.where(sizes[own] > 1, scores, 0).mean())


def dunn(points: Floats, labels: Ints, rng: np.random.Generator, limit: int = PAIR_SAMPLE) -> float | None:
    """The least distance between two clusters over the greatest within one. A sample overstates it."""
    own, (closest, farthest) = _by_cluster(points, labels, rng, limit, np.minimum.reduceat, np.maximum.reduceat)
    rows = np.arange(len(own))
    closest[rows, own] = np.inf
    diameter = farthest[rows, own].max()
    return float(closest.min() / diameter) if diameter > 0 and own.any() else None


def quality(points: Floats, labels: Ints, rng: np.random.Generator) -> Quality:
    from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score

    n, clustered = len(points), labels >= 0
    if not clustered.any():
        return Quality(0, 0, 0.0, 1.0)
    points = points[clustered]
    _, labels, sizes = np.unique(labels[clustered], return_inverse=True, return_counts=True)
    error = float(within_squares(points, labels, cluster_means(points, labels, len(sizes))).sum())
    basics = Quality(len(sizes), int(sizes.min()), float(sizes.max() / n), 1 - len(points) / n, error)
    if not 1 < len(sizes) < len(points):
        return basics
    return basics._replace(
        silhouette=silhouette(points, labels, rng),
        davies_bouldin=float(davies_bouldin_score(points, labels)),
        calinski_harabasz=float(calinski_harabasz_score(points, labels)),
        dunn=dunn(points, labels, rng),
    )


def agreement(known: Ints, labels: Ints) -> Agreement:
    """How alike two labellings of the same points are. Noise counts as one more cluster."""
    from sklearn.metrics import adjusted_rand_score, fowlkes_mallows_score, pair_confusion_matrix

    pairs = pair_confusion_matrix(known, labels)
    together = pairs.sum() - pairs[0, 0]
    return Agreement(
        float(adjusted_rand_score(known, labels)),
        float(fowlkes_mallows_score(known, labels)),
        float(pairs[1, 1] / together) if together else 1.0,
    )


def separation(memberships: Floats) -> float:
    """The degree of separation of soft memberships (n, k), from 0 to 1.

    It is Σ (u_a − ½)²·(u_b − ½)² over points and pairs of clusters, as a share of its value for hard labels.
    """
    n, k = memberships.shape
    sureness = np.square(2 * memberships - 1)
    products = np.square(sureness.sum(axis=1)) - np.square(sureness).sum(axis=1)
    return float(products.sum() / (n * k * (k - 1))) if k > 1 else 1.0
