"""Checking, sampling and averaging the points that a solver is given."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.threads import over_chunks
from loadmesh.errors import InputError
from loadmesh.solvers.kmeans.assignment import sum_of_squares


def checked(values: ArrayLike) -> Floats:
    """The values as a C-ordered table of finite float32 or float64."""
    return checked_with_squares(values)[0]


def checked_with_squares(values: ArrayLike) -> tuple[Floats, float]:
    """The check adds up the squares anyway, and a short k-means would spend a sixth of its time on doing it again."""
    try:
        points = np.asarray(values)
        points = np.ascontiguousarray(points, np.float32 if points.dtype == np.float32 else np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The points must be a table of numbers: {error}.") from error
    if points.ndim != 2 or not points.size:
        raise InputError(f"The points must have at least one row and one column, but their shape is {points.shape}.")
    if not (squares := sum_of_squares(points)) < 1e200:
        row, column = np.unravel_index(np.abs(points).argmax(), points.shape)
        raise InputError(
            f"Row {row}, column {column} of the points (counting from 0) is {points[row, column]}. "
            "NaN, infinity and values beyond 1e100 cannot be clustered: fill the value in or drop the row."
        )
    return points, squares


def check_k(points: Floats, k: int) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"The number of clusters must be a whole number from 1 up, not {k!r}.")
    if (distinct := count_distinct(points, k)) < k:
        raise InputError(
            f"Cannot make {k} clusters from {distinct} distinct point(s) (n_samples={len(points)}). "
            f"Ask for at most {distinct}, or add data."
        )


def count_distinct(points: Floats, enough: int) -> int:
    """The number of different rows, counted no further than `enough`."""
    seen: set[bytes] = set()
    step = min(2 * max(enough, 1), 256)
    for first in range(0, len(points), step):
        # Adding zero turns −0.0 into 0.0.
        seen.update(map(np.ndarray.tobytes, points[first : first + step] + 0.0))
        if len(seen) >= enough:
            return enough
    return len(seen)


def sample_rows(count: int, limit: int, rng: np.random.Generator) -> Ints:
    """All row numbers, or `limit` random ones in rising order."""
    return np.arange(count) if count <= limit else np.sort(rng.choice(count, limit, replace=False))


def sample(points: Floats, limit: int, rng: np.random.Generator) -> Floats:
    return points if len(points) <= limit else points[sample_rows(len(points), limit, rng)]


def cluster_means(points: Floats, labels: Ints, k: int) -> Floats:
    """(k, d); zeros for an empty cluster."""
    labels = labels.astype(np.intp)
    sums = np.stack([np.bincount(labels, column, k) for column in points.T], axis=1)
    return sums / np.bincount(labels, minlength=k).clip(min=1)[:, None]


def within_squares(points: Floats, labels: Ints, centres: Floats) -> Floats:
    """Each point's squared distance from its own centre."""

    def squares(first: int, stop: int) -> Floats:
        residuals = np.take(centres, labels[first:stop], axis=0) - points[first:stop]
        return np.einsum("ij,ij->i", residuals, residuals)

    return np.concatenate(over_chunks(squares, len(points), 200_000 // points.shape[1] + 1))
