"""Choosing K: density peaks where they are clear, and otherwise the Davies-Bouldin index over a sweep."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.solvers.davies_bouldin import rms_davies_bouldin
from loadmesh.solvers.kmeans.starts import restarts
from loadmesh.solvers.peaks.counting import MAX_SHARE, find_peaks
from loadmesh.solvers.points import count_distinct, sample, within_squares
from loadmesh.solvers.solution import Candidate, Choice

SWEEP_SAMPLE = 20_000
KS = range(3, 9)
LARGEST_SHARE = 0.4
CLEARLY = 0.6
TIE = 0.03


class Scored(Protocol):
    @property
    def k(self) -> int: ...
    @property
    def davies_bouldin(self) -> float: ...
    @property
    def largest_share(self) -> float: ...


S = TypeVar("S", bound=Scored)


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
                yield Candidate(k, fit, index, float(counts.max() / counts.sum()))

    return list(candidates(ks)) or list(candidates([2]))


def pick(candidates: Sequence[S]) -> tuple[S, list[int]]:
    """The lowest index among those with no dominant cluster, unless another's is far lower, and its ties."""
    if not candidates:
        raise InputError("No number of clusters from 2 up gives clusters of the required size. Add more data.")
    pool = [candidate for candidate in candidates if candidate.largest_share < LARGEST_SHARE] or candidates
    lowest = min(candidate.davies_bouldin for candidate in pool)
    # Types that stand well apart may be of any size.
    pool = [c for c in candidates if c.davies_bouldin < CLEARLY * lowest and c.largest_share <= MAX_SHARE] or pool
    best = min(pool, key=lambda candidate: candidate.davies_bouldin)
    limit = best.davies_bouldin * (1 + TIE)
    return best, [other.k for other in pool if other is not best and other.davies_bouldin <= limit]


def sweep_choice(candidates: Sequence[Scored]) -> Choice:
    if not candidates:
        return Choice(2, "sweep", "Every K from 2 to 8 leaves a cluster too small.")
    best, ties = pick(candidates)
    if len(candidates) == 1:
        return Choice(best.k, "sweep", f"K = {best.k} is the only one that leaves no cluster too small.")
    tried = ", ".join(str(candidate.k) for candidate in candidates)
    note = f"Of {tried}, K = {best.k} is best by balance and Davies-Bouldin index ({best.davies_bouldin:.2f})"
    also = f"; {' or '.join(map(str, ties))} would do about as well" if ties else ""
    return Choice(best.k, "sweep", f"{note}{also}.")


def by_peaks(points: Floats, rng: np.random.Generator, min_size: float) -> tuple[Choice, Ints] | None:
    """The count of density peaks and their labels, unless they abstain or one is too small."""
    peaks = find_peaks(points, rng)
    if not peaks.count or np.bincount(peaks.labels).min() < min_size:
        return None
    return Choice(peaks.count, "density_peaks", f"The data has {peaks.count} clear density peaks."), peaks.labels


def by_sweep(points: Floats, rng: np.random.Generator, min_size: float) -> Choice:
    ks = range(KS.start, count_distinct(points, KS[-1]) + 1)
    swept = sweep(points, rng, ks=ks, min_size=min_size, count=20)
    return sweep_choice(swept)._replace(swept=swept)


def choose(points: Floats, k: int | None, rng: np.random.Generator, min_size: float) -> Choice:
    """The given K, or else the count of density peaks, or else the sweep's."""
    if k is not None:
        return Choice.given(k)
    some = sample(points, SWEEP_SAMPLE, rng)
    min_size *= len(some) / len(points)
    return peaks[0] if (peaks := by_peaks(some, rng, min_size)) else by_sweep(some, rng, min_size)
