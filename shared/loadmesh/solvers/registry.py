"""The local solvers by name."""

from typing import Any

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.solvers.rules import NearestCentre
from loadmesh.solvers.solution import Solution

SOLVERS = {name: f"loadmesh.solvers.{name}" for name in ("kmeans", "pso", "deg", "kkm", "minmax")}


def solve(name: str, points: Floats, k: int | None, rng: np.random.Generator, **options: Any) -> Solution:
    from loadmesh.solvers.choose_k import pick, sweep
    from loadmesh.solvers.kmeans import nearest, restarts

    if name != "kmeans":
        raise NotImplementedError(name)
    fit = restarts(points, k, rng, 10) if k else pick(sweep(points, rng, count=5))[0].fit
    centres = fit.centres[fit.best]
    source = "given" if k else "sweep"
    return Solution(
        nearest(points, centres), len(centres), source, "", centres, NearestCentre(centres=centres), {}
    )
