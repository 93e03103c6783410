"""Generated sites for tests."""

import numpy as np

from loadmesh.features.profiles import make_profiles
from loadmesh_cli.simulation.synthetic import FIRST_DAY, City, generate_load, write_readings


def hourly_load(customers=100, seed=0, days=14, **city):
    """kW as (customers, days, 24), and the planted types."""
    return generate_load(City(customers, 60, **city), days, np.random.default_rng(seed))


def profiles(hourly):
    return make_profiles(hourly, FIRST_DAY)


def write_site(folder, name, customers=100, seed=0, change=lambda load: load, **city):
    """Write NAME.parquet, and return its path."""
    path = folder / f"{name}.parquet"
    write_readings(path, name, change(hourly_load(customers, seed, **city)[0]))
    return path
