"""Expectation-maximisation for a mixture of Gaussians with full covariances."""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blas import one_blas_thread
from loadmesh.compute.blocks import aligned, round_up
from loadmesh.solvers.deg.memberships import over_chances
from loadmesh.solvers.deg.mixture import add_moments
from loadmesh.solvers.points import cluster_means
from loadmesh.solvers.rules import Mixture

RIDGE = 1e-6


class Estimate(NamedTuple):
    mixture: Mixture
    history: list[float]  # the mean log-likelihood before each step
    converged: bool


def ridge_for(points: Floats) -> Floats:
    """What is added to the covariances' diagonal: a small share of each column's own variance."""
    offsets = np.subtract(points, points[0], dtype=np.float64)
    variances = np.einsum("ij,ij->j", offsets, offsets) / len(points) - (np.einsum("ij->j", offsets) / len(points)) ** 2
    return RIDGE * np.where(variances > 0, variances, variances.max() or 1.0)


def mixture_of(weights: Floats, means: Floats, covariances: Floats) -> Mixture:
    """Only the lower triangles of `covariances` are read."""
    with one_blas_thread():
        whiteners = np.ascontiguousarray(np.tril(_invert_lower(np.linalg.cholesky(covariances))))
    return Mixture.model_construct(weights=weights / weights.sum(), means=means, whiteners=whiteners)


def _invert_lower(factors: Floats) -> Floats:
    """By halves, which is several times quicker than a general inverse."""
    half = factors.shape[1] // 2
    if half <= 8:
        return np.linalg.inv(factors)
    top, bottom = _invert_lower(factors[:, :half, :half]), _invert_lower(factors[:, half:, half:])
    inverse = np.zeros_like(factors)
    inverse[:, :half, :half], inverse[:, half:, half:] = top, bottom
    inverse[:, half:, :half] = -bottom @ factors[:, half:, :half] @ top
    return inverse


def start_from(points: Floats, labels: Ints, ridge: Floats) -> Mixture:
    """The clusters' moments, without the noise (−1). Small clusters borrow spread from the others."""
    points, labels = points[labels >= 0], np.unique(labels[labels >= 0], return_inverse=True)[1]
    sizes, d = np.bincount(labels).astype(float), points.shape[1]
    means = cluster_means(points, labels, len(sizes))
    offsets = points - means[labels]
    with one_blas_thread():
        scatter = np.array([(own := offsets[labels == j]).T @ own for j in range(len(sizes))])
    borrowed = d * np.diag(np.square(offsets).mean(axis=0))
    return mixture_of(sizes, means, (scatter + borrowed) / (sizes + d)[:, None, None] + np.diag(ridge))


def _step(points: Floats, mixture: Mixture, ridge: Floats) -> tuple[Mixture, float]:
    k, d = mixture.means.shape

    def moments_of(some: Floats, chances: Floats, likelihood: float) -> tuple[Floats, float]:
        moments, four = (
            aligned(k, d + 2, round_up(d), dtype=np.float64),
            aligned(5, round_up(d), dtype=np.float64),
        )
        add_moments(some, mixture.means, chances, moments, np.empty(len(some), np.uint32), four)
        return moments, likelihood

    parts, likelihoods = zip(*over_chances(points, mixture, moments_of), strict=True)
    moments = parts[0]
    for part in parts[1:]:
        moments += part
    weights = moments[:, d + 1, 0] + 1e-14
    shifts = moments[:, d, :d] / weights[:, None]
    covariances = moments[:, :d, :d] / weights[:, None, None] - shifts[:, :, None] * shifts[:, None] + np.diag(ridge)
    return mixture_of(weights, mixture.means + shifts, covariances), sum(likelihoods) / len(points)


def em(points: Floats, mixture: Mixture, ridge: Floats, tol: float, max_iter: int) -> Estimate:
    """Step until the mean log-likelihood changes by less than `tol`."""
    history = [-np.inf]
    for _ in range(max_iter):
        mixture, likelihood = _step(points, mixture, ridge)
        history.append(likelihood)
        if abs(history[-1] - history[-2]) < tol:
            return Estimate(mixture, history[1:], True)
    return Estimate(mixture, history[1:], False)
