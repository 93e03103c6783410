"""The local solvers by name.

A solver is a module with `Options`, a subclass of `SolverOptions`, and with
`fit(points, k, rng, options) -> Found`. It is imported, and its kernels compiled, when it is first used.
"""

from importlib import import_module
from typing import Any

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.errors import InputError
from loadmesh.solvers.rules import NearestCentre
from loadmesh.solvers.solution import Choice, Found, Solution

SOLVERS = {
    "kmeans": "loadmesh.solvers.kmeans.plain_kmeans",
    "pso": "loadmesh.solvers.pso",
    "deg": "loadmesh.solvers.deg.dbscan_em",
    "kkm": "loadmesh.solvers.kkm.forms",
    "minmax": "loadmesh.solvers.minmax.weighting",
}


def solve(name: str, points: Floats, k: int | None, rng: np.random.Generator, **options: Any) -> Solution:
    """Cluster `points` (n, d); with no `k` the solver chooses it.

    Every solver takes `min_size`. A cluster that ends up smaller is given up, and `k_note` says so.
    """
    from loadmesh.solvers.points import check_k, checked, cluster_means, count_distinct

    if name not in SOLVERS:
        raise InputError(f"There is no solver {name!r}. Choose from {', '.join(SOLVERS)}.")
    solver = import_module(SOLVERS[name])
    settings = solver.Options.of(**options)
    points = checked(points)
    if k is not None:
        check_k(points, k)
    if (k or 1) * settings.min_size > len(points):
        raise InputError(
            f"{len(points)} points cannot fill {k or 1} cluster(s) of at least {settings.min_size}. "
            "Ask for fewer clusters, or add data."
        )
    if k is None and (count_distinct(points, 2) < 2 or len(points) < 2 * settings.min_size):
        choice = Choice(1, "too_few_points", "The points are too few, or all alike, to make two clusters.")
        found = Found(NearestCentre(centres=points.mean(axis=0, keepdims=True)), choice, {})
    else:
        found = solver.fit(points, k and int(k), rng, settings)

    rule, note = found.rule, found.choice.note
    labels = rule.label(points)
    while (sizes := np.bincount(labels, minlength=rule.k)).min() < settings.min_size:
        rule = rule.renumbered(np.delete(np.arange(rule.k), sizes.argmin()))
        labels = rule.label(points)
    if rule.k < found.choice.k:
        note += f" Only {rule.k} of the clusters reached {settings.min_size} point(s); the rest joined them."
    centres = cluster_means(points, labels, rule.k)
    return Solution(labels, rule.k, found.choice.source, note, centres, rule, found.details, found.choice.swept)
