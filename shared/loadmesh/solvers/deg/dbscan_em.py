"""DEG: DBSCAN finds K and a start, EM fits a Gaussian mixture, and each point takes its likeliest part.

Where no count holds for half of the radii, density peaks settle it. Households form one blob, in which
neither finds anything; K and the start then come from k-means.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.choose_k import by_peaks, by_sweep
from loadmesh.solvers.deg.dbscan import MIN_SAMPLES, reachability
from loadmesh.solvers.deg.em import em, ridge_for, start_from
from loadmesh.solvers.kmeans.starts import partition, restarts
from loadmesh.solvers.peaks.counting import SAMPLE as PEAKS_SAMPLE
from loadmesh.solvers.points import sample
from loadmesh.solvers.solution import Choice, Found, SolverOptions

SWEEP_SAMPLE = 2000
GIVEN_RADIUS_SAMPLE = 20_000
FALLBACK_SAMPLE = 10_000
SURE_SHARE = 0.5
BLOB_RIDGE = 0.02
SEARCH_SAMPLE = 50_000
FINISHING_STEPS = 10


class Options(SolverOptions):
    eps: PositiveFloat | None = None
    min_samples: PositiveInt = MIN_SAMPLES
    max_iter: PositiveInt = 300
    tol: NonNegativeFloat = 1e-3


class _Start(NamedTuple):
    choice: Choice
    points: Floats
    labels: Callable[[], Ints]  # on demand, as DBSCAN's are often not used
    radius: float | None = None
    ridge: Floats | float = 0.0  # on top of the usual


def _by_dbscan(points: Floats, k: int | None, rng: np.random.Generator, options: Options) -> tuple[_Start, bool]:
    """DBSCAN's clusters in a sample, and whether their count is beyond doubt."""
    if options.eps:
        some = sample(points, GIVEN_RADIUS_SAMPLE, rng)
        # The count of neighbours that comes with a given radius is meant for all the points.
        thinned = max(2, round(options.min_samples * len(some) / len(points)))
        reach = reachability(some, min(thinned, options.min_samples))
        radius, sure = options.eps, True
    else:
        reach = reachability(sample(points, SWEEP_SAMPLE, rng), options.min_samples)
        radius, share = reach.radius(k)
        # On a line, chance leaves gaps at most radii.
        sure = share >= SURE_SHARE and points.shape[1] > 1
    count = reach.clusters(radius, reach.smallest)
    choice = Choice(count, "dbscan", f"DBSCAN finds {count} clusters at radius {radius:.3g}.")
    return _Start(choice, reach.points, partial(reach.labels, radius, reach.smallest), radius), sure


def _by_peaks(points: Floats, size: int, rng: np.random.Generator, options: Options) -> _Start | None:
    some = sample(points, size, rng)
    if not (peaks := by_peaks(some, rng, options.min_size * len(some) / len(points))):
        return None
    choice, labels = peaks
    return _Start(choice._replace(note=f"DBSCAN's count depends on its radius. {choice.note}"), some, lambda: labels)


def _start(points: Floats, k: int | None, rng: np.random.Generator, options: Options) -> _Start:
    start, sure = _by_dbscan(points, k, rng, options)
    if k and start.choice.k == k:
        return start._replace(choice=Choice.given(k))
    if not k and start.choice.k > 1 and sure:
        return start
    if not k and start.choice.k > 1 and len(points) > SWEEP_SAMPLE:
        # A second witness that agrees on a small sample spares the large one, which takes four times as long.
        counted = _by_peaks(points, SWEEP_SAMPLE, rng, options)
        if counted and counted.choice.k == start.choice.k:
            return start
    if not k and (counted := _by_peaks(points, PEAKS_SAMPLE, rng, options)):
        return start if counted.choice.k == start.choice.k else counted
    some = sample(points, max(FALLBACK_SAMPLE, k or 0), rng)
    min_size = options.min_size * len(some) / len(points)
    choice = Choice.given(k) if k else by_sweep(some, rng, min_size)
    note = f"DBSCAN finds no {k or 'clearly separate'} clusters, so EM starts from k-means. {choice.note}"
    best = partition(restarts(some, choice.k, rng, 10, min_size=min_size))
    # In one blob, directions with almost no variance would otherwise decide the likelihood, and the segments.
    ridge = BLOB_RIDGE * np.square(some - best.centres[best.labels]).mean(axis=0)
    return _Start(choice._replace(note=note), some, lambda: best.labels, ridge=ridge)


def fit(points: Floats, k: int | None, rng: np.random.Generator, options: Options) -> Found:
    start = _start(points, k, rng, options)
    many = np.asarray(sample(points, max(SEARCH_SAMPLE, k or 0), rng), np.float64)
    ridge = ridge_for(points) + start.ridge
    estimate = em(many, start_from(start.points, start.labels(), ridge), ridge, options.tol, options.max_iter)
    iterations = len(estimate.history)
    if len(many) < len(points):
        estimate = em(points, estimate.mixture, ridge, options.tol, FINISHING_STEPS)
        iterations += len(estimate.history)
    details = {
        "iterations": iterations,
        "converged": estimate.converged,
        "log_likelihood": estimate.history[-1],
        "radius": start.radius,
    }
    return Found(estimate.mixture, start.choice, details)
