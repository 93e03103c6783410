"""The one Lloyd loop, for one site and for many.

A round tallies the local points, awaits the global sum of the tallies, and updates the centres from that sum
alone. Sites that see the same totals therefore hold the same centres and stop in the same round.
"""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.solvers.kmeans.assignment import Assignment
from loadmesh.solvers.kmeans.recentre import MAX_REPAIRS, best_start, recentre

TOLERANCE = 2e-5


class Tally(NamedTuple):
    counts: Floats  # (starts still running, K)
    sums: Floats  # (starts still running, K, d)


Combine = Callable[[Tally], Awaitable[Tally]]


class Fit(NamedTuple):
    """Where each of S starts ended. Centres, counts and errors describe its last partition."""

    centres: Floats  # (S, K, d)
    counts: Floats  # (S, K)
    errors: Floats  # (S,)
    history: list[float]  # the best start's error after each round
    rounds: int
    converged: bool  # whether the best start settled
    best: int  # the lowest error, among the starts whose clusters all reach `min_size` if there are any
    assignment: Assignment  # of the local points


async def lloyd(
    points: Floats,
    starts: Floats,
    combine: Combine,
    *,
    weights: Floats | None = None,
    total_squares: float,
    tol: float = TOLERANCE,
    max_rounds: int = 300,
    min_size: float = 1,
    repair: bool = True,
    on_round: Callable[[Floats], None] | None = None,
    after: Fit | None = None,
) -> Fit:
    """Run k-means on `points` (n, d) from all `starts` (S, K, d) at once, in 8·S·n bytes.

    `total_squares` is the weighted sum of squared norms over all sites. A start stops when its error changes
    by less than `tol` of itself, or its centres do not move. A cluster that weighs less than `min_size` is
    given half of a large one, a bounded number of times. If it keeps shrinking, the start ends on its best
    round in which all were large enough, and its centres are then not quite the clusters' means.
    Without `repair` no centre is ever moved to another cluster. `on_round` is given all the centres after each round.
    `after` is an earlier fit of the same points and shape, whose assignment is taken over to save work.
    """
    centres = np.array(starts, dtype=np.float64, order="C")
    count, k, d = centres.shape
    assignment = after.assignment if after else Assignment(points, weights, count, k)
    counts, errors = np.zeros((count, k)), np.full(count, np.inf)
    repairs, kept = np.full(count, 0 if repair else MAX_REPAIRS, np.int64), np.full((count, k, d + 2), np.inf)
    state = centres, counts, errors, repairs, kept
    running = np.arange(count, dtype=np.int64)
    history: list[float] = []
    while True:
        total = await combine(Tally(*assignment.tally(centres, running, more=True)))
        last_round = len(history) + 1 >= max_rounds
        still = recentre(*total, running, *state, total_squares, tol, min_size, last_round)
        running = running[:still]
        best = best_start(counts, errors, min_size)
        history.append(float(errors[best]))
        if on_round:
            on_round(centres.copy())
        if last_round or not still:
            return Fit(centres, counts, errors, history, len(history), best not in running, best, assignment)
