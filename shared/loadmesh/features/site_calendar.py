"""A site's days off and its seasons."""

import re
from datetime import date
from functools import lru_cache
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import AfterValidator

from loadmesh.arrays import Bools, Ints
from loadmesh.features.definition import WEEKEND, Weekday
from loadmesh.stored import Record

Hemisphere = Literal["north", "south"]
# Months from 0, in the north.
SEASONS = {"winter": (11, 0, 1), "spring": (2, 3, 4), "summer": (5, 6, 7), "autumn": (8, 9, 10)}


def dates(first_day: date, days: int) -> np.ndarray:
    return np.datetime64(first_day, "D") + np.arange(days)


def months(first_day: date, days: int) -> Ints:
    """Each day's month, from 0."""
    return dates(first_day, days).astype("M8[M]").astype(np.int64) % 12


def weekdays(first_day: date, days: int) -> Ints:
    return (first_day.weekday() + np.arange(days)) % 7


@lru_cache(maxsize=256)
def _public_holidays(region: str, year: int) -> tuple[date, ...]:
    import holidays

    country, _, part = region.partition("-")
    return tuple(holidays.country_holidays(country, subdiv=part or None, years=year))


def _known_region(text: str) -> str:
    """The region as the `holidays` package spells it. Raises ValueError."""
    import holidays

    country, _, part = re.sub("[_/ ]", "-", text.strip().upper()).partition("-")
    if country not in holidays.registry.EntityLoader.get_country_codes():
        raise ValueError(f"{text!r} is neither a file nor a region, such as FR, GB-ENG or US-CA")
    parts = {name.upper(): name for name in holidays.country_holidays(country).subdivisions}
    if part and part not in parts:
        raise ValueError(f"{country} has no part {part!r}. It has {', '.join(parts.values()) or 'none'}")
    return f"{country}-{parts[part]}" if part else country


# A region of the `holidays` package, or the dates themselves.
Holidays = Annotated[str, AfterValidator(_known_region)] | tuple[date, ...]


class Calendar(Record):
    weekend: tuple[Weekday, ...] = WEEKEND
    holidays: Holidays = ()
    hemisphere: Hemisphere = "north"

    @property
    def weekend_numbers(self) -> list[int]:
        return [get_args(Weekday).index(day) for day in self.weekend]

    def season(self, name: str) -> list[int]:
        """Its months here, from 0."""
        return [(month + 6 * (self.hemisphere == "south")) % 12 for month in SEASONS[name]]

    def is_holiday(self, first_day: date, days: int) -> Bools:
        every, listed = dates(first_day, days), self.holidays
        if isinstance(listed, str):
            years = range(first_day.year, every[-1].item().year + 1)
            listed = tuple(day for year in years for day in _public_holidays(listed, year))
        return np.isin(every, np.array(listed, "M8[D]"))

    def is_off(self, first_day: date, days: int) -> Bools:
        return np.isin(weekdays(first_day, days), self.weekend_numbers) | self.is_holiday(first_day, days)
