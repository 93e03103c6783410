"""Features for one site's load, on a basis of its own."""

from collections.abc import Sequence
from datetime import date
from typing import Protocol

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.errors import InputError, option
from loadmesh.features.basis import Basis, Moments, fit_basis
from loadmesh.features.definition import FeatureSettings, Weekday
from loadmesh.features.profiles import Profiles, day_types
from loadmesh.features.vectors import INDICES, vectors
from loadmesh.limits import MAX_RAW_VALUES


class HourlyLoad(Protocol):
    """What features need of `loadmesh.readings.load.Load`."""

    @property
    def hourly(self) -> Floats: ...
    @property
    def intervals(self) -> Floats | None: ...
    @property
    def first_day(self) -> date: ...


def load_vectors(load: HourlyLoad, profiles: Profiles, settings: FeatureSettings, weekend: Sequence[Weekday]) -> Floats:
    """Like `vectors`, for any profile including `raw`, whose gaps take the customer's usual load at that hour."""
    if settings.profile != "raw":
        return vectors(profiles, settings)
    intervals = load.hourly if load.intervals is None else load.intervals
    customers, days, slots = intervals.shape
    if days * slots > MAX_RAW_VALUES:
        raise InputError(
            f"The raw profile would have {days * slots:,} values and the limit is {MAX_RAW_VALUES:,}. "
            f"Choose a shorter period with {option('start')} and {option('end')}, or use {option('profile', 'week')}."
        )
    cells = 24 * day_types(load.first_day, days, weekend)[:, None] + np.arange(slots) * 24 // slots
    raw = intervals.reshape(customers, -1) / profiles.level[:, None]
    return vectors(profiles, settings, np.where(np.isnan(raw), profiles.week[:, cells.ravel()], raw))


def own_basis(customer_vectors: Floats, settings: FeatureSettings) -> Basis:
    return fit_basis(Moments.of(customer_vectors, INDICES), settings.components, settings.shape_weight)
