"""Each feeder's load in every hour of a year, from class profiles and its customers' annual energy.

A customer with readings has its own segment, and its energy from them. One with only an annual reading has the
segment that the table gives it, or else the mix of the site's metered energy.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from loadmesh.analysis.tariffs.site_data import labelled
from loadmesh.analysis.year.year_hours import ANNUAL_KWH, annual, profiles_of, year_hours
from loadmesh.arrays import Floats, Ints, in_parts
from loadmesh.errors import InputError
from loadmesh.model.record import Model
from loadmesh.readings.customers import CustomerTable, read_customers
from loadmesh.readings.load import Load
from loadmesh.readings.options import ReadOptions

_MOST_HOURS = 50_000_000
_HOW = "Give it the columns meter_id and feeder, and annual_kwh for customers that have no readings"


class Feeders(NamedTuple):
    hourly: dict[str, Any]
    peaks: dict[str, Any]
    notes: list[str]


def feeders(model: Model, data: Any, customers: Any, year: int, reading: ReadOptions) -> Feeders:
    hours, table = year_hours(model, year, reading.timezone), read_customers(customers)
    names, feeder, kwh, segment = _listed(table, model.k)
    if len(names) * hours.kwh.shape[1] > _MOST_HOURS:
        raise InputError(f"{len(names):,} feeders are too many to write out by the hour. Split the table of customers.")
    load, labels = labelled(model, data, reading, keep_intervals=False)
    own, place = _annual_kwh(model, load, labels.segments), {meter: i for i, meter in enumerate(load.meter_ids)}
    rows = np.array([place.get(meter, -1) for meter in table.ids], np.int64)
    if not (metered := rows >= 0).any():
        raise InputError(
            f"No id in the table of customers has usable readings. Write them as there: {load.meter_ids[0]!r}."
        )
    kwh, segment = np.where(metered, own[rows], kwh), np.where(metered, labels.segments[rows], segment)
    counted = (feeder >= 0) & np.isfinite(kwh)
    mixes = np.vstack([np.eye(model.k), np.bincount(labels.segments, own, model.k) / own.sum()])
    energy = np.zeros((len(names), model.k + 1))
    np.add.at(energy, (feeder[counted], segment[counted]), kwh[counted])
    hourly = energy @ mixes @ hours.kwh / ANNUAL_KWH

    def count(which: Any) -> Ints:
        return np.bincount(feeder[which & (feeder >= 0)], minlength=len(names))

    peaks = {
        "feeder": names,
        "peak_kw": hourly.max(axis=1).round(3),
        "peak_time": hours.times["timestamp"][hourly.argmax(axis=1)],
        "lowest_kw": hourly.min(axis=1).round(3),
        "annual_kwh": energy.sum(axis=1).round(1),
        "metered": count(metered),
        "annual_only": count(counted & ~metered),
        "left_out": count(~counted),
    }
    left_out = {
        "neither usable readings nor annual_kwh": [table.ids[i] for i in np.flatnonzero((feeder >= 0) & ~counted)],
        "no feeder in the table": sorted(
            place.keys() - set(table.ids) | {table.ids[i] for i in np.flatnonzero(feeder < 0)}
        ),
    }
    notes = [f"Customers left out, with {why}: {len(ids):,}, such as {ids[0]}." for why, ids in left_out.items() if ids]
    return Feeders(hours.columns("feeder", names, hourly), peaks, [*load.inspection.notes, *hours.notes, *notes])


def _listed(table: CustomerTable, k: int) -> tuple[list[str], Ints, Floats, Ints]:
    """The feeders' names, and each customer's feeder, annual kWh and segment. A blank is −1, or NaN."""

    def column(pattern: str) -> str | None:
        found = [
            name for name in [*table.text, *table.names] if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower()))
        ]
        if len(found) > 1:
            raise InputError(f"The table of customers has both {found[0]!r} and {found[1]!r}. Keep one of them.")
        return found[0] if found else None

    def numbers(name: str | None, most: float) -> Floats:
        if name is None or not any(table.text.get(name, "x")):
            return np.full(len(table.ids), np.nan)
        values = table.values[:, table.names.index(name)] if name in table.names else np.array([-1])
        if ((values < 0) | (values > most)).any():
            raise InputError(f"The table of customers: {name!r} must hold numbers from 0 to {most:,.0f}, or blanks.")
        return values

    if not (name := column("feeder(id|name|no|number)?")):
        raise InputError(f"The table of customers has no column of feeders. {_HOW}.")
    cells = table.text.get(name) or ["" if v != v else f"{v:.15g}" for v in table.values[:, table.names.index(name)]]
    cells = [" ".join(cell.split()) for cell in cells]
    if not (names := sorted(set(cells) - {""})):
        raise InputError(f"The table of customers has nothing in {name!r}. {_HOW}.")
    number = {cell: i for i, cell in enumerate(names)}
    segment = np.nan_to_num(numbers(column("segment"), k - 1), nan=-1).astype(np.int64)
    kwh = numbers(column("(annual|yearly)(energy|consumption)?(kwh)?|kwh(peryear|year|a)?"), 1e12)
    return names, np.array([number.get(cell, -1) for cell in cells], np.int64), kwh, segment


def _annual_kwh(model: Model, load: Load, segments: Ints) -> Floats:
    """What was read, over the part of a year that the customer's profile puts in those hours."""
    profiles, (customers, days, _) = profiles_of(model)[0], load.hourly.shape
    year = annual(profiles.hourly(model.calendar, load.first_day, 365))
    expected = np.abs(profiles.hourly(model.calendar, load.first_day, days)).reshape(model.k, -1) / year[:, None]
    kwh = np.empty(customers)
    for rows in in_parts(load.hourly):
        read = np.abs(load.hourly[rows]).reshape(-1, 24 * days)
        part = (expected[segments[rows]] * ~np.isnan(read)).sum(axis=1)
        kwh[rows] = np.nansum(read, axis=1, dtype=np.float64) / part.clip(min=1e-9)
    return kwh
