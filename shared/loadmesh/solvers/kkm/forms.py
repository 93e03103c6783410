"""Kernel k-means, in three forms. Each prepares its matrix once, and can then be asked for any K."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blas import one_blas_thread
from loadmesh.compute.blocks import aligned
from loadmesh.compute.threads import in_parallel
from loadmesh.errors import InputError
from loadmesh.solvers.choose_k import sweep_choice
from loadmesh.solvers.davies_bouldin import rms_davies_bouldin
from loadmesh.solvers.kkm.gram import default_gamma, gram, over_gram, principal_components
from loadmesh.solvers.kkm.kernel_function import KernelFunction
from loadmesh.solvers.kkm.kernel_means import iterate
from loadmesh.solvers.kkm.trimming import trimmed
from loadmesh.solvers.kmeans.recentre import best_start
from loadmesh.solvers.kmeans.starts import best_of, converge, seeds
from loadmesh.solvers.points import cluster_means, count_distinct, sample, within_squares
from loadmesh.solvers.rules import NearestKernelMean, NearestPoint, Rule
from loadmesh.solvers.solution import Choice, Found, SolverOptions

EXACT_BY_DEFAULT, EXACT_LIMIT = 3000, 16_000
SAMPLES = {"exact": EXACT_LIMIT, "trimmed": 3000, "landmark": 100_000}
TINY_SHARE = 0.01


class Options(SolverOptions):
    form: Literal["auto", "exact", "trimmed", "landmark"] = "auto"
    kernel: Literal["gaussian", "polynomial", "sigmoid"] = "gaussian"
    gamma: PositiveFloat | None = None
    degree: PositiveInt = 3
    coef0: float = 1.0
    n_components: PositiveInt = 6
    n_landmarks: PositiveInt = 256
    n_init: PositiveInt = 10
    max_iter: PositiveInt = 100

    def function(self, points: Floats, gamma: float | None) -> KernelFunction:
        return KernelFunction(
            name=self.kernel, gamma=gamma or default_gamma(points), degree=self.degree, coef0=self.coef0
        )


class Result(NamedTuple):
    labels: Ints
    rule: Rule
    error: float  # in the kernel's space, per point
    iterations: int


Form = Callable[[int, float], Result]  # of K and the smallest size


def on_matrix(matrix: Floats, starts: Ints, k: int, min_size: float, max_iter: int) -> tuple[Ints, Floats, float, int]:
    """From the best of the labellings `starts` (S, n): labels, means' squared norms, error, iterations."""

    def run(start: Ints) -> tuple[Ints, Floats, Floats, int]:
        labels, sizes, norms = start.astype(np.int32), np.zeros(k), np.zeros(k)
        sums, settled = aligned(k, len(matrix), dtype=np.float64), np.full_like(labels, -1)
        return labels, sizes, norms, iterate(matrix, labels, sums, sizes, norms, settled, max_iter)

    labels, sizes, norms, iterations = (np.array(part) for part in zip(*in_parallel(run, list(starts)), strict=True))
    errors = matrix.trace(dtype=np.float64) - (sizes * np.where(sizes > 0, norms, 0)).sum(axis=1)
    best = best_start(sizes, errors, min_size)
    filled, compact = np.unique(labels[best], return_inverse=True)
    return compact, norms[best, filled], float(errors[best]) / len(matrix), int(iterations[best])


def _starts(images: Floats, k: int, rng: np.random.Generator, count: int) -> Ints:
    """k-means on the kernel's leading components leaves few points to move on the whole matrix."""
    return converge(images, seeds(images, k, rng, count)).assignment.labels


