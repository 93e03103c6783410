"""The segments at one K less and one more, described so that the model can still be passed on.

A segment often survives a change of K but for one customer, whose curve is then the difference of the two. So
customers move between the descriptions only in groups.
"""

from contextlib import suppress

import numpy as np

from loadmesh.analysis.points.site_points import SitePoints
from loadmesh.arrays import Ints
from loadmesh.errors import InputError
from loadmesh.federation.segments import numbering
from loadmesh.limits import DEFAULT_MIN_COHORT, MIN_CUSTOMERS
from loadmesh.model.record import Model, Segment
from loadmesh.solvers.choose_k import SWEEP_SAMPLE
from loadmesh.solvers.points import sample
from loadmesh.solvers.registry import solve
from loadmesh.solvers.rules import NearestCentre, Rule
from loadmesh.solvers.solution import Candidate


def neighbours(points: SitePoints, model: Model, own: Ints, swept: list[Candidate]) -> dict[int, list[Segment]]:
    """`own` are the model's labels."""
    labellings = {}
    for candidate in swept:
        if abs(candidate.k - model.k) == 1:
            with suppress(InputError):
                labellings[candidate.k] = _rule(points, model, candidate).label(points.features)
    rows = slice(None) if model.site_only else _stand_ins(own, list(labellings.values()))
    described = {}
    for k, labels in labellings.items():
        if np.bincount(labels[rows], minlength=k).min() >= (1 if model.site_only else MIN_CUSTOMERS):
            segments = points.describe(labels[rows], k)
            described[k] = [segments[i] for i in numbering(segments)]
    return described


def _rule(points: SitePoints, model: Model, candidate: Candidate) -> Rule:
    if isinstance(model.rule, NearestCentre):
        return NearestCentre(centres=candidate.fit.centres[candidate.fit.best])
    rng = np.random.default_rng(model.settings.seed)
    some = sample(points.features, SWEEP_SAMPLE, rng)
    return solve(model.settings.solver, some, candidate.k, rng, **model.solver_options).rule


def _stand_ins(own: Ints, others: list[Ints]) -> Ints:
    """For each row, the row whose labels it takes: its own, or, if few share them, its segment's commonest."""
    joint = own.astype(np.int64)
    for labels in others:
        joint = joint * (int(labels.max()) + 1) + labels
    _, firsts, group, sizes = np.unique(joint, return_index=True, return_inverse=True, return_counts=True)
    commonest = np.array([firsts[np.where(own[firsts] == number, sizes, 0).argmax()] for number in np.unique(own)])
    return np.where(sizes[group] < DEFAULT_MIN_COHORT, commonest[own], np.arange(len(own)))
