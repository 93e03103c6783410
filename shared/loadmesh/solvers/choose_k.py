"""Choosing K where the data shows no clear peaks: the Davies-Bouldin index over a sweep of k-means fits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.solvers.kmeans import restarts
from loadmesh.solvers.lloyd import Fit

KS = range(3, 9)
LARGEST_SHARE = 0.4
TIE = 0.03


class Candidate(NamedTuple):
    k: int
    fit: Fit
    davies_bouldin: float
    largest_share: float
    smallest_size: float


class Scored(Protocol):
    @property
    def k(self) -> int: ...
    @property
    def davies_bouldin(self) -> float: ...
    @property
    def largest_share(self) -> float: ...


S = TypeVar("S", bound=Scored)


def rms_davies_bouldin(counts: Floats, centres: Floats, within: Floats) -> float:
    """The index with each cluster's spread taken as its RMS radius, so that sums are enough to compute it."""
    spread = np.sqrt(within / counts)
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)
    ratios = np.divide(spread[:, None] + spread, apart, out=np.full_like(apart, np.inf), where=apart > 0)
    np.fill_diagonal(ratios, 0)
    return float(ratios.max(axis=1).mean())


def within_squares(points: Floats, labels: Ints, centres: Floats) -> Floats:
    """Each point's squared distance from its own centre."""
    residuals = points - centres[labels]
    return np.einsum("ij,ij->i", residuals, residuals)


def sweep(
    points: Floats,
    rng: np.random.Generator,
    *,
    weights: Floats | None = None,
    scatter: Floats | None = None,
    ks: Iterable[int] = KS,
    min_size: float = 1,
    count: int = 50,
) -> list[Candidate]:
    """Fit each K from `count` starts. `scatter` is each weighted point's own within sum of squares.

    A K whose clusters cannot all reach `min_size` is left out. If that leaves none, K = 2 is tried, and the
    list is empty if that fails too.
    """
    mass = np.ones(len(points)) if weights is None else weights

    def candidates(ks: Iterable[int]) -> Iterable[Candidate]:
        for k in ks:
            if k > len(points) or k * min_size > mass.sum():
                continue
            fit = restarts(points, k, rng, count, weights=weights, min_size=min_size)
            counts, centres = fit.counts[fit.best], fit.centres[fit.best]
            labels = fit.assignment.labels[fit.best]
            if counts.min() > 0 and counts.min() >= min_size:
                squares = mass * within_squares(points, labels, centres) + (0 if scatter is None else scatter)
                within = np.bincount(labels, squares, k).clip(min=0)
                index = rms_davies_bouldin(counts, centres, within)
                yield Candidate(k, fit, index, float(counts.max() / counts.sum()), float(counts.min()))

    return list(candidates(ks)) or list(candidates([2]))


def pick(candidates: Sequence[S]) -> tuple[S, list[int]]:
    """The lowest index, among those with no dominant cluster if there are any, and the other Ks that tie."""
    if not candidates:
        raise InputError(
            "No number of clusters from 2 up gives clusters of the required size. Add more data."
        )
    pool = [candidate for candidate in candidates if candidate.largest_share < LARGEST_SHARE] or candidates
    best = min(pool, key=lambda candidate: candidate.davies_bouldin)
    limit = best.davies_bouldin * (1 + TIE)
    return best, [other.k for other in pool if other is not best and other.davies_bouldin <= limit]
