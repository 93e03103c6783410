"""The one Lloyd loop, for one site and for many.

A round awaits each cluster's count and sum, on one site or across all, and updates the centres from those
alone. Sites that see the same totals therefore hold the same centres and stop in the same round.
"""

from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.kmeans.recentre import MAX_REPAIRS, best_start, recentre

TOLERANCE = 2e-5


class Tallies(Protocol):
    async def total(self, centres: Floats, running: Ints) -> tuple[Floats, Floats]:
        """The counts (starts, K) and sums (starts, K, d), over all sites, of the clusters of `centres[running]`."""


T = TypeVar("T", bound=Tallies)


class Fit(NamedTuple, Generic[T]):
    """Where each of S starts ended. Centres, counts and errors describe its last partition."""

    centres: Floats  # (S, K, d)
    counts: Floats  # (S, K)
    errors: Floats  # (S,)
    history: list[float]  # the best start's error after each round
    rounds: int
    converged: bool  # whether the best start settled
    best: int  # the lowest error, among the starts whose clusters all reach `min_size` if there are any
    assignment: T


async def lloyd(
    assignment: T,
    starts: Floats,
    *,
    total_squares: float,
    tol: float = TOLERANCE,
    max_rounds: int = 300,
    min_size: float = 1,
    repair: bool = True,
) -> Fit[T]:
    """Run k-means from all `starts` (S, K, d) at once.

    `total_squares` is the weighted sum of squared norms over all sites. A start stops when its error changes
    by less than `tol` of itself, or its centres do not move. A cluster that weighs less than `min_size` is
    given half of a large one, a bounded number of times. If it keeps shrinking, the start ends on its best
    round in which all were large enough, and its centres are then not quite the clusters' means.
    Without `repair` no centre is ever moved to another cluster.
    """
    centres = np.array(starts, dtype=np.float64, order="C")
    count, k, d = centres.shape
    counts, errors = np.zeros((count, k)), np.full(count, np.inf)
    repairs, kept = np.full(count, 0 if repair else MAX_REPAIRS, np.int64), np.full((count, k, d + 2), np.inf)
    state = centres, counts, errors, repairs, kept
    running = np.arange(count, dtype=np.int64)
    history: list[float] = []
    while True:
        total = await assignment.total(centres, running)
        last_round = len(history) + 1 >= max_rounds
        still = recentre(*total, running, *state, total_squares, tol, min_size, last_round)
        running = running[:still]
        best = best_start(counts, errors, min_size)
        history.append(float(errors[best]))
        if last_round or not still:
            return Fit(centres, counts, errors, history, len(history), best not in running, best, assignment)
