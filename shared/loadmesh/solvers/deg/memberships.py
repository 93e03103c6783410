"""Each point's chance of belonging to each Gaussian of a mixture."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.compute.blocks import aligned, round_up
from loadmesh.compute.simd import LANES
from loadmesh.compute.threads import over_chunks
from loadmesh.solvers.deg.mixture import expect


class Gaussians(Protocol):
    @property
    def weights(self) -> Floats: ...
    @property
    def means(self) -> Floats: ...
    @property
    def whiteners(self) -> Floats: ...


def over_chances(points: Floats, mixture: Gaussians, use: Callable[[Floats, Floats, float], Any]) -> list[Any]:
    """`use(points, chances, log-likelihood)` for each chunk of the points."""
    k, d = mixture.means.shape
    whiteners = np.zeros((k, round_up(d, 4), d))
    whiteners[:, :d] = mixture.whiteners
    log_scales = np.log(np.einsum("kii->ki", mixture.whiteners)).sum(axis=1) - d / 2 * np.log(2 * np.pi)
    priors = np.log(mixture.weights / mixture.weights.sum()) + log_scales

    def chunk(first: int, stop: int) -> Any:
        some = np.ascontiguousarray(points[first:stop], np.float64)
        chances = aligned(k, round_up(len(some)), dtype=np.float64)
        scratch = aligned(2, d, LANES, dtype=np.float64)
        return use(some, chances, expect(some, mixture.means, whiteners, priors, chances, scratch))

    # Few chunks where the moments are large, as each chunk returns its own.
    size = max(2560, len(points) * k * d * d // 20_000_000)
    return over_chunks(chunk, len(points), min(size, 65_536))


def over_memberships(points: Floats, mixture: Gaussians, reduce: Callable[[Floats], Any]) -> Any:
    """`reduce` of the memberships (n, k), taken a chunk of rows at a time."""
    return np.concatenate(over_chances(points, mixture, lambda some, chances, _: reduce(chances.T[: len(some)])))


def log_likelihood(points: Floats, mixture: Gaussians) -> float:
    """The mean over the points."""
    return sum(over_chances(points, mixture, lambda some, chances, likelihood: likelihood)) / len(points)
