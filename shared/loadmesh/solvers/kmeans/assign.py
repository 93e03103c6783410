"""The assignment half of a Lloyd round.

Three rules make it quick while its labels stay those of plain float64 arithmetic:

- A point whose two nearest centres differ by a gap cannot change cluster until its own centre and any other
  have travelled that far between them. It is `due` then, and is not read before.
- Due points are scored 32 at a time in float32. A gap within that arithmetic's error is redone in float64.
- Sums change only for the points that move.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import row_squares
from loadmesh.compute.board import JOBS, finish, post, take
from loadmesh.compute.jit import inner, kernel
from loadmesh.compute.simd import (
    IS_WIDE,
    LANES,
    SQUARE,
    converted,
    fill,
    if_less,
    load,
    load_first,
    prefetch,
    sqrt,
    store,
    total,
    transpose,
)

TILE = 2 * LANES
FAR = np.float32(1e30)


@inner
def _gather(points: Floats, queue: Ints, first: int, origin: Floats, tile: Floats) -> None:
    """Copy the queue's next 32 points, less the origin, into `tile` (2, features, 16)."""
    d = points.shape[1]
    for lane in range(0, TILE, SQUARE):
        picks = queue[first + lane :]
        for f in range(0, d, SQUARE):
            transpose(points, picks, f, origin, tile, (lane // LANES * tile.shape[1] + f) * LANES + lane % LANES)
            for row in range(SQUARE if f * points.itemsize % 64 == 0 else 0):
                prefetch(points, picks[np.uint64(TILE + row)] * d + f)
                if SQUARE * points.itemsize > 64:
                    prefetch(points, picks[np.uint64(TILE + row)] * d + f + SQUARE // 2)


@inner
def _keep_two(state: Any, score: Any, centre: int) -> Any:
    best, second, label = state
    return min(score, best), min(max(score, best), second), if_less(score, best, centre, label)


@inner
def _norms(tile: Floats, half: int, d: int) -> Any:
    """Four sums run side by side, as each must wait for its own last step."""
    a = b = c = e = fill(np.float32(0))
    for place in range(half * tile.shape[1] * LANES, (half * tile.shape[1] + d) * LANES, 4 * LANES):
        w, x = load(tile, place), load(tile, place + LANES)
        y, z = load(tile, place + 2 * LANES), load(tile, place + 3 * LANES)
        a, b, c, e = a + w * w, b + x * x, c + y * y, e + z * z
    return (a + b) + (c + e)


@inner
def _write_gaps(norm: Any, reach: float, half: int, d: int, state: Any, found: Floats) -> None:
    best, second, label = state
    # A squared distance q to c is off by under (d + 8)·2⁻²⁴·(|x| + |c|)². |c| is at most `reach`, and at most
    # |x| + √q, which keeps one far centre from spoiling the bound for all.
    error, near, far = (d + 8) * 2.0**-24, best + norm, second + norm
    span = sqrt(norm) + reach
    upper = sqrt(near + min(span * span, norm * 8 + near * 2) * error + 1e-30)
    lower = sqrt(max(far - min(span * span, norm * 8 + far * 2) * error - 1e-30, 0))
    store(found, half * LANES, label)
    store(found, TILE + half * LANES, lower - upper)


@inner
def _score(tile: Floats, lines: Floats, reach: float, found: Floats) -> None:
    """Write each point's nearest centre, and a lower bound on its gap, to the two rows of `found`."""
    d = lines.shape[1] - 1
    # Where the registers hold only one half's sums, the compiler drops all that concerns `right`.
    for half in range(1 if IS_WIDE else 2):
        left = right = fill(FAR), fill(FAR), fill(np.float32(0))
        for j in range(0, len(lines), 4):
            a0 = b0 = fill(lines[j, d])
            a1 = b1 = fill(lines[j + 1, d])
            a2 = b2 = fill(lines[j + 2, d])
            a3 = b3 = fill(lines[j + 3, d])
            for f in range(d):
                a, b = load(tile, (half * tile.shape[1] + f) * LANES), load(tile, (tile.shape[1] + f) * LANES)
                c0, c1, c2, c3 = lines[j, f], lines[j + 1, f], lines[j + 2, f], lines[j + 3, f]
                a0, a1, a2, a3 = a0 + a * c0, a1 + a * c1, a2 + a * c2, a3 + a * c3
                b0, b1, b2, b3 = b0 + b * c0, b1 + b * c1, b2 + b * c2, b3 + b * c3
            left = _keep_two(_keep_two(_keep_two(_keep_two(left, a0, j), a1, j + 1), a2, j + 2), a3, j + 3)
            right = _keep_two(_keep_two(_keep_two(_keep_two(right, b0, j), b1, j + 1), b2, j + 2), b3, j + 3)
        _write_gaps(_norms(tile, half, d), reach, half, d, left, found)
        if IS_WIDE:
            _write_gaps(_norms(tile, 1, d), reach, 1, d, right, found)


@inner
def _exactly_nearest(points: Floats, i: int, centres: Floats) -> int:
    best, label = np.inf, 0
    for j in range(len(centres)):
        squares = row_squares(points, i, centres, j)
        if squares < best:
            best, label = squares, j
    return label


@inner
def _add_point(points: Floats, i: int, weight: float, sign: int, sums: Floats, label: int) -> None:
    d, width = points.shape[1], sums.shape[1]
    for f in range(0, d, LANES):
        x = converted(load_first(points, i * d + f, d - f), sums)
        store(sums, label * width + f, load(sums, label * width + f) + x * (sign * weight))
    sums[np.uint64(label), np.uint64(width - 1)] += sign
    sums[np.uint64(label), np.uint64(width - 2)] += sign * weight


@inner
def _draw_lines(centres: Floats, origin: Floats, lines: Floats) -> float:
    """|x − c|² − |x|² is linear in x: `lines` take its slopes and constants. Returns the largest |c|."""
    k, d = centres.shape
    largest = 0.0
    for j in range(k):
        norm = 0.0
        for f in range(d):
            c = centres[j, f] - origin[f]
            lines[j, f] = -2 * c
            norm += c * c
        lines[j, d], largest = norm, max(largest, norm)
    for j in range(k, len(lines)):
        lines[j, d] = FAR
    return np.sqrt(largest)


def _assign(
    points: Floats,
    weights: Floats,
    origin: Floats,
    centres: Floats,
    running: Ints,
    travelled: Floats,
    labels: Ints,
    due: Floats,
    sums: Floats,
    queue: Ints,
    tile: Floats,
    lines: Floats,
    limits: Floats,
    found: Floats,
    board: Ints,
    starts: int,
) -> None:
    """Bring `labels` and `due` (S, n) and `sums` (S, chunks, K, width) up to date for `running[:starts]`.

    An assistant gives 0 starts, and helps with whatever rounds are posted on the `board`.
    A row of `sums` ends with the cluster's weight and its number of points. `queue` to `found` are scratch.
    """
    n, chunks = len(points), sums.shape[1]
    if starts:
        post(board, chunks * starts)
    while True:
        job = take(board, starts > 0)
        if job < 0:
            return
        chunk, place = divmod(job, board[JOBS] // chunks)
        start = running[place]
        own_labels, own_due, own_sums = labels[start], due[start], sums[start, chunk]
        # The travel, rounded up and down. Labels start at −1, so in the first row a cluster is one place on.
        for j in range(travelled.shape[1]):
            limits[0, j + 1], limits[1, j] = travelled[start, j] * (1 + 1e-6), travelled[start, j] * (1 - 1e-6)
        waiting = np.uint64(0)
        for index in range(np.uint64(chunk * n // chunks), np.uint64((chunk + 1) * n // chunks)):
            queue[waiting] = index
            waiting += np.uint64(own_due[index] <= limits[0, np.uint64(own_labels[index] + 1)])
        count = int(np.int64(waiting))
        for place in range(count, count + 2 * TILE):
            queue[place] = 0
        reach = _draw_lines(centres[start], origin, lines)
        for first in range(0, count, TILE):
            _gather(points, queue, first, origin, tile)
            _score(tile, lines, reach, found)
            # Who moves cannot be predicted, so movers are listed without a branch, over the places already read.
            movers = np.uint64(0)
            for lane in range(min(TILE, count - first)):
                i = queue[np.uint64(first + lane)]
                label, gap = np.int32(found[0, lane]), found[1, lane]
                if not gap > 0:
                    label, gap = np.int32(_exactly_nearest(points, i, centres[start])), np.float32(0)
                own_due[i] = limits[1, np.uint32(label)] + gap
                old, own_labels[i] = own_labels[i], label
                queue[movers], found[0, movers] = i, old
                movers += np.uint64(label != old)
            for mover in range(movers):
                i, old = queue[mover], np.int32(found[0, mover])
                weight = weights[i] if len(weights) else 1.0
                _add_point(points, i, weight, 1, own_sums, own_labels[i])
                if old >= 0:
                    _add_point(points, i, weight, -1, own_sums, old)
        finish(board)


def _sum_squares(points: Floats, weights: Floats, first: int, stop: int) -> float:
    d = points.shape[1]
    squares = fill(0.0)
    if len(weights):
        for i in range(first, stop):
            for f in range(0, d, LANES):
                x = converted(load_first(points, i * d + f, d - f), weights)
                squares += x * x * weights[i]
    else:
        for place in range(first * d, stop * d, LANES):
            x = converted(load_first(points, place, stop * d - place), weights)
            squares += x * x
    return total(squares)


@cache
def compiled(size: int) -> tuple[Callable[..., None], Callable[..., float]]:
    """`_assign` and `_sum_squares` for points whose values have so many bytes."""
    real = f"f{size}"
    data = f"Array({real}, 2, 'C', readonly=True), Array(f8, 1, 'C', readonly=True)"
    state = "f8[:,:,::1], i8[::1], f8[:,::1], i4[:,::1], f4[:,::1], f8[:,:,:,::1]"
    scratch = "u4[::1], f4[:,:,::1], f4[:,::1], f4[:,::1], f4[:,::1]"
    return (
        kernel(f"void({data}, {real}[::1], {state}, {scratch}, i8[::1], i8)", rare=size != 8)(_assign),
        kernel(f"f8({data}, i8, i8)", rare=size != 8)(_sum_squares),
    )


compiled(8)
