"""Generated customers of known types, for the demo. No real reading is involved."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from loadmesh.arrays import Floats, Ints
from loadmesh.files import replacing

FIRST_DAY = date(2024, 1, 8)  # a Monday


class Bump(NamedTuple):
    hour: float
    width: float
    working_day_kw: float
    weekend_kw: float


# Each type is a base load in kW and bumps on top of it.
TYPES: Mapping[str, tuple[float, list[Bump]]] = {
    "evening household": (0.2, [Bump(7.5, 1.0, 0.25, 0.15), Bump(19.5, 1.9, 1.0, 0.9)]),
    "storage heating": (0.25, [Bump(2.5, 2.0, 1.7, 1.7), Bump(19, 2.0, 0.3, 0.3)]),
    "office": (0.6, [Bump(10, 1.9, 2.4, 0.15), Bump(14.5, 2.0, 2.4, 0.15)]),
    "round-the-clock plant": (3.0, [Bump(12, 5.0, 0.5, 0.2)]),
    "bakery": (0.6, [Bump(6.5, 1.8, 3.0, 2.8), Bump(11, 2.5, 0.7, 0.5)]),
}

# No founder has it.
NEW_TYPE = {"solar home": (0.25, [Bump(12.5, 2.2, -1.6, -1.5), Bump(19.5, 1.9, 0.9, 0.9)])}


class City(NamedTuple):
    customers: int
    interval_minutes: int = 30
    scale: float = 1.0
    cooling: float = 0.0  # afternoon load at its height, as a share of the customer's mean
    of_new_type: int = 0  # further customers


FOUNDERS = {
    "north": City(320),
    "east": City(260),
    "south": City(380),
    "west": City(240),
    "harbour": City(300),
    "uplands": City(280),
}
NEWCOMERS = {
    "sunvale": City(160, 15, 2.5, 0.6),
    "dunes": City(140, 15, 4.0, 0.8),
    "palm-bay": City(150, 60, 0.4, 0.5),
    "mesa": City(130, 15, 1.8, 0.7),
}


def generate_load(city: City, days: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """kW as (customers, days, slots), and each customer's type."""
    slots = 24 * 60 // city.interval_minutes
    hours = (np.arange(slots) + 0.5) * 24 / slots
    types = rng.choice(len(TYPES), city.customers, p=rng.dirichlet(np.linspace(30, 18, len(TYPES))))
    types = np.append(types, np.full(city.of_new_type, len(TYPES)))
    usual = np.empty((len(types), 2, slots))
    for number, (base, bumps) in enumerate({**TYPES, **NEW_TYPE}.values()):
        count = int((types == number).sum())
        curves = np.full((count, 2, slots), base)
        for bump in bumps:
            heights = np.outer(rng.lognormal(0, 0.12, count), [bump.working_day_kw, bump.weekend_kw])
            curves += heights[:, :, None] * _bell(hours, rng.normal(bump.hour, 0.25, (count, 1, 1)), bump.width)
        usual[types == number] = curves
    usual += city.cooling * usual.mean(axis=(1, 2), keepdims=True) * _bell(hours, 15.0, 2.5)
    usual *= city.scale * rng.lognormal(0, 0.4, (len(types), 1, 1))
    load = usual.astype(np.float32)[:, (np.arange(days) % 7 >= 5).astype(int)]
    load *= np.exp(0.25 * rng.standard_normal(load.shape, np.float32))
    return load, types


def write_readings(path: Path, name: str, load: Floats) -> list[str]:
    """Save kW (customers, days, slots) as one reading a row, and return the meter ids."""
    customers, days, slots = load.shape
    ids = [f"synthetic-{name}-{number:0{len(str(customers))}d}" for number in range(customers)]
    stamps = np.datetime64(FIRST_DAY, "ms") + np.arange(days * slots) * np.timedelta64(24 * 60 // slots, "m")
    columns = {
        "meter_id": pa.DictionaryArray.from_arrays(np.repeat(np.arange(customers, dtype=np.int32), len(stamps)), ids),
        "timestamp": np.tile(stamps, customers),
        "kwh": (load.ravel() * np.float64(24 / slots)).round(3),
    }
    with replacing(path) as file:
        pq.write_table(pa.table(columns), file, store_schema=False)
    return ids


def write_city(folder: Path, name: str, seed: int = 0, days: int = 28, of_new_type: int = 0) -> dict[str, str]:
    """Write NAME.parquet, and return each meter's planted type."""
    cities = FOUNDERS | NEWCOMERS
    city = cities[name]._replace(of_new_type=of_new_type)
    load, types = generate_load(city, days, np.random.default_rng([seed, list(cities).index(name)]))
    ids = write_readings(folder / f"{name}.parquet", name, load)
    return dict(zip(ids, np.array([*TYPES, *NEW_TYPE])[types].tolist(), strict=True))


def _bell(hours: Floats, centre: Floats | float, width: float) -> Floats:
    return np.exp(-0.5 * (((hours - centre + 12) % 24 - 12) / width) ** 2)
