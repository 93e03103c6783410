"""The real data sets, which live beside the repository and are never part of it."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import loadmesh

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"


def real(pattern):
    """The matching files; skips the test if there are none."""
    paths = sorted(DATA.glob(pattern))
    if not paths:
        pytest.skip(f"needs the real data in ../shared/data/{pattern}")
    return paths


def shape(name):
    """Points and class numbers of one labelled point set."""
    lines = real(f"shapes/{name}.arff")[0].read_text().splitlines()
    rows = [line.split(",") for line in map(str.strip, lines) if line and line[0] not in "%@"]
    points = np.array([row[:-1] for row in rows], dtype=float)
    return points, np.unique([row[-1] for row in rows], return_inverse=True)[1]


@cache
def loads(city):
    """Site name to load, for `london` or `swiss`."""
    return {path.stem: loadmesh.read(path) for path in real(f"{city}/*.parquet")}


@cache
def london_features():
    """All London homes on one pooled basis."""
    sites = list(loads("london").values())
    hourly = np.concatenate([load.hourly for load in sites])
    return loadmesh.LoadFeatures(first_day=sites[0].first_day).fit_transform(hourly.reshape(len(hourly), -1))
