"""A site's own clusters, by its own solver and K. They show what the shared segments miss there, and stay there."""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.extraction import own_basis
from loadmesh.limits import MAX_K
from loadmesh.model.fit_settings import FitSettings
from loadmesh.solvers.peaks.counting import find_peaks
from loadmesh.solvers.points import count_distinct
from loadmesh.solvers.registry import solve


class LocalSegments(NamedTuple):
    labels: Ints  # numbered by size
    peaks: int | None  # the count of density peaks, if they are clear


def local_segments(
    vectors: Floats, settings: FitSettings, solver: str | None = None, k: int | None = None
) -> LocalSegments:
    points, rng = own_basis(vectors, settings.features).project(vectors), np.random.default_rng(settings.seed)
    solver, needed = solver or settings.solver, max(k or 0, 3)
    solution = solve(solver, points, k, rng) if count_distinct(points, needed) >= needed else None
    if solution and solver == "kmeans" and k is None:  # it has just counted the peaks, to choose its own K
        peaks = solution.k if solution.k_source == "density_peaks" else None
    else:
        peaks = find_peaks(points, rng).count
    labels = solution.labels if solution else np.zeros(len(points), np.int64)
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return LocalSegments(ranks[labels], peaks if peaks and peaks <= MAX_K else None)
