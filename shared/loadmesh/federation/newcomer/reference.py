"""The members as a newcomer sees them: points drawn from what their model publishes, which costs them nothing."""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.tca import FourierMap, Scatter
from loadmesh.model.record import Model

_DRAWN = 8000


class Reference(NamedTuple):
    kernel: FourierMap
    segment_means: Floats  # of ψ
    scatter: Scatter

    @classmethod
    def of(cls, model: Model) -> "Reference":
        # A basis scales the total variance to 1, so this is γ = 1 / (2 · total variance).
        kernel = FourierMap.draw(model.basis.width, 0.5, np.random.default_rng(model.settings.seed))
        points, _, weights = likely_customers(model)
        means = kernel(points).reshape(model.k, -1, kernel.width).mean(axis=1)
        return cls(kernel, means, kernel.scatter(points, weights))


def likely_customers(model: Model) -> tuple[Floats, Ints, Floats]:
    """Points with each segment's centre and covariance, their segments, and how many customers each stands for."""
    steps = np.random.default_rng(0).standard_normal((_DRAWN // model.k // 2, model.basis.width))
    steps = np.concatenate([steps, -steps])
    roots = np.linalg.cholesky(model.covariances + 1e-5 * np.eye(model.basis.width))
    points = model.centres[:, None] + steps @ roots.transpose(0, 2, 1)
    labels = np.repeat(np.arange(model.k), len(steps))
    sizes = np.array([segment.customers for segment in model.segments])
    return np.concatenate(points), labels, sizes[labels] / len(steps)
