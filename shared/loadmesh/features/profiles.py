"""A customer's load, reduced to what every feature setting can be computed from."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints, MeterRows, in_parts
from loadmesh.compute.threads import in_parallel
from loadmesh.features.profile_columns import COLUMNS, DAYS, FIRST, LAST, LEVEL, SEASONS
from loadmesh.features.profile_sums import SUMS, fill_profiles
from loadmesh.features.seasons import season_of_days, swings
from loadmesh.features.site_calendar import Calendar

_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Profiles:
    """One row of `values` for each customer. A row is NaN if an hour of the clock or all load is missing."""

    values: Floats

    @property
    def week(self) -> Floats:
        """Mean net load over mean absolute load: 24 hours of a working day, then 24 of a weekend day."""
        return self.values[:, :48]

    @property
    def level(self) -> Floats:
        """Mean absolute load in kW."""
        return self.values[:, LEVEL]

    @property
    def skewness(self) -> Floats:
        return self.values[:, 49]

    @property
    def dispersion(self) -> Floats:
        """The hourly readings' standard deviation over their mean absolute value."""
        return self.values[:, 50]

    @property
    def swing(self) -> Floats:
        """NaN without both a winter and a summer."""
        return swings(self.values[:, SEASONS].astype(np.float64), self.level)

    @property
    def span(self) -> Ints:
        """The ordinals of each customer's first and last day with a reading."""
        return self.values[:, FIRST : LAST + 1].astype(np.int64)

    @property
    def days(self) -> Floats:
        """How many days' worth of readings it rests on."""
        return self.values[:, DAYS]

    @property
    def usable(self) -> Bools:
        return np.isfinite(self.values.sum(axis=1))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Profiles":
        return Profiles(self.values[rows])

    def rotated(self, hours: int) -> "Profiles":
        """The same customers on a clock that reads `hours` later."""
        columns = np.arange(COLUMNS)
        columns[:48] = np.roll(columns[:48].reshape(2, 24), hours, axis=1).ravel()
        return Profiles(self.values[:, columns])


class PeriodProfiles(NamedTuple):
    """The halves of each customer's days show how well segments repeat, and its `latest` four weeks what is new."""

    whole: Profiles
    first_half: Profiles
    second_half: Profiles
    latest: Profiles


def mean_day(week: Floats) -> Floats:
    """Five working days to two weekend days, whatever days the data happens to cover."""
    return (5 * week[..., :24] + 2 * week[..., 24:]) / 7


def make_profiles(hourly: MeterRows, first_day: date, calendar: Calendar | None = None) -> PeriodProfiles:
    """Reduce (customers, days, 24) kW with NaN gaps. Takes 928 bytes a customer."""
    customers, days, _ = hourly.shape
    calendar = calendar or Calendar()
    kinds = np.array([calendar.is_off(first_day, days), season_of_days(calendar, first_day, days)], np.int64)
    values = np.empty((len(PeriodProfiles._fields), customers, COLUMNS), np.float32)

    def reduce(rows: slice) -> None:
        own = np.ascontiguousarray(hourly[rows], np.float32)
        fill_profiles(own, kinds, first_day.toordinal(), np.empty((4, SUMS)), values, rows.start)

    in_parallel(reduce, in_parts(hourly, _CELLS_AT_ONCE))
    return PeriodProfiles(*map(Profiles, values))
