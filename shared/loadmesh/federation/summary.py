"""A small anonymous picture of all customers, on which K and the starts are searched without traffic."""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.consensus.totals import Quantity, Totals
from loadmesh.federation.cohorts import Points, sum_by
from loadmesh.federation.contribution import LocalClusters
from loadmesh.limits import MAX_K
from loadmesh.solvers.kmeans.assignment import nearest

_SLOTS = 96
_SLOTS_FOR_EACH_SEGMENT = 8
_WIDENING = 1.5
_JITTER = 0.3


class Summary(NamedTuple):
    points: Points
    votes: dict[int, int]  # 0 is an abstention


def public_points(covariance: Floats, k: int | None, rng: np.random.Generator) -> Floats:
    """Drawn from the pooled Gaussian, so that they owe nothing to any one site."""
    root = np.linalg.cholesky(_WIDENING * covariance + 1e-3 * np.eye(len(covariance)) * (1 + covariance.max()))
    return rng.standard_normal((max(_SLOTS, _SLOTS_FOR_EACH_SEGMENT * (k or 0)), len(covariance))) @ root.T


async def summarise(
    points: Points, local: LocalClusters, slots: Floats, rng: np.random.Generator, totals: Totals
) -> Summary:
    """Each local group goes into the nearest slot; the cohorts then go once more into slots laid over those.

    After the first sum a few slots hold most customers, which is too coarse to tell one K from the next.
    """
    groups = int(local.groups.max()) + 1
    group_sums = sum_by(local.groups, points.means * points.weights[:, None], groups)
    slot = nearest(group_sums / sum_by(local.groups, points.weights, groups)[:, None], slots)[local.groups]
    vote = Quantity(np.arange(MAX_K + 1) == (local.vote or 0))
    *coarse, votes = await totals.sum("summary and votes", *_slot_sums(points, slot, len(slots)), vote)
    slot = nearest(points.means, _subdivided(_occupied(points.bound, *coarse), len(slots), rng))
    fine = await totals.sum("finer summary", *_slot_sums(points, slot, len(slots)))
    return Summary(_occupied(points.bound, *fine), {k: int(n) for k, n in enumerate(votes) if n})


def _slot_sums(points: Points, slot: Ints, slots: int) -> list[Quantity]:
    return [
        Quantity(sum_by(slot, points.weights, slots)),
        Quantity(sum_by(slot, points.means * points.weights[:, None], slots), points.bound),
        Quantity(sum_by(slot, points.squares, slots), points.squares_bound),
    ]


def _occupied(bound: float, counts: Floats, sums: Floats, squares: Floats) -> Points:
    used = counts > 0
    means = sums[used] / counts[used, None]
    scatter = (squares[used] - counts[used] * (means * means).sum(axis=1)).clip(min=0)
    return Points(means, counts[used], scatter, bound)


def _subdivided(coarse: Points, slots: int, rng: np.random.Generator) -> Floats:
    """Every occupied slot stays, and the free ones go near those with the most scatter."""
    shares = np.ones(len(coarse.means), np.int64)
    for _ in range(slots - len(shares)):
        shares[np.argmax(coarse.scatter / shares)] += 1
    parent = np.repeat(np.arange(len(shares)), shares)
    spread = np.sqrt(coarse.scatter / coarse.weights / coarse.means.shape[1]) * (shares > 1)
    return coarse.means[parent] + _JITTER * spread[parent, None] * rng.standard_normal((slots, coarse.means.shape[1]))
