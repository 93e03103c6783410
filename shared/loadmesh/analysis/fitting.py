"""Running a solver on one machine, and what is preferred when K is left open."""

from itertools import combinations
from typing import Any

import numpy as np

from loadmesh.analysis.points.site_points import Kind
from loadmesh.arrays import Floats
from loadmesh.limits import MIN_CUSTOMERS
from loadmesh.solvers.choose_k import CLEARLY, KS, SWEEP_SAMPLE, sweep
from loadmesh.solvers.davies_bouldin import rms_davies_bouldin
from loadmesh.solvers.points import count_distinct, sample, within_squares
from loadmesh.solvers.registry import solve
from loadmesh.solvers.solution import Candidate, Solution

# The smallest segment that is wanted. Two days of standstill are worth one.
WANTED_SIZE: dict[Kind, int] = {"customers": MIN_CUSTOMERS, "table": MIN_CUSTOMERS, "days": 2}
# Two clusters' RMS radii over their distance. The halves of one even spread have 0.58, and of a Gaussian 0.75.
_APART = 0.5
_SMALL_TYPE = 5


def fit(features: Floats, kind: Kind, solver: str, k: int | None, seed: int, **options: Any) -> Solution:
    """With no `k`, segments reach the wanted size if two such can be had, unless smaller ones are far clearer."""

    def run(k: int | None, **floor: int) -> Solution:
        return solve(solver, features, k, np.random.default_rng(seed), **floor, **options)

    if k or "min_size" in options:
        return run(k)
    if kind == "days" and (kinds := _kinds_of_day(features, np.random.default_rng(seed))):
        solution = run(kinds)
        return solution._replace(k_source="sweep", k_note=f"The days form {solution.k} groups that stand well apart.")
    for size in (MIN_CUSTOMERS, _SMALL_TYPE, 2):
        if size <= min(WANTED_SIZE[kind], len(features) // 2) and (solution := run(None, min_size=size)).k > 1:
            # Only on a small site does the wanted size rule out some of the usual K.
            if size == MIN_CUSTOMERS and len(features) < size * KS[-1]:
                finer = run(None, min_size=_SMALL_TYPE)
                return finer if _is_clearer(features, finer, solution) else solution
            return solution
    return run(None)


def _is_clearer(features: Floats, finer: Solution, coarse: Solution) -> bool:
    def index(solution: Solution) -> float:
        groups = [features[solution.labels == label] for label in np.unique(solution.labels)]
        counts = np.array([len(group) for group in groups], np.float64)
        within = counts * [group.var(axis=0).sum() for group in groups]
        return rms_davies_bouldin(counts, np.array([group.mean(axis=0) for group in groups]), within)

    return finer.k > coarse.k and (finer.k_source == "density_peaks" or index(finer) < CLEARLY * index(coarse))


def _kinds_of_day(features: Floats, rng: np.random.Generator) -> int | None:
    """The most clusters that all stand well apart.

    The solvers prefer clusters of even size, and would cut up the normal days of a plant that rarely stops.
    """
    some = sample(features, SWEEP_SAMPLE, rng)

    def stand_apart(candidate: Candidate) -> bool:
        best = candidate.fit.best
        labels, centres = candidate.fit.assignment.labels[best], candidate.fit.centres[best]
        counts, within = np.bincount(labels), np.bincount(labels, within_squares(some, labels, centres))
        pairs = map(list, combinations(range(candidate.k), 2))
        return all(rms_davies_bouldin(counts[p] * 1.0, centres[p], within[p] * 1.0) < _APART for p in pairs)

    most = min(count_distinct(some, KS[-1]), len(some) // 3)
    return max((c.k for c in sweep(some, rng, ks=range(2, most + 1), count=20) if stand_apart(c)), default=None)
