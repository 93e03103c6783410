"""Which centre each point belongs to, kept from round to round for several starts at once."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import aligned, middle, round_up
from loadmesh.compute.board import EXPECTED, PLACES
from loadmesh.compute.simd import LANES
from loadmesh.compute.threads import beside, over_chunks, recall, thread_count
from loadmesh.solvers.kmeans.assign import TILE, compiled
from loadmesh.solvers.kmeans.tally import advance, collect

CHUNK = 16_384
# Multiplications in a round that pay for starting another thread.
_WORK_PER_ASSISTANT = 2_000_000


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
        self._origin = np.zeros(round_up(d), self._points.dtype)
        self._origin[:d] = middle(self._points) if n else 0
        self.labels = np.full((starts, n), -1, np.int32)
        self._due = np.zeros((starts, n), np.float32)
        self._travelled = np.zeros((starts, k))
        self._centres = np.full((starts, k, d), np.nan)
        self._work = n * (k + 8) * (d + 8)
        is_small = n <= CHUNK // 4 and (n < 1024 or self._work < _WORK_PER_ASSISTANT)
        # Equal chunks in a multiple of four share out evenly, whatever the number of starts.
        chunks = 1 if is_small else round_up(n // CHUNK + 1, 4)
        self._sums = aligned(starts, chunks, k, round_up(d) + 8, dtype=np.float64)
        self._running, self._board = np.zeros(starts, np.int64), aligned(PLACES, dtype=np.int64)
        self._assign = self._with_scratch()
        self._assistants: dict[int, tuple[Future[None], Callable[[int], None]]] = {}

    def tally(self, centres: Floats, running: Ints, *, more: bool = False) -> tuple[Floats, Floats]:
        """Assign the points to `centres[running]`, and return those starts' weights and weighted sums.

        `more` keeps the other threads ready for a call that is about to follow.
        """
        if centres.shape != self._centres.shape:  # the kernels check no bounds
            raise ValueError(f"the centres have the shape {centres.shape}, not {self._centres.shape}")
        k, d = centres.shape[1:]
        advance(centres, running, self._centres, self._travelled)
        work = len(running) * self._work
        wanted = min(thread_count(), work // _WORK_PER_ASSISTANT + 1, len(running) * self._sums.shape[1]) - 1
        self._running[: len(running)] = running
        self._board[EXPECTED] = True
        for number in range(wanted):
            assistant, assign = self._assistants.get(number) or (None, self._with_scratch())
            if assistant is None or assistant.done():
                self._assistants[number] = beside(assign, 0), assign
        self._assign(len(running))
        if not more:
            self._dismiss()
        weights, sums = np.zeros((len(running), k)), np.zeros((len(running), k, d))
        collect(self._sums, running, weights, sums)
        return weights, sums

    def _dismiss(self) -> None:
        """Wait for them, so that this memory is free again before the next assignment asks for its own."""
        self._board[EXPECTED] = False
        recall(assistant for assistant, _ in self._assistants.values())

    def _with_scratch(self) -> Callable[[int], None]:
        """The kernel on this state, for one thread."""
        (n, d), k = self._points.shape, self._centres.shape[1]
        data = self._points, self._weights, self._origin, self._centres, self._running
        state = self._travelled, self.labels, self._due, self._sums
        queue, lines = np.empty(min(n, CHUNK) + 2 * TILE, np.uint32), np.zeros((round_up(k, 4), d + 1), np.float32)
        scratch = queue, aligned(2, round_up(d), LANES), lines, np.zeros((2, k + 1), np.float32), aligned(2, TILE)
        return partial(compiled(self._points.itemsize)[0], *data, *state, *scratch, self._board)


def nearest(points: Floats, centres: Floats) -> Ints:
    """The index of each point's nearest centre; the lowest one in a tie."""
    assignment = Assignment(points, None, 1, len(centres))
    assignment.tally(np.array(centres[None], np.float64, order="C"), np.zeros(1, np.int64))
    return assignment.labels[0]


def sum_of_squares(points: Floats, weights: Floats | None = None) -> float:
    """The weighted sum of the points' squared norms, in float64. It is finite only if they all are."""
    points, mass = _for_kernels(points, weights)
    add = compiled(points.itemsize)[1]
    chunk = 2_000_000 // points.shape[1] + 1
    return math.fsum(over_chunks(lambda first, stop: add(points, mass, first, stop), len(points), chunk))
