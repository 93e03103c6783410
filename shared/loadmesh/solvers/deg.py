"""DEG: DBSCAN finds K and the start, EM fits a Gaussian mixture, and every point takes its likeliest component."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.choose_k import choose
from loadmesh.solvers.dbscan import MIN_SAMPLES, reachability
from loadmesh.solvers.em import em, ridge_for, start_from
from loadmesh.solvers.kmeans import partition, restarts
from loadmesh.solvers.points import sample
from loadmesh.solvers.solution import Choice, Found, SolverOptions

SWEEP_SAMPLE = 2000
GIVEN_RADIUS_SAMPLE = 20_000
SEARCH_SAMPLE = 50_000
FINISHING_STEPS = 10


class Options(SolverOptions):
    eps: PositiveFloat | None = None
    min_samples: PositiveInt = MIN_SAMPLES
    max_iter: PositiveInt = 300
    tol: NonNegativeFloat = 1e-3


def _by_dbscan(
    points: Floats, k: int | None, rng: np.random.Generator, options: Options
) -> tuple[Floats, Ints, float] | None:
    """A sample, its labels and the radius, if DBSCAN finds `k` clusters, or with no `k` several."""
    some = sample(points, GIVEN_RADIUS_SAMPLE if options.eps else SWEEP_SAMPLE, rng)
    # A given radius comes with a count of neighbours that is meant for all the points.
    thinned = (
        max(2, round(options.min_samples * len(some) / len(points))) if options.eps else options.min_samples
    )
    reach = reachability(some, min(thinned, options.min_samples))
    radius = options.eps or reach.radius(k)
    if radius is None:
        return None
    labels = reach.labels(radius, reach.smallest)
    count = labels.max() + 1
    return (some, labels, radius) if (count == k if k else count > 1) else None


def fit(points: Floats, k: int | None, rng: np.random.Generator, options: Options) -> Found:
    many = np.asarray(sample(points, max(SEARCH_SAMPLE, k or 0), rng), np.float64)
    radius = None
    if start := _by_dbscan(points, k, rng, options):
        some, labels, radius = start
        count = int(labels.max()) + 1
        choice = (
            Choice.given(k)
            if k
            else Choice(count, "dbscan", f"DBSCAN finds {count} clusters at radius {radius:.3g}.")
        )
    else:
        choice = choose(points, k, rng, options.min_size)
        missed = f"no {k} clusters" if k else "no separate clusters"
        choice = choice._replace(note=f"DBSCAN finds {missed}, so EM starts from k-means. {choice.note}")
        some = sample(many, max(10_000, choice.k), rng)
        labels = partition(
            restarts(some, choice.k, rng, 10, min_size=options.min_size * len(some) / len(points))
        ).labels

    ridge = ridge_for(points)
    estimate = em(many, start_from(some, labels, ridge), ridge, options.tol, options.max_iter)
    iterations = len(estimate.history)
    if len(many) < len(points):
        estimate = em(points, estimate.mixture, ridge, options.tol, FINISHING_STEPS)
        iterations += len(estimate.history)
    details = {
        "iterations": iterations,
        "converged": estimate.converged,
        "log_likelihood": estimate.history[-1],
        "radius": radius,
    }
    return Found(estimate.mixture, choice, details)
