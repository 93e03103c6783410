"""A model with a seasonal swing, and a customer whose readings lack a winter or a summer.

It is given the swing of the segment that its other features make likeliest. So it pulls no centre's swing either way.
"""

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.features.profile_columns import SEASONS
from loadmesh.features.profiles import Profiles
from loadmesh.features.seasons import SWING_BOUND, columns_of
from loadmesh.features.vectors import vectors
from loadmesh.model.record import Model

# The variance of one feature within a segment, where all features of all customers have 1.
_WITHIN = 0.06


def segment_chances(profiles: Profiles, model: Model) -> Floats:
    """(customers, K), from all features but the swing, which is the last."""
    points, centres = model.basis.project(vectors(profiles, model.settings.features))[:, :-1], model.centres[:, :-1]
    squares = np.square(centres).sum(axis=1) - 2 * points @ centres.T
    logs = np.log([segment.customers + 1 for segment in model.segments]) - squares / (2 * _WITHIN)
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def with_swings(profiles: Profiles, model: Model) -> Profiles:
    if not model.settings.features.seasonal or not (unknown := np.isnan(profiles.swing) & profiles.usable).any():
        return profiles
    swings = model.basis.restore(model.centres)[:, -1].clip(-SWING_BOUND, SWING_BOUND)
    likeliest, values = segment_chances(profiles[unknown], model).argmax(axis=1), profiles.values.copy()
    values[unknown, SEASONS] = columns_of(swings[likeliest], profiles.level[unknown])
    return Profiles(values)
