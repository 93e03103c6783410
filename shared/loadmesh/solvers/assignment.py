"""Which centre each point belongs to, kept from round to round for several starts at once."""

import math

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.kernels.assign import TILE, compiled
from loadmesh.kernels.blocks import aligned, middle, round_up
from loadmesh.kernels.simd import LANES
from loadmesh.kernels.tally import advance, collect
from loadmesh.kernels.threads import in_parallel, over_chunks, thread_count

CHUNK = 16_384
# Under this many multiplications, waking another thread costs more than it saves.
WORK_PER_THREAD = 4_000_000


def _for_kernels(points: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    real = np.float32 if points.dtype == np.float32 else np.float64
    mass = np.empty(0) if weights is None else np.ascontiguousarray(weights, np.float64)
    if weights is not None and mass.shape != points.shape[:1]:
        raise ValueError(f"{len(points)} points cannot take weights of shape {mass.shape}")
    return np.ascontiguousarray(points, real), mass


class Assignment:
    """The labels (S, n) and the sums of S sets of K centres. They are the same for any number of threads."""

    def __init__(self, points: Floats, weights: Floats | None, starts: int, k: int) -> None:
        self._points, self._weights = _for_kernels(points, weights)
        if k < 1:
            raise ValueError("there must be at least one centre")
        n, d = points.shape
        self._assign = compiled(self._points.dtype.name)[0]
        self._origin = np.zeros(round_up(d), self._points.dtype)
        self._origin[:d] = middle(self._points) if n else 0
        self.labels = np.full((starts, n), -1, np.int32)
        self._due = np.zeros((starts, n), np.float32)
        self._travelled = np.zeros((starts, k))
        self._centres = np.full((starts, k, d), np.nan)
        # Equal chunks in a multiple of four share out evenly, whatever the number of starts.
        chunks = round_up(n // CHUNK + 1, 4) if n > CHUNK // 2 else 1
        self._sums = aligned(starts, chunks, k, round_up(d) + 8, dtype=np.float64)
        self._scratch: list[tuple[np.ndarray, ...]] = []

    def tally(self, centres: Floats, running: Ints) -> tuple[Floats, Floats]:
        """Assign the points to `centres[running]`, and return those starts' weights and weighted sums."""
        n, d = self._points.shape
        k = centres.shape[1]
        advance(centres, running, self._centres, self._travelled)
        work = len(running) * n * (k + 8) * (d + 8)
        workers = max(1, min(thread_count(), work // WORK_PER_THREAD, len(running) * self._sums.shape[1]))
        while len(self._scratch) < workers:
            queue = np.empty(min(n, CHUNK) + 2 * TILE, np.uint32)
            lines = np.zeros((round_up(k, 4), d + 1), np.float32)
            self._scratch.append((queue, aligned(2, round_up(d), LANES), lines, aligned(2, k + 1), aligned(2, TILE)))
        data = self._points, self._weights, self._origin, self._centres, running
        state = self._travelled, self.labels, self._due, self._sums
        in_parallel(
            lambda worker: self._assign(*data, *state, *self._scratch[worker], worker, workers),
            range(workers),
        )
        weights, sums = np.zeros((len(running), k)), np.zeros((len(running), k, d))
        collect(self._sums, running, weights, sums)
        return weights, sums


def nearest(points: Floats, centres: Floats) -> Ints:
    """The index of each point's nearest centre; the lowest one in a tie."""
    assignment = Assignment(points, None, 1, len(centres))
    assignment.tally(np.array(centres[None], np.float64, order="C"), np.zeros(1, np.int64))
    return assignment.labels[0]


def sum_of_squares(points: Floats, weights: Floats | None = None) -> float:
    """The weighted sum of the points' squared norms, in float64. It is finite only if they all are."""
    points, mass = _for_kernels(points, weights)
    add = compiled(points.dtype.name)[1]
    chunk = 2_000_000 // points.shape[1] + 1
    return math.fsum(over_chunks(lambda first, stop: add(points, mass, first, stop), len(points), chunk))
