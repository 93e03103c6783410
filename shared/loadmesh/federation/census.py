"""Counts of customers. This is the one view of individuals that a run gets, and it gives whole numbers only."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.profiles import PeriodProfiles, Profiles
from loadmesh.solvers.kmeans.assignment import nearest

MARGIN_BINS = 10
# The features have a total variance of about 1, so distances beyond these are rare.
DISTANCE_EDGES = np.linspace(0, 4, 129)


class Closeness(NamedTuple):
    distance: Floats
    margin: Floats  # how much further the runner-up is

    def margin_counts(self) -> Ints:
        """Customers by 1 - nearest / second nearest distance, in tenths."""
        share = self.margin / np.maximum(self.distance + self.margin, 1e-12)
        return np.histogram(share.clip(0, 1), MARGIN_BINS, (0, 1))[0]


def closeness(features: Floats, centres: Floats, labels: Ints) -> Closeness:
    squares = features @ (-2 * centres.T) + np.einsum("ij,ij->i", centres, centres)
    squares += np.einsum("ij,ij->i", features, features)[:, None]
    rows = np.arange(len(features))
    distance = np.sqrt(squares[rows, labels].clip(min=0))
    if len(centres) == 1:
        return Closeness(distance, np.zeros(len(features)))
    squares[rows, labels] = np.inf
    return Closeness(distance, np.sqrt(squares.min(axis=1).clip(min=0)) - distance)


class Census:
    def __init__(self, profiles: PeriodProfiles, to_features: Callable[[Profiles], Floats]) -> None:
        self.customers = len(profiles.whole)
        self._profiles = profiles
        self._to_features = to_features
        self._features = to_features(profiles.whole)

    def sizes(self, centres: Floats) -> Ints:
        return np.bincount(nearest(self._features, centres), minlength=len(centres))

    def distances(self, centres: Floats) -> Ints:
        near = closeness(self._features, centres, nearest(self._features, centres))
        return np.histogram(near.distance.clip(max=DISTANCE_EDGES[-1]), DISTANCE_EDGES)[0]

    def margins(self, centres: Floats) -> Ints:
        near = closeness(self._features, centres, nearest(self._features, centres))
        return near.margin_counts()

    def repeats(self, k: int, label: Callable[[Floats], Ints]) -> Ints:
        """(k, k): customers by their segment in the first half of the period, and in the second."""
        halves = self._profiles.first_half, self._profiles.second_half
        both = halves[0].usable & halves[1].usable
        if not both.any():
            return np.zeros((k, k), np.int64)
        first, second = (label(self._to_features(half[both])).astype(np.int64) for half in halves)
        return np.bincount(first * k + second, minlength=k * k).reshape(k, k)
