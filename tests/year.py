"""A generated year of three kinds of customer, of which the first two differ only in their winter."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

NEW_YEAR = date(2023, 1, 1)
PLAIN, HEATED, OFFICE = range(3)


def usual_kw(days=365, south=False):
    """(kinds, days, 24)"""
    day, hour = np.indices((days, 24))
    cold = np.cos(2 * np.pi * (day - 14) / 365.25 + np.pi * south)
    home = 0.3 + 0.9 * np.exp(-((hour - 19) ** 2) / 6)
    works = ((NEW_YEAR.weekday() + day) % 7 < 5) & (hour >= 8) & (hour < 17)
    return np.array([home, home * np.exp(0.7 * cold), 0.3 + 1.5 * works])


def year_of_load(customers=120, seed=0, **more):
    """kW as (customers, days, 24), and each one's kind."""
    rng, kinds = np.random.default_rng(seed), np.arange(customers) % 3
    usual = usual_kw(**more)[kinds] * rng.lognormal(0, 0.3, (customers, 1, 1))
    return (usual * (0.5 + rng.random(usual.shape))).astype(np.float32), kinds


def as_readings(name, kw):
    """A column for each meter."""
    stamps = np.datetime64(NEW_YEAR, "ms") + np.arange(kw[0].size) * np.timedelta64(1, "h")
    return pa.table({"timestamp": stamps} | {f"{name}-{i:03}": own.ravel().round(3) for i, own in enumerate(kw)})


def write_year(folder, name, seed=0, **more):
    pq.write_table(as_readings(name, year_of_load(seed=seed, **more)[0]), path := folder / f"{name}.parquet")
    return path
