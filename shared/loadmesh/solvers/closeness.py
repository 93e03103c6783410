"""How near each point is to its centre, and to the next."""

import math
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel

MARGIN_BINS = 10
# How far past the border a customer must be to change segment, where all customers have a variance of 1.
_HOLD = 0.1


class Closeness(NamedTuple):
    labels: Ints
    distance: Floats
    margin: Floats  # how much further the runner-up is

    @property
    def margin_bins(self) -> Ints:
        """1 − nearest / second nearest distance, in tenths."""
        share = self.margin / np.maximum(self.distance + self.margin, 1e-12)
        return (MARGIN_BINS * share).astype(np.int64).clip(0, MARGIN_BINS - 1)


def closeness(points: Floats, centres: Floats, labels: Ints | None = None) -> Closeness:
    """By default a point's centre is the nearest. Unlike `nearest`, no other point has any bearing on its rounding."""
    if points.shape[1] != centres.shape[1]:
        raise ValueError(f"the centres have {centres.shape[1]} features, not {points.shape[1]}")
    own = np.full(len(points), -1, np.int64) if labels is None else labels.astype(np.int64)
    near = Closeness(own, np.empty(len(points)), np.empty(len(points)))
    _measure(np.ascontiguousarray(points, np.float64), np.ascontiguousarray(centres, np.float64), *near)
    return near


def assigned(points: Floats, centres: Floats, prior: Ints | None, fresh: Ints | None = None) -> Closeness:
    """A point keeps its `prior` label (−1: none) until it is well past the border to its `fresh` one."""
    near = closeness(points, centres, fresh)
    if prior is None:
        return near
    before = closeness(points, centres, np.where(prior < 0, near.labels, prior))
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)[before.labels, near.labels]
    stays = np.abs(before.distance**2 - near.distance**2) < 2 * apart * np.minimum(_HOLD, apart / 4)
    return Closeness(*(np.where(stays, old, new) for old, new in zip(before, near, strict=True)))


_MATRIX = "Array(f8, 2, 'C', readonly=True)"


@kernel(f"void({_MATRIX}, {_MATRIX}, i8[::1], f8[::1], f8[::1])", fastmath={"reassoc", "contract"})
def _measure(points: Floats, centres: Floats, labels: Ints, distance: Floats, margin: Floats) -> None:
    for row in range(len(points)):
        given, own, other = labels[row], np.inf, np.inf
        labels[row] = max(given, 0)
        for j in range(len(centres)):
            square = 0.0
            for f in range(points.shape[1]):
                square += (points[row, f] - centres[j, f]) ** 2
            if j == given or (given < 0 and square < own):
                labels[row], own, square = j, square, own
            other = min(other, square)
        distance[row] = math.sqrt(own)
        margin[row] = math.sqrt(other) - distance[row] if len(centres) > 1 else 0.0
