"""The decision graph of density peaks: each point's density, and its distance from the nearest denser one."""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import PADDING, Cloud, aligned, in_blocks
from loadmesh.compute.simd import LANES
from loadmesh.compute.threads import over_chunks
from loadmesh.solvers.peaks import pairs

PAIRS_PER_JOB = 1_200_000


def squares_between(rows: Floats, blocks: Floats, count: int) -> Floats:
    """Squared distances (rows, count) to the first `count` points of `blocks`."""
    squares = aligned(len(rows), len(blocks) * LANES)
    pairs.squares_between(rows, blocks, squares)
    return squares[:, :count]


def pair_quantiles(points: Cloud, shares: tuple[float, ...]) -> Floats:
    """Quantiles of the squared distances between different points, from at most a million of the pairs."""
    n = len(points.rows)
    rows = np.ascontiguousarray(points.rows[:: n * n // 1_000_000 + 1])
    squares = np.sort(squares_between(rows, points.blocks, n), axis=None)
    squares = squares[np.searchsorted(squares, np.float32(1e-30)) :]
    return squares[(np.array(shares) * len(squares)).astype(int)] if len(squares) else np.ones(len(shares))


def density_at(places: Floats, points: Cloud, cutoff_squared: float) -> Floats:
    density = np.empty(len(places))
    over_chunks(
        lambda a, b: pairs.gaussian_density(places[a:b], points.blocks, 1 / cutoff_squared, density[a:b]),
        len(places),
        PAIRS_PER_JOB // len(points.rows) + 1,
    )
    return density


class DecisionGraph(NamedTuple):
    """In a cloud's units. The densest point is its own parent, at the greatest distance of all."""

    density: Floats  # counts the point itself as 1
    distance: Floats
    parents: Ints
    cutoff_squared: float

    def follow(self, peaks: Ints) -> Ints:
        """For each point, the place in `peaks`, which hold the densest, of the first on its way uphill."""
        ends = self.parents.copy()
        ends[peaks] = peaks
        for _ in range(len(ends).bit_length()):
            ends = ends[ends]
        places = np.zeros(len(ends), np.intp)
        places[peaks] = np.arange(len(peaks))
        return places[ends]

    def followers(self) -> Ints:
        """How many points pass through each one on their way uphill, itself included."""
        counts, parents = [1] * len(self.parents), self.parents.tolist()
        for point in np.argsort(-self.density, kind="stable")[:0:-1].tolist():
            counts[parents[point]] += counts[point]
        return np.array(counts)

    def ranked(self) -> tuple[Ints, Floats]:
        """The points by falling γ = density × distance, the densest first, and their γ."""
        gamma = (self.density - 1 + 1e-5) * self.distance
        order = np.lexsort((-gamma, self.parents != np.arange(len(gamma))))
        return order, gamma[order]


def decision_graph(points: Cloud, cutoff_squared: float) -> DecisionGraph:
    n = len(points.rows)
    density = density_at(points.rows, points, cutoff_squared)
    order = np.argsort(-density, kind="stable")
    rows = points.rows[order]
    blocks, lanes = in_blocks(rows, PADDING), np.arange(LANES, dtype=np.float32)
    earlier, squares = np.zeros(n, np.int64), np.zeros(n)
    over_chunks(
        lambda a, b: pairs.nearest_earlier(rows, blocks, lanes, earlier, squares, a, b),
        n,
        4 * PAIRS_PER_JOB // n + 1,
    )
    squares[0] = np.square(rows - rows[0]).sum(axis=1).max()
    parents, distance = np.empty(n, np.int64), np.empty(n)
    parents[order], distance[order] = order[earlier], np.sqrt(squares)
    return DecisionGraph(density, distance, parents, cutoff_squared)
