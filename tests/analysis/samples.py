"""Generated plants and tables of customers, with what was planted in them."""

import csv

import numpy as np

from loadmesh_cli.simulation.synthetic import write_readings

NORMAL, REDUCED, SHUT_DOWN = range(3)
COLUMNS = ["monthly_spend", "contract_capacity", "arrears", "complaints"]


def plant_days(meters=1, days=120, seed=0, standby=0.0, shares=(0.72, 0.2, 0.08)):
    """kW as (meters, days, 24), each meter three times the size of the last, and each day's kind."""
    rng = np.random.default_rng(seed)
    kinds = rng.choice(3, (meters, days), p=shares)
    shift = np.where((np.arange(24) >= 7) & (np.arange(24) < 19), 1.0, 0.45)
    curves = np.array([shift, 0.5 * shift, np.full(24, standby)])[kinds]
    noise = rng.lognormal(0, 0.06, (meters, days, 1)) * rng.lognormal(0, 0.1, curves.shape)
    return 200 * 3.0 ** np.arange(meters)[:, None, None] * curves * noise, kinds


def write_plant(folder, load, name="plant"):
    write_readings(path := folder / f"{name}.parquet", name, load)
    return path


def customer_rows(count=240, seed=0):
    """Rows of an id, a region and `COLUMNS`, and each row's type. Only the small-valued columns tell two apart."""
    rng = np.random.default_rng(seed)
    types = rng.choice(3, count, p=(0.5, 0.3, 0.2))
    means = np.array([[9e4, 0.006, 20, 1], [9e5, 0.05, 20, 1], [9e4, 0.006, 400, 8]])
    values = means[types] + rng.normal(0, [2e4, 0.001, 5, 0.3], (count, 4))
    regions = rng.choice(["north", "south"], count)
    rows = [[f"C{i:04}", regions[i], *(f"{value:.6f}" for value in values[i])] for i in range(count)]
    return [["customer_id", "region", *COLUMNS], *rows], types


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path
