"""One site alone: the solver's own labels are the result, and its rule goes into the model."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from loadmesh.analysis.fitting import WANTED_SIZE, fit
from loadmesh.analysis.labels import Labels, dated, label_vectors
from loadmesh.analysis.neighbours import neighbours
from loadmesh.analysis.points.site_points import SitePoints
from loadmesh.analysis.year.own_profiles import with_own_class_profiles
from loadmesh.errors import InputError, option
from loadmesh.features.seasons import is_year
from loadmesh.features.vectors import vectors
from loadmesh.federation.customers import Customers
from loadmesh.limits import MAX_K, MIN_CUSTOMERS
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Choice, Evidence, Model, SweepPoint
from loadmesh.model.segments import succession
from loadmesh.model.unseen_seasons import with_swings
from loadmesh.solvers.choose_k import KS, SWEEP_SAMPLE, pick, sweep
from loadmesh.solvers.closeness import MARGIN_BINS, Closeness
from loadmesh.solvers.points import count_distinct, sample
from loadmesh.solvers.registry import SOLVERS
from loadmesh.solvers.rules import NearestCentre, Rule
from loadmesh.solvers.solution import Candidate, Solution

_NOUNS = {"customers": "customers", "days": "days", "table": "customers"}


def solver_options(solver: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, checked and with their types."""
    options = import_module(SOLVERS[solver]).Options
    if unknown := sorted(given.keys() - options.model_fields.keys()):
        raise InputError(f"{solver} has no option {unknown[0]!r}. The options are {', '.join(options.model_fields)}.")
    return options.of(**given).model_dump(exclude_unset=True)


def cluster(
    points: SitePoints, settings: FitSettings, options: Mapping[str, Any] | None = None, previous: Model | None = None
) -> Labels:
    """The segments take over the numbers and names of those in `previous` that they match."""
    options, settings = solver_options(settings.solver, options or {}), points.settled(settings)
    check_k(points, settings.k or 2)
    solution = fit(points.features, points.kind, settings.solver, settings.k, settings.seed, **options)
    if solution.k < (settings.k or 2) or solution.k > MAX_K:
        raise InputError(
            f"{settings.solver} makes {solution.k} segment(s) of these {len(points.vectors):,} {_NOUNS[points.kind]}, "
            f"not {settings.k or f'2 to {MAX_K}'}. Choose another {option('k')} or {option('solver')}."
        )
    order, segments = succession(points.describe(solution.labels, solution.k), previous.segments if previous else ())
    rule = solution.rule.renumbered(order)
    smallest = min(segment.customers for segment in segments)
    candidates = _sweep(points, settings, solution, options.get("min_size", min(smallest, WANTED_SIZE[points.kind])))
    model = Model(
        points=points.kind,
        generation=previous.generation + 1 if previous else 0,
        k=solution.k,
        # The means of a converged k-means are a hair off the centres that gave its labels.
        centres=rule.centres if isinstance(rule, NearestCentre) else solution.centres[order],
        segments=segments,
        basis=points.basis,
        settings=settings,
        choice=_choice(solution, candidates),
        rule=rule,
        solver_options=options,
        site_only=rule.site_only or smallest < MIN_CUSTOMERS or points.kind == "days",
        **points.remembered,
    )
    # As `classify` would label them.
    guesses = settings.features.seasonal and points.dates
    own = vectors(with_swings(guesses, model), settings.features) if guesses else points.vectors
    labels = label_vectors(model, points.meter_ids, own, points.excluded)
    evidence = Evidence(
        errors=[float(np.square(labels.distance).sum())],
        converged=solution.details.get("converged", True),
        source_bytes=points.load.inspection.source_bytes if points.load else 0,
        repeats=_repeats(points, settings, rule),
        margins=margin_counts(labels),
        neighbours=neighbours(points, model, candidates),
    )
    if points.dates:
        labels = replace(dated(labels, points.dates), local=labels.segments)
    model = model.model_copy(update={"evidence": evidence, "period": labels.period})
    if points.load and points.dates and is_year([[month.month - 1 for month in points.load.months]]):
        model = with_own_class_profiles(model, points.load, labels.segments)
    return replace(labels, model=model, days=points.days, excluded_days=points.excluded_days, notes=points.notes)


def margin_counts(labels: Labels) -> list[int]:
    bins = Closeness(labels.segments, labels.distance, labels.margin).margin_bins
    return list(np.bincount(bins, minlength=MARGIN_BINS).tolist())


def why_site_only(model: Model) -> str:
    if model.points == "days":
        return "describes single meters' days"
    if model.rule and model.rule.site_only:
        return "holds customers' own points"
    return f"has a segment of fewer than {MIN_CUSTOMERS} customers"


def check_k(points: SitePoints, k: int) -> None:
    if (distinct := count_distinct(points.features, k)) < k:
        counted = f"{len(points.vectors):,} {_NOUNS[points.kind]}"
        if distinct == 1:
            raise InputError(f"The {counted} are all alike, so they make no segments. Check the data.")
        raise InputError(
            f"The {counted} make at most {distinct} distinct segments, not {k}. Choose a smaller {option('k')}."
        )


def _sweep(points: SitePoints, settings: FitSettings, solution: Solution, min_size: int) -> list[Candidate]:
    """k-means at the usual K and at those around the solution's: the yardstick for any solver's choice."""
    rng = np.random.default_rng(settings.seed)
    some = sample(points.features, SWEEP_SAMPLE, rng)
    most = count_distinct(some, MAX_K)
    known = {candidate.k: candidate for candidate in solution.swept}
    wanted = {*KS, *range(solution.k - 1, solution.k + 2)} - set(KS if known else ())
    if ks := [k for k in sorted(wanted) if 2 <= k <= most]:
        more = sweep(some, rng, ks=ks, min_size=min_size * len(some) / len(points.features), count=20)
        known |= {candidate.k: candidate for candidate in more if not known or candidate.k in ks}
    return [known[k] for k in sorted(known)]


def _choice(solution: Solution, candidates: list[Candidate]) -> Choice:
    ties: list[int] = []
    if solution.k_source == "sweep" and (usual := [c for c in candidates if c.k in KS]):
        best, others = pick(usual)
        ties = others if best.k == solution.k else []
    return Choice(
        source=solution.k_source,
        note=solution.k_note,
        sweep=[SweepPoint.model_validate(candidate, from_attributes=True) for candidate in candidates],
        ties=ties,
    )


def _repeats(points: SitePoints, settings: FitSettings, rule: Rule) -> list[list[int]]:
    if points.profiles is None:
        return []
    pairs = Customers(points.profiles, settings.features).halves(points.basis, rule.k, rule.label)
    return list(np.bincount(pairs[pairs >= 0], minlength=rule.k**2).reshape(rule.k, -1).tolist())
