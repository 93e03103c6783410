"""Features for one site's load, on a basis of its own."""

from datetime import date
from typing import Protocol

import numpy as np

from loadmesh.arrays import Floats, MeterRows
from loadmesh.errors import InputError, option
from loadmesh.features.basis import Basis, Moments, fit_basis
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profiles import Profiles
from loadmesh.features.site_calendar import Calendar
from loadmesh.features.vectors import plain_columns, vectors
from loadmesh.limits import MAX_RAW_VALUES


class HourlyLoad(Protocol):
    """What features need of `loadmesh.readings.load.Load`."""

    @property
    def hourly(self) -> MeterRows: ...
    @property
    def intervals(self) -> MeterRows | None: ...
    @property
    def first_day(self) -> date: ...


def load_vectors(load: HourlyLoad, profiles: Profiles, settings: FeatureSettings, calendar: Calendar) -> Floats:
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
    cells = 24 * calendar.is_off(load.first_day, days)[:, None] + np.arange(slots) * 24 // slots
    raw = intervals[:].reshape(customers, -1) / profiles.level[:, None]
    return vectors(profiles, settings, np.where(np.isnan(raw), profiles.week[:, cells.ravel()], raw))


def own_basis(customer_vectors: Floats, settings: FeatureSettings) -> Basis:
    if settings.seasonal and (unknown := np.isnan(swing := customer_vectors[:, -1])).any():
        mean = np.nansum(swing) / max((~unknown).sum(), 1)
        customer_vectors = np.column_stack([customer_vectors[:, :-1], np.where(unknown, mean, swing)])
    moments = Moments.of(customer_vectors, len(plain_columns(settings)))
    return fit_basis(moments, settings.components, settings.shape_weight, settings.extras.values())
