"""A site's customers as a run sees them: one row each, made from that customer's own readings and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.features.basis import Basis
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profiles import PeriodProfiles, Profiles
from loadmesh.features.vectors import vectors
from loadmesh.model.record import Model
from loadmesh.model.year import Year
from loadmesh.solvers.closeness import closeness

Carry = Callable[[Floats], Floats]


def shifting(shift: Floats, scale: float = 1) -> Carry:
    return lambda points: scale * points + shift


@dataclass(frozen=True)
class Customers:
    """Labels are −1 for a customer that has none."""

    profiles: PeriodProfiles
    settings: FeatureSettings
    carry: Carry | None = None  # of a transferred site. In a private run it is a shift that has been through the door
    prior: Ints | None = None  # steady labels, from before the latest readings
    baseline: Ints | None = None  # labels under the model in force, to count who moved

    year: Year | None = None  # for class profiles

    def __len__(self) -> int:
        return len(self.profiles.whole)

    @cached_property
    def vectors(self) -> Floats:
        return vectors(self.profiles.whole, self.settings)

    def points(self, basis: Basis, profiles: Profiles | None = None) -> Floats:
        points = basis.project(self.vectors if profiles is None else vectors(profiles, self.settings))
        return self.carry(points) if self.carry else points

    def matched(self, points: Floats, model: Model) -> Bools:
        """A segment must remain what its name says, so a transferred site's customers of another type stay out."""
        if not (self.carry and model.reach):
            return np.ones(len(points), bool)
        near = closeness(points, model.centres)
        return near.distance <= model.limits[near.labels]

    def halves(self, basis: Basis, k: int, label: Callable[[Floats], Ints]) -> Ints:
        """k × the segment in the first half of a customer's days + that in the second; −1 if either has too few."""
        halves = self.profiles.first_half, self.profiles.second_half
        pairs = np.full(len(self), -1)
        if (both := halves[0].usable & halves[1].usable).any():
            first, second = (label(self.points(basis, half[both])).astype(np.int64) for half in halves)
            pairs[both] = k * first + second
        return pairs
