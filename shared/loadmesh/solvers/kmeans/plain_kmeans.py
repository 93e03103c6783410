"""The default solver: the best of many k-means++ starts."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from loadmesh.arrays import Floats
from loadmesh.solvers.choose_k import choose
from loadmesh.solvers.kmeans.lloyd import TOLERANCE
from loadmesh.solvers.kmeans.starts import best_of, converge, leaders, seeds
from loadmesh.solvers.points import sample
from loadmesh.solvers.rules import NearestCentre
from loadmesh.solvers.solution import Found, SolverOptions

SEARCH_SAMPLE = 30_000


class Options(SolverOptions):
    n_init: PositiveInt = 50
    max_iter: PositiveInt = 300
    tol: NonNegativeFloat = TOLERANCE


def fit(points: Floats, k: int | None, rng: np.random.Generator, options: Options) -> Found:
    choice = choose(points, k, rng, options.min_size)
    starts = seeds(points, choice.k, rng, options.n_init)
    if len(points) > SEARCH_SAMPLE:
        search = converge(sample(points, SEARCH_SAMPLE, rng), starts, max_rounds=options.max_iter)
        starts = leaders(search.centres, search.errors)
    best = best_of(points, starts, min_size=options.min_size, tol=options.tol, max_rounds=options.max_iter)
    return Found(NearestCentre(centres=best.centres), choice, {"iterations": best.rounds})
