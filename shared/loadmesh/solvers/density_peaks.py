"""Density peaks (Rodriguez and Laio, 2014)."""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.assignment import nearest


class Peaks(NamedTuple):
    count: int | None
    labels: Ints
    centres: Floats
    density: Floats
    distance: Floats


def find_peaks(points: Floats, rng: np.random.Generator) -> Peaks:
    sample = points[rng.permutation(len(points))[:1500]]
    norms = (sample**2).sum(1)
    squares = (norms[:, None] + norms - 2 * sample @ sample.T).clip(0)
    density = np.exp(-squares / max(np.quantile(squares, 0.02 + 1 / len(sample)), 1e-300)).sum(1)
    distance = np.sqrt(np.where(density > density[:, None], squares, squares.max()).min(1))
    order = np.argsort(-density * distance)[: int(len(sample) ** 0.5) + 2]
    gamma = (density * distance)[order] + 1e-300
    ratios = gamma[1:-1] / gamma[2:]
    count = int(ratios.argmax()) + 2 if ratios.max() > 2 else None
    centres = sample[order[: count or 1]]
    return Peaks(count, nearest(points, centres), centres, density, distance)
