"""Choosing K and the starts from the published summary. The leading site does this for all, and it costs nothing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.federation.summary import slot_radii
from loadmesh.model.record import Choice, Summary, SweepPoint
from loadmesh.solvers.choose_k import KS, pick, sweep, sweep_choice
from loadmesh.solvers.closeness import closeness
from loadmesh.solvers.kmeans.lloyd import Fit
from loadmesh.solvers.kmeans.starts import converge, seeds
from loadmesh.solvers.peaks.weighted import count_weighted_peaks
from loadmesh.solvers.registry import solve
from loadmesh.solvers.solution import Candidate

_RESTARTS = 60
_DRAWN = 2500
_BENEFIT = 1.0  # of the doubt on a slot's count
_SURE = 2.5  # standard deviations
# Among many customers slots are so fine that density would dip between any two of them.
_LEAST_RADIUS = 0.2
_SWEPT = 12
_SLOTS_FOR_A_SEGMENT = 3
# On the summary the largest segment can come out about this much too large.
_SHARE_SLACK = 0.05


class Wish(NamedTuple):
    """What the starts are to be. `kept` has the last model's centres, on today's basis."""

    k: int | None
    inherited: bool  # K is the last model's
    kept: Floats | None
    votes: Mapping[int, int]  # none in a private run
    solver: str
    min_size: float
    starts: int


class Starts(NamedTuple):
    centres: Floats  # (starts, K, features); empty if no K is possible
    choice: Choice
    neighbours: dict[int, tuple[Floats, Floats]]  # centres and counts at the K on either side


def plan_starts(summary: Summary, wish: Wish, rng: np.random.Generator) -> Starts:
    points = stand_ins(summary, max(_DRAWN, 20 * (wish.k or 0)), rng)
    each = summary.counts.sum() / len(points)
    # Few slots cannot show many segments, and would flatter them.
    most = max(KS.start, min(KS[-1], len(summary.counts) // _SLOTS_FOR_A_SEGMENT))
    candidates = sweep(points, rng, ks=range(KS.start, most + 1), min_size=wish.min_size / each, count=_SWEPT)
    k, choice = _choose(summary, candidates, wish)
    if k is None:
        return Starts(np.empty(0), choice, {})
    best = {c.k: (c.fit.centres[c.fit.best], each * c.fit.counts[c.fit.best]) for c in candidates}
    found = [best[k][0]] if k in best else []
    # A small group that is taken for too small is lost for good, while the rounds can still correct the opposite.
    hopeful = summary.model_copy(update={"counts": summary.counts + _BENEFIT * summary.count_errors})
    return Starts(
        _search(hopeful, stand_ins(hopeful, len(points), rng), k, found, wish, rng),
        choice,
        {n: best[n] for n in (k - 1, k + 1) if n in best},
    )


def _choose(summary: Summary, candidates: list[Candidate], wish: Wish) -> tuple[int | None, Choice]:
    def choice(source: str, note: str, ties: list[int] | None = None) -> Choice:
        swept = [SweepPoint.model_validate(candidate, from_attributes=True) for candidate in candidates]
        return Choice(source=source, note=note, votes=dict(wish.votes), sweep=swept, ties=ties or [])

    if wish.k:
        return wish.k, choice("given", "K is the previous model's." if wish.inherited else "K was given.")
    k, why = _by_votes(wish.votes) if wish.votes else _by_peaks(summary, wish.min_size)
    if k and k <= len(summary.counts):
        fit = _settled(summary, seeds(summary.means, k, np.random.default_rng(k), _RESTARTS, summary.counts), wish)
        if fit.counts[fit.best].min() >= wish.min_size:
            return k, choice("density_peaks", why)
    why += " Some of those segments would be too small to publish." * bool(k)
    if not candidates:
        return None, choice("sweep", why)
    lenient = [c._replace(largest_share=c.largest_share - _SHARE_SLACK) for c in candidates]
    best, ties = pick(lenient)
    note = f"{why} {sweep_choice(lenient).note}"
    if (k := min([best.k, *ties])) < best.k and not wish.votes:
        note += f" With noise, the smallest of those is the surest, so K = {k}."
        return k, choice("sweep", note, sorted({best.k, *ties} - {k}))
    return best.k, choice("sweep", note, ties)


def _by_votes(votes: Mapping[int, int]) -> tuple[int | None, str]:
    sites, cast = sum(votes.values()), {k: count for k, count in votes.items() if k >= 2}
    if 2 * sum(cast.values()) <= sites:
        return None, f"{sites - sum(cast.values())} of {sites} sites see no clear density peaks."
    # On a tie the larger count wins: a site may lack a type, but does not invent one.
    k = max(cast, key=lambda k: (cast[k], k))
    return k, f"{cast[k]} of {sites} sites see {k} density peaks."


def _by_peaks(summary: Summary, min_size: float) -> tuple[int | None, str]:
    blur = np.square(summary.errors) * summary.means.shape[1]
    # A stray slot that noise has filled must not count as a peak.
    sure = (summary.counts - _SURE * summary.count_errors).clip(min=1e-3)
    k = count_weighted_peaks(summary.means, sure, 2 * max(summary.radius, _LEAST_RADIUS) ** 2 + blur, min_size)
    return k, f"The sites' summary has {k or 'no'} clear density peaks."


def _settled(summary: Summary, starts: Floats, wish: Wish) -> Fit:
    return converge(summary.means, starts, weights=summary.counts, min_size=wish.min_size)


def stand_ins(summary: Summary, count: int, rng: np.random.Generator) -> Floats:
    """Points that are spread as the summary says the customers are."""
    edges = np.cumsum(summary.counts) / summary.counts.sum()
    slot = np.searchsorted(edges, (np.arange(count) + 0.5) / count)
    variances, axes = np.linalg.eigh(summary.covariance)
    # Slots have taken up much of the spread along the main axes, so what is left within them is rounder.
    within = np.sqrt(variances.clip(min=1e-9))
    spread = rng.standard_normal((count, len(axes))) * np.sqrt(within / within.sum()) * slot_radii(summary)[slot, None]
    return summary.means[slot] + spread @ axes.T


def _search(
    summary: Summary, points: Floats, k: int, found: list[Floats], wish: Wish, rng: np.random.Generator
) -> Floats:
    """The best few distinct results of restarts on the slots, of the run's solver, and of the last centres."""
    found += [solve(wish.solver, points, k, rng).centres] if wish.solver != "kmeans" else []
    found += [] if wish.kept is None else [wish.kept]
    found += list(seeds(points, k, rng, 4))
    if len(summary.counts) >= k:
        fit = _settled(summary, seeds(summary.means, k, rng, _RESTARTS, summary.counts), wish)
        found += list(_distinct(fit, wish.min_size)[:8])
    floor = wish.min_size * len(points) / summary.counts.sum()
    fit = converge(points, np.array([centres for centres in found if len(centres) == k]), min_size=floor, tol=1e-4)
    best = _distinct(fit, floor)
    # Seeding seldom lands in a small, far group, so the likeliest one gets a try in place of each other centre.
    far = summary.means[np.argmax(summary.counts * closeness(summary.means, best[0]).distance ** 4)]
    swaps = [np.vstack([np.delete(best[0], j, axis=0), far]) for j in range(min(k, 8))]
    return _distinct(converge(points, np.concatenate([best[: wish.starts], swaps]), min_size=floor, tol=1e-4), floor)[
        : wish.starts
    ]


def _distinct(fit: Fit, min_size: float) -> Floats:
    ranked = np.lexsort((fit.errors, fit.counts.min(axis=1) < min_size))
    _, distinct = np.unique(np.sort(fit.counts[ranked], axis=1), axis=0, return_index=True)
    return fit.centres[ranked[np.sort(distinct)]]
