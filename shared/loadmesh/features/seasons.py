"""The seasonal swing: the logarithm of a customer's winter imports over its summer's, each as a mean kW.

A profile keeps four figures for it: for each season the hours read and the kWh imported, over all absolute kWh. So the
mean of several profiles, weighted by their energy, has the swing of their readings together, even of single months.
"""

from collections.abc import Collection, Iterable
from datetime import date

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.site_calendar import Calendar, months

MONTHS_OF_A_YEAR = 10
SWING_BOUND = 1.3
# Each season must have this share of the hours that were read: a fortnight in a year.
_LEAST_SHARE = 0.04
# Of the customer's mean load. It keeps a home that is empty for one season from dividing by nothing.
_STANDBY = 0.05


def is_year(sites: Iterable[Collection[int]]) -> bool:
    """Whether most of the sites have ten of the calendar's months. Months are counted from a January."""
    have = [len({month % 12 for month in own}) >= MONTHS_OF_A_YEAR for own in sites]
    return 2 * sum(have) > len(have)


def season_of_days(calendar: Calendar, first_day: date, days: int) -> Ints:
    """0 for winter, 1 for summer and −1 for neither."""
    month = months(first_day, days)
    return np.select([np.isin(month, calendar.season(name)) for name in ("winter", "summer")], [0, 1], -1)


def swings(columns: Floats, level: Floats) -> Floats:
    """NaN for a customer that lacks a season."""
    times, energies = columns[:, ::2], columns[:, 1::2]
    known = (times * level[:, None] >= _LEAST_SHARE).all(axis=1, keepdims=True)
    winter, summer = (energies / np.where(known, times, np.nan) + _STANDBY * level[:, None]).T
    return np.log(winter / summer).clip(-SWING_BOUND, SWING_BOUND)


def columns_of(swing: Floats, level: Floats) -> Floats:
    """Columns that have these swings."""
    winter, summer = (np.exp(sign * swing / 2) - _STANDBY for sign in (1, -1))
    return np.column_stack([1 / level, winter, 1 / level, summer]) / 4
