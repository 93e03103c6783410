"""Particle swarm k-means. A particle is K centres, and its fitness the error after one Lloyd round.

The published swarm starts at random points, and often ends far from the optimum when clusters are many. The
refined form starts by k-means++, lets particles keep their re-centred positions, and mutates the best.
It stops once the best has stopped improving, and the sooner the more starts reached that optimum by themselves.
"""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from loadmesh.arrays import Floats
from loadmesh.solvers.kmeans.lloyd import TOLERANCE, Fit
from loadmesh.solvers.kmeans.starts import (
    Partition,
    best_of,
    better_of,
    converge,
    leaders,
    partition,
    random_seeds,
    restarts,
    seeds,
)
from loadmesh.solvers.metrics import silhouette
from loadmesh.solvers.points import count_distinct, sample, within_squares
from loadmesh.solvers.rules import NearestCentre
from loadmesh.solvers.solution import Choice, Found, SolverOptions

INERTIA = 0.9, 0.4
PULL = 1.5
STALL = 10
SEARCH_ALL_UP_TO, SEARCH_SAMPLE = 50_000, 10_000
MUTATE_EVERY = 5
PATIENCE = 20
SAME_OPTIMUM = 1e-4


class Options(SolverOptions):
    form: Literal["refined", "published"] = "refined"
    n_particles: PositiveInt = 30
    max_iter: PositiveInt = 50
    tol: NonNegativeFloat = TOLERANCE


def _by_silhouette(points: Floats, rng: np.random.Generator, min_size: float) -> Choice:
    scores = {}
    for k in range(2, count_distinct(points, 8) + 1):
        fit = restarts(points, k, rng, 10, min_size=min_size)
        if k == 2 or fit.counts[fit.best].min() >= min_size:
            # One sample for every K, so that its noise does not decide between them.
            scores[k] = silhouette(points, fit.assignment.labels[fit.best], np.random.default_rng(0), 3000)
    k = max(scores, key=scores.__getitem__, default=1)
    return Choice(k, "silhouette", f"K = {k} has the best silhouette ({scores.get(k, 0):.2f}) among 2 to 8.")


def _mutants(points: Floats, best: Partition, rng: np.random.Generator, min_size: float) -> Fit:
    """Move one centre, likelier one that is cheap to merge away, to a point drawn by squared distance.

    With many features all points lie about as far out, even in a cluster that holds two, and a centre put on one
    wins no other. So every other mutant draws by how much looser than usual a point's cluster is, and goes only
    a little way from that cluster's centre, which halves it.
    """
    k = len(best.centres)
    count = min(4 + k // 2, 16)
    apart = np.square(best.centres[:, None] - best.centres).sum(axis=2) + np.diag(np.full(k, np.inf))
    sizes = best.counts + 1
    merging = (apart / (1 / sizes[:, None] + 1 / sizes)).min(axis=1)
    odds = 1 / (1 + np.argsort(np.argsort(merging)))
    squares = within_squares(points, best.labels, best.centres)
    spreads = np.bincount(best.labels, squares, k) / best.counts.clip(min=1)
    ladders = np.cumsum(squares), np.cumsum((spreads - np.median(spreads)).clip(min=0)[best.labels])
    targets = [np.searchsorted(ladders[i % 2], rng.random() * ladders[i % 2][-1]) for i in range(count)]
    starts = np.repeat(best.centres[None], count, axis=0)
    moved = rng.choice(k, count, p=odds / odds.sum())
    own, reach = best.centres[best.labels[targets]], np.resize([1, 0.1], count)[:, None]
    starts[np.arange(count), moved] = own + reach * (points[targets] - own)
    return converge(points, starts, min_size=min_size)


def _swarm(
    points: Floats, k: int, rng: np.random.Generator, options: Options, min_size: float
) -> tuple[Floats, Floats, int]:
    """The best positions found, their errors, and the number of steps."""
    refined = options.form == "refined"

    def scatter(count: int) -> Floats:
        return (seeds if refined else random_seeds)(points, k, rng, count)

    positions = scatter(options.n_particles)
    velocities = np.zeros_like(positions)
    own_best, own_error = positions.copy(), np.full(len(positions), np.inf)
    stalled = np.zeros(len(positions), int)
    optima: list[tuple[Floats, Floats]] = []
    champion: Partition | None = None
    scored: Fit | None = None
    last_step = PATIENCE
    for step, inertia in enumerate(np.linspace(*INERTIA, options.max_iter)):
        scored = converge(points, positions, max_rounds=1, after=scored)
        errors = np.where(scored.counts.min(axis=1) < min_size, 2 * scored.errors, scored.errors)
        if refined:
            positions = scored.centres
        better = errors < own_error
        own_best[better], own_error[better] = positions[better], errors[better]
        stalled = np.where(better, 0, stalled + 1)
        leader = own_error.argmin()

        if refined and step % MUTATE_EVERY == 0:
            if champion is None:
                fit = converge(points, own_best, min_size=min_size)
            else:
                fit = _mutants(points, champion, rng, min_size)
            optima.append((fit.centres, fit.errors))
            previous, champion = champion, better_of([partition(fit), *filter(None, [champion])], min_size)
            near = champion.error * (1 + SAME_OPTIMUM)
            if previous is None:
                agreeing = np.mean(fit.errors <= near)
                last_step = 0 if agreeing > 0.9 else MUTATE_EVERY if agreeing > 0.5 else PATIENCE
            elif previous.error > near:
                last_step = step + PATIENCE
            if step >= last_step:
                break
            own_best[leader], own_error[leader] = champion.centres, champion.error

        own_pull, swarm_pull = PULL * rng.random((2, *positions.shape))
        velocities = (
            inertia * velocities + own_pull * (own_best - positions) + swarm_pull * (own_best[leader] - positions)
        )
        positions = positions + velocities
        if (tired := stalled >= STALL).any():
            positions[tired], velocities[tired], stalled[tired] = scatter(tired.sum()), 0, 0
    optima.append((own_best, own_error))
    found, scores = map(np.concatenate, zip(*optima, strict=True))
    return found, scores, step + 1


def fit(points: Floats, k: int | None, rng: np.random.Generator, options: Options) -> Found:
    some = points if len(points) <= SEARCH_ALL_UP_TO else sample(points, max(SEARCH_SAMPLE, 4 * (k or 0)), rng)
    min_size = options.min_size * len(some) / len(points)
    choice = Choice.given(k) if k else _by_silhouette(some, rng, min_size)
    starts, steps = some[None, :1], 1
    if choice.k > 1:
        centres, errors, steps = _swarm(some, choice.k, rng, options, min_size)
        starts = leaders(centres, errors, 4 if options.form == "refined" else 1)
    best = best_of(points, starts, min_size=options.min_size, tol=options.tol)
    return Found(NearestCentre(centres=best.centres), choice, {"iterations": steps})
