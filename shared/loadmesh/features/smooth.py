"""A day as a few waves. Noise on fewer numbers blurs a curve less, and a load curve has little fine detail."""

from functools import cache

import numpy as np

from loadmesh.arrays import Floats

ALL_HARMONICS = 12


def _day(harmonics: int) -> Floats:
    angles = np.outer(np.arange(24), np.arange(1, harmonics + 1)) * np.pi / 12
    columns = np.column_stack([np.ones(24), np.cos(angles), np.sin(angles[:, : ALL_HARMONICS - 1])])
    return columns / np.linalg.norm(columns, axis=0)


@cache
def waves(width: int, daily: int, weekend: int) -> Floats:
    """Orthonormal columns (width, waves): so many harmonics of the day and, in a week, of the weekend's difference."""
    if width == 24:
        return _day(daily)
    return np.block([[_day(daily), -_day(weekend)], [_day(daily), _day(weekend)]]) / np.sqrt(2)


def waves_for(width: int, signal: float) -> Floats:
    """As many as stand clear of the noise. `signal` is the number of customers over the noise on one unit sum."""
    steps = ((3000, ALL_HARMONICS, ALL_HARMONICS), (1200, 8, 4), (120, 5, 2), (50, 4, 1), (0, 3, 1))
    return next(waves(width, daily, weekend) for least, daily, weekend in steps if signal >= least)
