"""A scale and shift for the customers that a newcomer counts in a private run, from its published sketch alone.

The adapter takes a habit off the city's customers. Here they are out of reach, so each habit is given to likely
customers of the members instead, to see which makes them most like the city.
"""

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.features.profile_columns import COLUMNS, LEVEL
from loadmesh.features.profiles import Profiles, mean_day
from loadmesh.features.vectors import INDICES, vectors
from loadmesh.federation.newcomer.habits import likely_habits
from loadmesh.federation.newcomer.likeness import Likeness, choose, scores, shares_of
from loadmesh.federation.newcomer.reference import Reference, likely_customers
from loadmesh.model.record import Model
from loadmesh.privacy.door import Total
from loadmesh.solvers.closeness import closeness

_EACH, _RIVALS = 60, 40
_ANY_SHARE, _LEFT_WRONG = 0.01, 0.6


def public_shift(reference: Reference, sums: Total, customers: float) -> tuple[float, Floats]:
    """The first of `sums` is of φ, over so many customers."""
    model, sketch = reference.model, sums.values[0] / customers
    likeness = Likeness(reference, sketch, customers, sums.sigma[0] / customers)
    usual = likely_customers(model, _EACH * model.k)[0]
    profiles = _profiles(usual, model)

    def features(some: Profiles) -> Floats:
        return model.basis.project(vectors(some, model.settings.features))

    def sketches(points: Floats) -> Floats:
        return reference.sketched(points.reshape(model.k, _EACH, -1))

    habits, costs = zip(*likely_habits(), strict=True)
    # A profile made from features gives them back only roughly, so only changes are taken from it.
    lost, unseen = usual - features(profiles), reference.sketches - sketches(usual)
    cities = [usual, *(features(habit.opposite.undone(profiles)) + lost for habit in habits)]
    scored = scores([likeness.misfit(sketch, sketches(city) + unseen) for city in cities], [0, *costs])
    rivals = [0, *(1 + np.argsort(scored[1:], kind="stable")[:_RIVALS])]
    likeliest = cities[scored.argmin()]
    weights = np.repeat(shares_of((sketches(likeliest) + unseen).T, sketch) + _ANY_SHARE, _EACH)
    ways = [_way_back(cities[rival], usual, weights) for rival in rivals]
    labels = np.array([closeness(scale * likeliest + shift, model.centres).labels for scale, shift in ways])
    chosen = choose(scored[rivals], labels, len(rivals))[0]
    # A scale and a shift undo a habit only roughly, which can cost more labels than the habit did.
    wrong = (labels != closeness(usual, model.centres).labels) @ weights
    return ways[chosen if wrong[chosen] <= _LEFT_WRONG * wrong[0] else 0]


def _way_back(points: Floats, usual: Floats, weights: Floats) -> tuple[float, Floats]:
    here, there = (np.average(each, axis=0, weights=weights) for each in (points, usual))
    scale = weights @ ((points - here) * (usual - there)).sum(axis=1) / (weights @ np.square(points - here).sum(axis=1))
    scale = round(float(np.clip(scale, 0.3, 4)), 4)
    return scale, (there - scale * here).round(6)


def _profiles(points: Floats, model: Model) -> Profiles:
    shapes, indices = np.hsplit(model.basis.restore(points), [-len(model.basis.column_scales)])
    week = np.tile((1 + shapes) * np.abs(1 + shapes), 48 // shapes.shape[1])
    values = np.ones((len(points), COLUMNS))
    values[:, :48] = week / mean_day(np.abs(week)).mean(axis=1, keepdims=True)
    skewness, dispersion = indices[:, INDICES - 2 : INDICES].T
    values[:, LEVEL + 1], values[:, LEVEL + 2] = np.sinh(skewness), np.expm1(dispersion.clip(0.05, 3))
    return Profiles(values)
