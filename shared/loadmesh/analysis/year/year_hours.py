"""A model's class profiles, laid over the hours of one calendar year."""

import calendar as names
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.errors import InputError, option
from loadmesh.features.site_calendar import months
from loadmesh.model.expected_year import expected_table
from loadmesh.model.record import Model
from loadmesh.model.year import ClassProfiles

ANNUAL_KWH = 1000
_DAYS_OF_A_MONTH = 7


class YearHours(NamedTuple):
    """`kwh` is (segments, hours), for a customer of 1,000 kWh a year. `times` are the columns that name the hours."""

    times: dict[str, np.ndarray]
    kwh: Floats
    notes: list[str]

    def columns(self, key: str = "segment", values: Any = None, kwh: Floats | None = None) -> dict[str, Any]:
        """One row for each of `values` and each hour. By default they are the segments."""
        kwh = self.kwh if kwh is None else kwh
        times = {name: np.tile(column, len(kwh)) for name, column in self.times.items()}
        keys = np.repeat(np.arange(len(kwh)) if values is None else np.array(values, object), kwh.shape[1])
        return {"timestamp": times.pop("timestamp"), key: keys, "kwh": kwh.ravel().round(6), **times}


def profiles_of(model: Model) -> tuple[ClassProfiles, list[int]]:
    """And the months here, from 0, that they speak for. A model of under a year has only its segments' week."""
    if model.points != "customers" or not model.period:
        cause = (
            "does not say which months it is from" if model.points == "customers" else "has no segments of customers"
        )
        raise InputError(f"The model {cause}. Make a new one from customers' readings, best from a year of them.")
    if found := model.class_profiles:
        return found, sorted((month - 1 + 6 * (model.hemisphere == "south")) % 12 for month in found.months)
    days = np.bincount(months(model.period.first, (model.period.last - model.period.first).days + 1))
    spoken = np.flatnonzero(days >= min(_DAYS_OF_A_MONTH, days.max())).tolist()
    period = {f"{end}_day": day for end, day in model.period}
    return ClassProfiles(table=expected_table(model.segments), months=[], **period), spoken


def year_hours(model: Model, year: int, timezone: str | None) -> YearHours:
    if year not in range(1980, 2100):
        raise InputError(f"{option('year', year)}: give a year from 1980 to 2099.")
    (profiles, spoken), calendar, first_day = profiles_of(model), model.calendar, date(year, 1, 1)
    times, days = _clock(year, timezone), 365 + names.isleap(year)
    local = times["timestamp"]
    hours = (local - np.datetime64(first_day)) // np.timedelta64(1, "h")
    load = profiles.hourly(calendar, first_day, days).reshape(model.k, -1)[:, hours]
    kept, notes = np.isin(local.astype("M8[M]").astype(np.int64) % 12, spoken), []
    if len(spoken) < 12:
        listed = ", ".join(names.month_name[month + 1] for month in spoken)
        notes.append(f"The model can speak only for {listed}, and the other months are left out.")
    if not model.class_profiles:
        notes.append("It knows one week and no seasons, so a year's energy is taken to be used at an even rate.")
    if not timezone:
        notes.append(f"Every day has 24 hours. For the changes of the clock, give {option('timezone')}.")
    if not calendar.is_holiday(first_day, days).any():
        notes.append(f"No day of {year} is a public holiday. To change that, give {option('holidays')}.")
    kwh = ANNUAL_KWH * load / annual(load)[:, None]
    return YearHours({name: column[kept] for name, column in times.items()}, kwh[:, kept], notes)


def annual(load: Floats) -> Floats:
    """Of each row: what an annual reading counts, which is the import, or the export if that is more."""
    rows = load.reshape(len(load), -1)
    return np.maximum(rows.clip(min=0).sum(axis=1), -rows.clip(max=0).sum(axis=1)).clip(min=1e-9)


def _clock(year: int, timezone: str | None) -> dict[str, np.ndarray]:
    """With a zone, the hour that clocks skip is absent, and `utc` tells apart the two passes of the repeated one."""
    zone = ZoneInfo(timezone or "UTC")
    start, end = (datetime(each, 1, 1, tzinfo=zone).astimezone(UTC) for each in (year, year + 1))
    instants = [start + timedelta(hours=hour) for hour in range((end - start) // timedelta(hours=1))]
    zones = {"timestamp": zone} | ({"utc": UTC} if timezone else {})
    return {
        name: np.array([instant.astimezone(own).replace(tzinfo=None) for instant in instants], "M8[s]")
        for name, own in zones.items()
    }