def _landmarks(
    points: Floats, function: KernelFunction, origin: Floats, count: int, k: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Nyström's method: landmarks, the map from kernel values to coordinates, and the points' coordinates."""
    landmarks = sample(points, max(count, 4 * k), rng)
    with one_blas_thread():
        values, vectors = np.linalg.eigh(gram(function, origin, landmarks).astype(np.float64))
    leading = np.flatnonzero(values > 1e-5 * np.abs(values).max())[-max(count // 4, 2 * k) :]
    mapping = (vectors[:, leading] / np.sqrt(values[leading])).astype(np.float32)
    mapping = mapping if len(leading) else np.zeros((len(landmarks), 1), np.float32)
    return landmarks, mapping, over_gram(function, origin, points, landmarks, lambda values: values @ mapping)


def _exact(points: Floats, most: int, rng: np.random.Generator, options: Options) -> Form:
    function, origin = options.function(points, options.gamma), points.mean(axis=0, dtype=np.float64)
    matrix = gram(function, origin, points)
    images = _landmarks(points, function, origin, options.n_landmarks, most, rng)[2]

    def cluster(k: int, min_size: float) -> Result:
        labels, norms, error, iterations = on_matrix(
            matrix, _starts(images, k, rng, options.n_init), k, min_size, options.max_iter
        )
        coefficients = (labels == np.arange(len(norms))[:, None]) / np.bincount(labels)[:, None]
        rule = NearestKernelMean(
            function=function, origin=origin, points=points, coefficients=coefficients, norms=norms
        )
        return Result(labels, rule, error, iterations)

    return cluster


def _trimmed(points: Floats, most: int, rng: np.random.Generator, options: Options) -> Form:
    whole = gram(options.function(points, options.gamma), points.mean(axis=0, dtype=np.float64), points)
    reduced = principal_components(whole, options.n_components, rng)
    matrix = trimmed(gram(options.function(reduced, None), np.zeros(reduced.shape[1]), reduced))

    def cluster(k: int, min_size: float) -> Result:
        labels, _, error, iterations = on_matrix(
            matrix, _starts(reduced, k, rng, options.n_init), k, min_size, options.max_iter
        )
        return Result(labels, NearestPoint(points=points, labels=labels.tolist()), error, iterations)

    return cluster


def _landmark(points: Floats, most: int, rng: np.random.Generator, options: Options) -> Form:
    function, origin = options.function(points, options.gamma), points.mean(axis=0, dtype=np.float64)
    landmarks, mapping, images = _landmarks(points, function, origin, options.n_landmarks, most, rng)

    def cluster(k: int, min_size: float) -> Result:
        best = best_of(images, seeds(images, k, rng, options.n_init), min_size=min_size, max_rounds=options.max_iter)
        coefficients, norms = (
            np.einsum("kr,mr->km", best.centres, mapping),
            np.square(best.centres).sum(axis=1),
        )
        rule = NearestKernelMean(
            function=function, origin=origin, points=landmarks, coefficients=coefficients, norms=norms
        )
        return Result(best.labels, rule, best.error / len(points), best.rounds)

    return cluster


class _Candidate(NamedTuple):
    k: int
    davies_bouldin: float
    largest_share: float


def _by_davies_bouldin(points: Floats, cluster: Form, min_size: float) -> tuple[Choice, Result]:
    floor = max(min_size, TINY_SHARE * len(points))
    results = {k: cluster(k, floor) for k in range(2, max(2, count_distinct(points, 8)) + 1)}
    candidates = []
    for k, result in results.items():
        sizes = np.bincount(result.labels, minlength=k).astype(float)
        if sizes.min() >= floor:
            means = cluster_means(points, result.labels, k)
            within = np.bincount(result.labels, within_squares(points, result.labels, means))
            candidates.append(
                _Candidate(k, rms_davies_bouldin(sizes, means, within.astype(float)), sizes.max() / len(points))
            )
    choice = sweep_choice(candidates)
    return choice, results[choice.k]


def fit(points: Floats, k: int | None, rng: np.random.Generator, options: Options) -> Found:
    form = options.form if options.form != "auto" else "exact" if len(points) <= EXACT_BY_DEFAULT else "landmark"
    if form == "exact" and len(points) > EXACT_LIMIT:
        raise InputError(
            f"Exact kernel k-means holds all pairs, so it takes at most {EXACT_LIMIT:,} points, "
            f"and there are {len(points):,}. Use the landmark form."
        )
    some = sample(points, SAMPLES[form], rng)
    min_size = options.min_size * len(some) / len(points)
    cluster = {"exact": _exact, "trimmed": _trimmed, "landmark": _landmark}[form](some, k or 8, rng, options)
    choice, result = (Choice.given(k), cluster(k, min_size)) if k else _by_davies_bouldin(some, cluster, min_size)
    return Found(result.rule, choice, {"form": form, "iterations": result.iterations, "kernel_error": result.error})
