"""MinMax k-means (Tzortzis and Likas, 2014), started from a hierarchical clustering.

A cluster with a large summed squared distance gets a large weight, which makes it dear to join. The exponent
rises slowly, and steps back for good if a cluster all but empties.

As published, it will merge two small, distinct clusters in order to halve a large one, such as shutdown days
with reduced ones. So it also steps back once the total error has grown by `max_extra_error`.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from loadmesh.arrays import Floats
from loadmesh.solvers.choose_k import choose
from loadmesh.solvers.hierarchy import ward
from loadmesh.solvers.minmax.scaled import assign_scaled
from loadmesh.solvers.points import cluster_means, sample
from loadmesh.solvers.rules import ScaledCentre
from loadmesh.solvers.solution import Found, SolverOptions

SEARCH_SAMPLE = 200_000
Fraction = Annotated[float, Field(ge=0, lt=1)]


class Options(SolverOptions):
    p_max: Fraction = 0.5
    p_step: Annotated[float, Field(gt=0, lt=1)] = 0.01
    beta: Fraction = 0.3
    max_extra_error: NonNegativeFloat | None = 0.05
    max_iter: PositiveInt = 300
    tol: NonNegativeFloat = 1e-6


def fit(points: Floats, k: int | None, rng: np.random.Generator, options: Options) -> Found:
    choice = choose(points, k, rng, options.min_size)
    some = np.asarray(sample(points, SEARCH_SAMPLE, rng), np.float64)
    floor = max(2, options.min_size * len(some) / len(points))
    centres = cluster_means(*ward(some, choice.k, rng), choice.k)
    weights = np.full(choice.k, 1 / choice.k)
    # The states from which the exponent was raised; it is `len(steps) × p_step`.
    steps: list[tuple[Floats, Floats]] = []
    rising = True
    objective = lowest = least_total = np.inf
    for iteration in range(1, options.max_iter + 1):  # noqa: B007
        p = min(len(steps) * options.p_step, options.p_max)
        scales = weights**p
        _, counts, means, variances = assign_scaled(some, centres, scales)
        least_total = min(least_total, variances.sum())
        costly = options.max_extra_error is not None and variances.sum() > least_total * (1 + options.max_extra_error)
        if steps and (costly or counts.min() < floor):
            rising = False
            centres, weights = steps.pop()
            continue
        # The iteration can swing, so the answer is the state with the lowest largest variance, not the last.
        if variances.max() < lowest:
            lowest, rule, exponent = variances.max(), ScaledCentre(centres=centres, scales=scales), p
        if not variances.any():
            break
        if raised := rising and p < options.p_max and counts.min() >= floor:
            steps.append((means, weights))
            p = min(len(steps) * options.p_step, options.p_max)
        shares = (variances / variances.max()) ** (1 / (1 - p))
        centres = means
        weights = (options.beta * weights + (1 - options.beta) * shares / shares.sum()).clip(min=1e-100)
        previous, objective = objective, (weights**p * variances).sum()
        if not raised and abs(previous - objective) <= options.tol * objective:
            break
    return Found(rule, choice, {"iterations": iteration, "exponent": exponent})
