"""A customer's load, reduced to what every feature setting can be computed from."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.compute.threads import over_chunks
from loadmesh.features.profile_sums import accumulate, add_seasons
from loadmesh.features.seasons import season_columns, season_of_days, swings
from loadmesh.features.site_calendar import Calendar

COLUMNS = 58
LEVEL = 48
# The columns that tell when a profile is from, and not what it is.
FIRST, LAST, DAYS = 51, 52, 53
SEASONS = slice(54, 58)
# No hour counts for more than this many times the customer's mean.
CURVE_BOUND = 12.0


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
    """The halves of each customer's days show how well segments repeat."""

    whole: Profiles
    first_half: Profiles
    second_half: Profiles


def mean_day(week: Floats) -> Floats:
    """Five working days to two weekend days, whatever days the data happens to cover."""
    return (5 * week[..., :24] + 2 * week[..., 24:]) / 7


def make_profiles(
    hourly: Floats, first_day: date, calendar: Calendar | None = None, latest: int | None = None
) -> PeriodProfiles:
    """Reduce (customers, days, 24) kW with NaN gaps, or only each one's `latest` days. Takes 696 bytes a customer."""
    hourly = np.ascontiguousarray(hourly, dtype=np.float32)
    customers, days, _ = hourly.shape
    calendar = calendar or Calendar()
    types, seasons = calendar.is_off(first_day, days).astype(np.int64), season_of_days(calendar, first_day, days)
    values = np.empty((3, customers, COLUMNS), np.float32)

    def reduce(start: int, stop: int) -> None:
        sums, spans = np.zeros((stop - start, 2, 5, 48)), np.empty((stop - start, 2))
        accumulate(hourly[start:stop], types, latest or days, sums, spans)
        for part, moments in enumerate((sums[:, 0] + sums[:, 1], sums[:, 0], sums[:, 1])):
            values[part, start:stop, : SEASONS.start] = _from_sums(moments, spans + first_day.toordinal())
        add_seasons(hourly[start:stop], seasons, spans, by_season := np.zeros((stop - start, 2, 2)))
        # Half of a year has too few seasons for a swing of its own.
        hours = sums[:, :, 0].sum(axis=(1, 2)).clip(min=1)
        values[:, start:stop, SEASONS] = season_columns(by_season, hours, values[0, start:stop, LEVEL].clip(min=1e-20))

    over_chunks(reduce, customers, 512)
    return PeriodProfiles(*map(Profiles, values))


def _from_sums(sums: Floats, spans: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        cells = sums[:, 1:3] / sums[:, :1]
        # An hour that was never seen on one type of day is taken from the other.
        cells = np.where(np.isnan(cells), np.roll(cells, 24, axis=2), cells)
        level = mean_day(cells[:, 1]).mean(axis=1)
        totals = sums.sum(axis=2)
        mean, absolute, square, cube = (totals[:, 1:] / totals[:, :1]).T
        variance = square - mean**2
        varies = variance > 1e-9 * square
        skewness = np.where(varies, (cube - 3 * mean * variance - mean**3) / variance**1.5, 0)
        dispersion = np.where(varies, np.sqrt(variance) / absolute, 0)
        week = (cells[:, 0] / level[:, None]).clip(-CURVE_BOUND, CURVE_BOUND)
        return np.column_stack([week, level, skewness, dispersion, spans, totals[:, 0] / 24])
