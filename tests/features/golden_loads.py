"""Loads built by hand, and all that a feature definition makes of them.

definition_1.json holds what release 0.1.0 made of them.
"""

import json
from datetime import date
from types import SimpleNamespace

import numpy as np

from loadmesh.features.extraction import FeatureSettings, load_vectors
from loadmesh.features.profiles import make_profiles
from loadmesh.features.site_calendar import Calendar

# From a Thursday to a Sunday: two working days and two days off, or three and one if only Friday is off.
FIRST_DAY, DAYS = date(2024, 1, 11), 4
OWN_WINDOWS = {"evening": (20, 2), "daytime": (6, 13), "night": (1, 4)}


def half_hourly_kw():
    """By name, as (days, 48)."""
    day, slot = np.indices((DAYS, 48))
    hour = slot // 2
    ripple = (7 * slot + 3 * day) % 11 / 50
    home = 0.2 + ripple + 1.1 * ((hour >= 17) & (hour < 22)) + 0.5 * ((day >= 2) & (hour >= 9) & (hour < 13))
    gaps = (slot % 7 == day) | ((day == 1) & (hour < 6)) | ((day >= 2) & (hour == 19))
    return {
        "home": home,
        "gaps": np.where(gaps, np.nan, home),
        "solar": home - np.maximum(0, 36 - (hour - 12) ** 2) * (2 + day) / 60,
        "flat": np.full((DAYS, 48), 0.4),
        "one spike": np.where((day == 1) & (hour == 18), 90, 0.001),
        "one dip": np.where((day == 3) & (hour == 2), 0, 2.5),
        "plant shut at the weekend": np.where(day < 2, 40_000 + 9000 * ripple, 0),
    }


def features(**settings):
    """A row for each load, under the name of each thing that is computed."""
    intervals = np.array(list(half_hourly_kw().values()), np.float32)
    halves = np.ma.masked_invalid(intervals).reshape(-1, DAYS, 24, 2)
    load = SimpleNamespace(hourly=halves.mean(axis=3).filled(np.nan), intervals=intervals, first_day=FIRST_DAY)

    def vectors(weekend=("sat", "sun"), **more):
        profiles = make_profiles(load.hourly, FIRST_DAY, calendar := Calendar(weekend=weekend)).whole
        return load_vectors(load, profiles, FeatureSettings(**settings, **more), calendar)

    whole = make_profiles(load.hourly, FIRST_DAY).whole
    return {
        "profiles": np.column_stack([whole.week, whole.level, whole.skewness, whole.dispersion]),
        **{profile: vectors(profile=profile) for profile in ("week", "day", "raw")},
        "own weekend and windows": vectors(("fri",), **OWN_WINDOWS),
    }


if __name__ == "__main__":
    lines = [
        f"{json.dumps(f'{kind}: {name}')}: {json.dumps([float(f'{value:.7g}') for value in row])}"
        for kind, rows in features().items()
        for name, row in zip(half_hourly_kw(), rows, strict=True)
    ]
    print("{\n" + ",\n".join(lines) + "\n}")
