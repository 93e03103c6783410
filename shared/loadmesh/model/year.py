"""Class profiles as they are published: each segment's load in any hour of any year, over its customers' own mean."""

from datetime import date
from functools import cache
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from loadmesh.arrays import Floats, Ints, MeterRows
from loadmesh.features.site_calendar import Calendar, Hemisphere, dates, months
from loadmesh.stored import Array, Record

DAILY_WAVES = 7


@cache
def harmonics(count: int) -> Floats:
    """Orthonormal columns over `count` steps of a cycle. Column j has (j + 1) // 2 periods."""
    order = np.arange(count)
    angles = np.outer(order, (order + 1) // 2) * 2 * np.pi / count
    columns = np.where((order % 2 == 1) | (order == 0), np.cos(angles), np.sin(angles))
    return columns / np.linalg.norm(columns, axis=0)


def northern_months(calendar: Calendar, first_day: date, days: int) -> Ints:
    """For each day, the month from 0 that has its season in the north."""
    return (months(first_day, days) + 6 * (calendar.hemisphere == "south")) % 12


class Year(NamedTuple):
    """What a site makes its part of them from: hourly load as in `Load`, and its calendar."""

    hourly: MeterRows
    first_day: date
    calendar: Calendar


class ClassProfiles(Record):
    """A month by month table, which holds in any year, and what the weather added on the days that it was made from."""

    table: Array = Field(description="By segment, northern month, working day or day off, and hour")
    months: list[Annotated[int, Field(ge=1, le=12)]] = Field(description="The northern months that it speaks for")
    first_day: date
    last_day: date
    daily: dict[Hemisphere, Array] = Field(
        {}, description="For each day from `first_day`, the sizes of a few harmonics"
    )

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if self.table.shape[1:] != (12, 2, 24) or any(each.shape[1:] != (DAILY_WAVES,) for each in self.daily.values()):
            raise ValueError("the class profiles' arrays do not have their shapes")
        return self

    def hourly(self, calendar: Calendar, first_day: date, days: int) -> Floats:
        """(segments, days, 24) on the local clock, whether or not it speaks for those months."""
        every = dates(first_day, days)
        month = every.astype("M8[M]")
        begins, ends = month.astype("M8[D]"), (month + 1).astype("M8[D]")
        place = northern_months(calendar, first_day, days) + ((every - begins) / (ends - begins) + 1 / 60) - 0.5
        # Straight lines between the middles of the months, through points that keep each month's mean.
        neighbours = np.roll(np.eye(12), 1, axis=0) + np.roll(np.eye(12), -1, axis=0)
        nearness = (1 - np.abs((place[:, None] - np.arange(12) + 6) % 12 - 6)).clip(min=0)
        weights = nearness @ np.linalg.inv(0.75 * np.eye(12) + 0.125 * neighbours)
        both = np.einsum("dm,kmth->kdth", weights, self.table, optimize=True)
        load = both[:, np.arange(days), calendar.is_off(first_day, days).astype(np.int64)]
        if (daily := self.daily.get(calendar.hemisphere)) is not None:
            since = (first_day - self.first_day).days + np.arange(days)
            known = (since >= 0) & (since < len(daily))
            load[:, known] += daily[since[known]] @ harmonics(24)[:, :DAILY_WAVES].T
        return np.where((self.table >= 0).all(axis=(1, 2, 3)).reshape(-1, 1, 1), load.clip(min=0), load)
