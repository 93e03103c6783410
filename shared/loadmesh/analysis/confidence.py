"""The chance that a label would be the same on a year of such readings."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.profiles import Profiles, mean_day

# The error of a feature, in a customer's own restlessness: from single days, and from spells such as a season.
_DAILY, _LASTING = 0.8, 0.11
# With a day or two, the profile takes up all variation and leaves none to measure.
_UNSEEN = 0.3
_LEAST_RESTLESS = 0.7
# Errors beyond so many standard deviations are commoner than a bell curve says: people go away.
_TAIL = 3.0


def confidence(profiles: Profiles, features: Floats, centres: Floats, segments: Ints) -> Floats:
    """From the customer's day-to-day variation, its number of days, and its distance to each border."""
    week = profiles.week.astype(np.float64)
    of_profile = mean_day(week**2).mean(axis=1) - mean_day(week).mean(axis=1) ** 2
    restless = _LEAST_RESTLESS + np.log1p(np.sqrt((profiles.dispersion**2 - of_profile).clip(min=0)))
    days = profiles.days.clip(min=1)
    error = np.sqrt(
        restless**2 * (_DAILY**2 / days + _LASTING**2 * (1 - days / 365).clip(min=0)) + (_UNSEEN / days) ** 2
    )
    odds = np.zeros(len(features))
    for number, other in enumerate(centres):
        towards = centres - other
        normals = towards / np.linalg.norm(towards, axis=1, keepdims=True).clip(min=1e-12)
        inside = (
            np.einsum("ij,ij->i", features, normals[segments]) - ((centres + other) / 2 * normals).sum(axis=1)[segments]
        )
        odds += (segments != number) * np.exp(-1.7 * _TAIL * np.arcsinh(inside / error / _TAIL))
    return 1 / (1 + odds)
