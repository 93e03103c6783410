"""Kinds of customer that are known everywhere. They owe nothing to any site's data, so looking for them is free."""

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profiles import Profiles, mean_day
from loadmesh.features.vectors import vectors


def _between(start: float, until: float) -> Floats:
    hours = (np.arange(24) + 0.5 - (start + until) / 2 + 12) % 24 - 12
    return 1 / (1 + np.exp(2 * (np.abs(hours) - (until - start) / 2)))


_HOME = 0.5 + 0.4 * _between(7, 23) + 0.7 * _between(17, 22.5)
_SUN = np.clip(np.cos((np.arange(24) - 12) * np.pi / 11), 0, None) * (np.abs(np.arange(24) - 12) < 6)
# A working day, and a weekend day if that differs.
_KINDS: list[tuple[Floats, ...]] = [
    (_HOME + 8 * _between(0, 6),),  # storage heating
    (_HOME + 1.5 * _between(0, 7),),
    (_HOME + 3 * _between(22, 30),),
    (0.1 + _between(19, 30),),  # street lighting
    (0.25 + _between(8, 17), np.full(24, 0.25)),  # offices
    (0.4 + _between(8, 19),),  # shops
    (0.4 + 2 * _between(18, 23),),
    (0.4 + 2 * _between(5, 9),),
    (np.ones(24),),
    (_HOME - 0.9 * _SUN,),
    (_HOME - 4 * _SUN,),
]


# Heating or cooling at any hour, and storage heating: a kind from above, or a plain home, and its seasonal swing.
_SEASONAL = [((_HOME,), 1.1), ((_HOME,), -0.8), ((_HOME + 1,), 1.1), (_KINDS[1], 1.1)]


def archetypes(settings: FeatureSettings) -> Floats:
    """Their vectors. They are of no particular size, and most of no particular swing."""
    kinds = [(days, np.nan) for days in _KINDS] + _SEASONAL * settings.seasonal
    week = np.array([np.concatenate([days[0], days[-1]]) for days, _ in kinds])
    week /= mean_day(np.abs(week)).mean(axis=1, keepdims=True)
    # Real hourly readings scatter about their profile, and the more so the more it varies.
    dispersion = 0.15 + 1.3 * week.std(axis=1)
    profiles = Profiles(np.column_stack([week, np.ones(len(week)), 2 * dispersion, dispersion]))
    extras = {"size": np.full(len(kinds), np.nan), "swing": np.array([swing for _, swing in kinds])}
    plain = vectors(profiles, settings.model_copy(update={"definition": 1}))
    return np.column_stack([plain, *(extras[name] for name in settings.extras)])
