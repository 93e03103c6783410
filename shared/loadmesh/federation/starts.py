"""Choosing K and the starts from the summary. The leading site does this for all."""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.federation.cohorts import Points
from loadmesh.federation.summary import Summary
from loadmesh.model.record import Choice, SweepPoint
from loadmesh.solvers.choose_k import pick, sweep, sweep_choice
from loadmesh.solvers.kmeans.lloyd import Fit
from loadmesh.solvers.kmeans.starts import restarts
from loadmesh.solvers.solution import Candidate
from loadmesh.stored import Array, Record

_RESTARTS = 100
_STARTS = 8
# Many starts at a large K would make every round's message large.
_CENTRES_IN_A_ROUND = 64
# Slots move whole, so on the summary the largest segment comes out about this much too large.
_SHARE_SLACK = 0.05


class Starts(Record):
    """`centres` is (starts, K, features), and empty if no K is possible."""

    centres: Array
    choice: Choice
    neighbours: dict[int, Array] = {}


class Wish(NamedTuple):
    """A K that the operator gave, or that the last model had, with its centres on today's basis."""

    k: int | None = None
    kept: Floats | None = None


def plan_starts(summary: Summary, wish: Wish, min_size: float, rng: np.random.Generator) -> Starts:
    points = summary.points
    candidates = sweep(points.means, rng, weights=points.weights, scatter=points.scatter, min_size=min_size)
    k, choice = _choose(summary, candidates, wish, min_size)
    if k is None:
        return Starts(centres=np.empty(0), choice=choice)
    centres = _search(points, k, min_size, rng)
    if wish.kept is not None and len(wish.kept) == k:
        centres = np.concatenate([wish.kept[None], centres[:-1] if len(centres) > 1 else centres])
    neighbours = {c.k: c.fit.centres[c.fit.best] for c in candidates if abs(c.k - k) == 1}
    return Starts(centres=centres, choice=choice, neighbours=neighbours)


def _choose(summary: Summary, candidates: list[Candidate], wish: Wish, min_size: float) -> tuple[int | None, Choice]:
    def choice(source: str, note: str, ties: list[int] | None = None) -> Choice:
        swept = [SweepPoint.model_validate(candidate, from_attributes=True) for candidate in candidates]
        return Choice(source=source, note=note, votes=summary.votes, sweep=swept, ties=ties or [])

    if wish.k:
        kept = wish.kept is not None and len(wish.kept) == wish.k
        return wish.k, choice("given", "K is the previous model's." if kept else "K was given.")
    sites = sum(summary.votes.values())
    cast = {k: count for k, count in summary.votes.items() if k >= 2}
    if 2 * sum(cast.values()) > sites:
        # On a tie the larger count wins: a site may lack a type, but does not invent one.
        k = max(cast, key=lambda k: (cast[k], k))
        if _reaches(_restart(summary.points, k, min_size, np.random.default_rng(k)), min_size):
            return k, choice("density_peaks", f"{cast[k]} of {sites} sites see {k} density peaks.")
        why = f"Most sites see {k} density peaks, but some of those segments would be too small to publish."
    else:
        why = f"{sites - sum(cast.values())} of {sites} sites see no clear density peaks."
    if not candidates:
        return None, choice("sweep", why)
    lenient = [c._replace(largest_share=c.largest_share - _SHARE_SLACK) for c in candidates]
    best, ties = pick(lenient)
    return best.k, choice("sweep", f"{why} {sweep_choice(lenient).note}", ties)


def _restart(points: Points, k: int, min_size: float, rng: np.random.Generator) -> Fit | None:
    if len(points.means) < k:
        return None
    return restarts(points.means, k, rng, _RESTARTS, weights=points.weights, min_size=min_size)


def _reaches(fit: Fit | None, min_size: float) -> bool:
    return fit is not None and fit.counts[fit.best].min() >= min_size


def _search(points: Points, k: int, min_size: float, rng: np.random.Generator) -> Floats:
    """The best few distinct results of many restarts."""
    fit = _restart(points, k, min_size, rng)
    if fit is None:
        # Repeated centres come out empty, and the rounds then split large clusters to fill them.
        return np.resize(points.means, (1, k, points.means.shape[1]))
    ranked = np.lexsort((fit.errors, fit.counts.min(axis=1) < min_size))
    _, distinct = np.unique(np.sort(fit.counts[ranked], axis=1), axis=0, return_index=True)
    return fit.centres[ranked[np.sort(distinct)[: min(_STARTS, max(2, _CENTRES_IN_A_ROUND // k))]]]
