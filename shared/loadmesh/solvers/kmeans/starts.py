"""k-means on one site: starts, and the Lloyd loop with nobody else to add to its sums."""

from typing import Any, NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import aligned, cloud, middle, round_up
from loadmesh.compute.threads import over_chunks
from loadmesh.solvers.kmeans.assignment import Assignment, sum_of_squares
from loadmesh.solvers.kmeans.lloyd import Fit, lloyd
from loadmesh.solvers.kmeans.recentre import best_start
from loadmesh.solvers.kmeans.seeding import plus_plus
from loadmesh.solvers.points import sample_rows

SEEDING_SAMPLE = 32_768
LABELS_AT_ONCE = 16_000_000
_SEEDING_WORK_PER_JOB = 16_000_000


class Partition(NamedTuple):
    labels: Ints  # by nearest centre
    centres: Floats
    counts: Floats
    error: float
    rounds: int


def seeds(points: Floats, k: int, rng: np.random.Generator, count: int, weights: Floats | None = None) -> Floats:
    """`count` greedy k-means++ starts (count, k, d), drawn from a sample if the points are many."""
    rows = np.arange(len(points)) if weights is None else np.flatnonzero(weights)
    rows = rows[sample_rows(len(rows), max(SEEDING_SAMPLE, 64 * k), rng)]
    # Drawing in sorted order makes a weight of 2 the same as a repeated row, and the rows' order irrelevant.
    rows = rows[np.argsort(np.einsum("ij,j->i", points[rows], np.cos(np.arange(points.shape[1]))))]
    sample = cloud(points[rows])
    mass = aligned(round_up(len(rows)))
    mass[: len(rows)] = 1 if weights is None else weights[rows] / weights.max()
    uniforms = rng.random((count, k, 2 + int(np.log(k))))
    chosen = np.zeros((count, k), np.int64)

    def draw(first: int, stop: int) -> None:
        scratch, ladder = aligned(3, len(mass)), np.empty(len(sample.blocks))
        plus_plus(sample.rows, sample.blocks, mass, uniforms[first:stop], chosen[first:stop], scratch, ladder)

    over_chunks(draw, count, _SEEDING_WORK_PER_JOB // (uniforms[0].size * sample.blocks.size) + 1)
    return points[rows[chosen]].astype(np.float64)


def random_seeds(points: Floats, k: int, rng: np.random.Generator, count: int) -> Floats:
    return points[[rng.choice(len(points), k, replace=False) for _ in range(count)]].astype(np.float64)


def distant_origin(points: Floats) -> Floats | None:
    """The points' middle, if it is so far from zero that sums of squares would drown their spread."""
    origin = middle(points).astype(np.float64)
    offsets = (points[:: len(points) // 64 + 1] - origin).ravel()
    return origin if origin @ origin * len(offsets) > 1e4 * len(origin) * (offsets @ offsets) else None


class _Alone(Assignment):
    async def total(self, centres: Floats, running: Ints) -> tuple[Floats, Floats]:
        return self.tally(centres, running, more=True)


def converge(
    points: Floats,
    starts: Floats,
    *,
    weights: Floats | None = None,
    squares: float | None = None,
    after: Fit | None = None,
    **limits: Any,
) -> Fit:
    """Run `lloyd` on these points alone. The best start's labels, counts and error are by nearest centre.

    `squares` is the points' plain sum of squares, if it is known. `after` is an earlier fit of the same points and
    shape, whose assignment is taken over to save work. Takes 8 bytes for each point and start.
    """
    origin = distant_origin(points)
    if origin is not None:
        points, starts = points - origin, starts - origin
    if squares is None or origin is not None or weights is not None:
        squares = sum_of_squares(points, weights)
    assignment = after.assignment if after else _Alone(points, weights, *starts.shape[:2])
    try:
        lloyd(assignment, starts, total_squares=squares, **limits).send(None)
    except StopIteration as finished:
        fit: Fit = finished.value
    (counts,), (sums,) = fit.assignment.tally(fit.centres, np.array([fit.best]))
    centres = fit.centres[fit.best]
    fit.counts[fit.best] = counts
    fit.errors[fit.best] = max(squares - (centres * (2 * sums - counts[:, None] * centres)).sum(), 0)
    return fit if origin is None else fit._replace(centres=fit.centres + origin)


def restarts(
    points: Floats,
    k: int,
    rng: np.random.Generator,
    count: int,
    *,
    weights: Floats | None = None,
    min_size: float = 1,
) -> Fit:
    """`count` k-means++ starts, each run to convergence."""
    return converge(points, seeds(points, k, rng, count, weights), weights=weights, min_size=min_size)


def partition(fit: Fit) -> Partition:
    """The best start of a result of `converge`."""
    labels = fit.assignment.labels[fit.best]
    labels = labels.copy() if len(fit.errors) > 1 else labels
    return Partition(labels, fit.centres[fit.best], fit.counts[fit.best], float(fit.errors[fit.best]), fit.rounds)


def better_of(ends: list[Partition], min_size: float) -> Partition:
    counts, errors = np.array([end.counts for end in ends]), np.array([end.error for end in ends])
    return ends[best_start(counts, errors, min_size)]


def best_of(points: Floats, starts: Floats, *, min_size: float = 1, **options: Any) -> Partition:
    """The best result of `converge` from any of `starts`, taken in batches so that memory stays bounded."""
    if len(starts) * len(points) < LABELS_AT_ONCE:
        return partition(converge(points, starts, min_size=min_size, **options))
    batches = np.array_split(starts, min(len(starts), len(starts) * len(points) // LABELS_AT_ONCE + 1))
    return better_of([partition(converge(points, batch, min_size=min_size, **options)) for batch in batches], min_size)


def leaders(centres: Floats, errors: Floats, count: int = 4) -> Floats:
    """The best few results on a sample, one for each optimum: the full data may rank them otherwise."""
    order = np.argsort(errors, kind="stable")
    distinct = np.diff(errors[order], prepend=-np.inf) > 2e-4 * errors[order]
    return centres[order[distinct][:count]]
