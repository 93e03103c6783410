"""The segments at one K less and one more."""

from contextlib import suppress

import numpy as np

from loadmesh.analysis.points.site_points import SitePoints
from loadmesh.errors import InputError
from loadmesh.limits import MIN_CUSTOMERS
from loadmesh.model.record import Model, Segment
from loadmesh.model.segments import numbering
from loadmesh.solvers.choose_k import SWEEP_SAMPLE
from loadmesh.solvers.points import sample
from loadmesh.solvers.registry import solve
from loadmesh.solvers.rules import NearestCentre, Rule
from loadmesh.solvers.solution import Candidate


def neighbours(points: SitePoints, model: Model, swept: list[Candidate]) -> dict[int, list[Segment]]:
    described = {}
    for candidate in (candidate for candidate in swept if abs(candidate.k - model.k) == 1):
        with suppress(InputError):
            labels = _rule(points, model, candidate).label(points.features)
            if np.bincount(labels, minlength=candidate.k).min() >= (1 if model.site_only else MIN_CUSTOMERS):
                segments = points.describe(labels, candidate.k)
                described[candidate.k] = [segments[i] for i in numbering(segments)]
    return described


def _rule(points: SitePoints, model: Model, candidate: Candidate) -> Rule:
    if isinstance(model.rule, NearestCentre):
        return NearestCentre(centres=candidate.fit.centres[candidate.fit.best])
    rng = np.random.default_rng(model.settings.seed)
    some = sample(points.features, SWEEP_SAMPLE, rng)
    return solve(model.settings.solver, some, candidate.k, rng, **model.solver_options).rule
