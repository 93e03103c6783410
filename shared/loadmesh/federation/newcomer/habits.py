"""Habits that a whole city may share, and its customers' profiles without them.

A habit is taken off the load itself, before the features' square root bends it. It has few parameters, and so can be
told from another mix of segments where a free shift of the features cannot.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.features.profile_columns import CURVE_BOUND, LEVEL
from loadmesh.features.profiles import Profiles

_WEIGHTS = np.repeat([5 / 7, 2 / 7], 24) / 24
_HOURS = np.arange(24) + 0.5
_ALL_DAY = (-0.15, -0.07, 0.05, 0.1, 0.16, 0.22, 0.29, 0.36, 0.43, 0.5, 0.58, 0.66)
_ADDED = (-0.45, -0.25, -0.12, 0.12, 0.25, 0.45, 0.7, 1.0, 1.4)
_FACTORS = (0.7, 1.3, 1.7, 2.3)
# In χ². Giving load back draws customers together, which also suits a model that noise has made too narrow.
_LESS = 6
# So many hours of an edge count as one unit of a parameter, which moves the features about as much as the others do.
_HOURS_IN_A_UNIT = 6


class Habit(NamedTuple):
    """Loads are shares of the customer's mean. `added` and `log_factor` hold from `start` to `stop`."""

    all_day: float = 0
    added: float = 0
    log_factor: float = 0
    start: float = 0
    stop: float = 0
    softness: float = 0  # the log of how many hours each edge takes
    later: int = 0  # hours

    @property
    def window(self) -> Floats:
        start, stop = _HOURS_IN_A_UNIT * self.start, _HOURS_IN_A_UNIT * self.stop
        inside = (stop - start) / 2 - np.abs((_HOURS - (start + stop) / 2 + 12) % 24 - 12)
        return np.asarray((0.5 + inside / np.exp(np.clip(2 * self.softness, 0, 2.5))).clip(0, 1))

    def __str__(self) -> str:
        hours = "from {} to {} h".format(*(round(_HOURS_IN_A_UNIT * end) % 24 for end in (self.start, self.stop)))
        parts = [f"days that run an hour {'later' if self.later > 0 else 'earlier'}"] * bool(self.later)
        for size, when in ((self.added + self.log_factor, hours), (self.all_day, "all day")):
            parts += [f"{'more' if size > 0 else 'less'} load {when}"] * bool(abs(size) > 0.03)
        return " and ".join(parts)

    @property
    def opposite(self) -> "Habit":
        """Undoing it gives customers this habit, which must add load or multiply it, and not both."""
        rest = 1 - self.all_day - self.added * float(self.window.mean())
        return self._replace(
            all_day=-self.all_day / rest, added=-self.added / rest, log_factor=-self.log_factor, later=-self.later
        )

    def undone(self, profiles: Profiles) -> Profiles:
        values = profiles.values.astype(np.float64)
        seen, window = values[:, :48], np.tile(self.window, 2)
        own = seen - self.all_day - self.added * window
        week = own * np.exp(-np.clip(self.log_factor, -3, 3) * window)
        # The readings of one hour are taken to vary in proportion to the customer's own load in it.
        variance, third, squares, cross, cubes = _moments(seen, own)
        within = (profiles.dispersion**2 - variance) / squares
        lopsided = (profiles.skewness * profiles.dispersion**3 - third - within * cross) / cubes
        variance, third, squares, cross, cubes = _moments(week, week)
        spread = np.sqrt((variance + within * squares).clip(min=1e-6))
        level = (np.abs(week) @ _WEIGHTS).clip(min=1e-3)
        values[:, :48] = (week / level[:, None]).clip(-CURVE_BOUND, CURVE_BOUND)
        values[:, LEVEL + 1] = (third + within * cross + lopsided * cubes) / spread**3
        values[:, LEVEL + 2] = spread / level
        return Profiles(values).rotated(-self.later)


def likely_habits() -> Iterator[tuple[Habit, float]]:
    """A grid to set out from, each with what its choice costs in χ²: twice the log of how many there are like it."""
    yield from ((Habit(later=hours), 6) for hours in (-1, 1))
    yield from ((Habit(all_day=load), 8 + _LESS * (load < 0)) for load in _ALL_DAY)
    for start in range(24):
        hours = 7 if start % 2 else 4
        window = Habit(start=start / _HOURS_IN_A_UNIT, stop=(start + hours) / _HOURS_IN_A_UNIT)
        for load in _ADDED:
            yield window._replace(added=load / (1 + load * hours / 24)), 12 + _LESS * (load < 0)
        yield from ((window._replace(log_factor=float(np.log(factor))), 12) for factor in _FACTORS)


def _moments(week: Floats, own: Floats) -> tuple[Floats, ...]:
    off, squares = week - (week @ _WEIGHTS)[:, None], own * own + 1e-9
    terms = off * off, off * off * off, squares, 3 * off * squares, squares * (np.abs(own) + 1e-9)
    return tuple(term @ _WEIGHTS for term in terms)
