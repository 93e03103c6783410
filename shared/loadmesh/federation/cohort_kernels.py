"""Splitting points into small groups of similar ones, none below a floor."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel

_POWER_STEPS = 6
_PASSES = 10


@kernel()
def _along_main_axis(points: Floats, rows: Ints) -> Floats:
    """Each row's centred position along the rows' main axis, found by power iteration."""
    width = points.shape[1]
    mean, axis, pull = np.zeros(width), np.zeros(width), np.zeros(width)
    along = np.zeros(len(rows))
    for row in rows:
        for j in range(width):
            mean[j] += points[row, j] / len(rows)
    for row in rows:
        for j in range(width):
            pull[j] += (points[row, j] - mean[j]) ** 2
    for _ in range(_POWER_STEPS):
        largest = 1e-300
        for j in range(width):
            largest = max(largest, abs(pull[j]))
        for j in range(width):
            axis[j], pull[j] = pull[j] / largest, 0.0
        for i, row in enumerate(rows):
            position = 0.0
            for j in range(width):
                position += (points[row, j] - mean[j]) * axis[j]
            along[i] = position
            for j in range(width):
                pull[j] += (points[row, j] - mean[j]) * position
    return along


@kernel("void(float64[:, ::1], int64[::1], int64[::1], float64[::1])")
def project_spans(points: Floats, order: Ints, bounds: Ints, out: Floats) -> None:
    """For each span `order[bounds[2i] : bounds[2i + 1]]`, write its rows' positions along its main axis."""
    for span in range(len(bounds) // 2):
        start = bounds[2 * span]
        along = _along_main_axis(points, order[start : bounds[2 * span + 1]])
        for i in range(len(along)):
            out[start + i] = along[i]


@kernel("void(float64[::1], int64[::1], int64, int64[::1])")
def best_cuts(along: Floats, bounds: Ints, floor: int, out: Ints) -> None:
    """Where to cut each sorted, centred span: at the multiple of `floor` that removes the most error.

    Neither side gets under a sixteenth, which bounds the depth of the splitting.
    """
    for span in range(len(out)):
        start, size = bounds[2 * span], bounds[2 * span + 1] - bounds[2 * span]
        least = max(floor, size // 16)
        best, running = -1.0, 0.0
        for left in range(1, size - least + 1):
            running += along[start + left - 1]
            gain = running * running / (left * (size - left))
            if left >= least and left % floor == 0 and gain >= best:
                best, out[span] = gain, start + left


@kernel()
def _swap_best_pair(points: Floats, order: Ints, starts: Ints, means: Floats, a: int, b: int) -> bool:
    share_a, share_b = 1.0 / (starts[a + 1] - starts[a]), 1.0 / (starts[b + 1] - starts[b])
    best, from_a, from_b = 1e-12, -1, -1
    for i in range(starts[a], starts[a + 1]):
        for j in range(starts[b], starts[b + 1]):
            gain = 0.0
            for f in range(points.shape[1]):
                step = points[order[j], f] - points[order[i], f]
                gain += step * (2 * (means[a, f] - means[b, f]) + step * (share_a + share_b))
            if gain > best:
                best, from_a, from_b = gain, i, j
    if from_a < 0:
        return False
    for f in range(points.shape[1]):
        step = points[order[from_b], f] - points[order[from_a], f]
        means[a, f] += step * share_a
        means[b, f] -= step * share_b
    order[from_a], order[from_b] = order[from_b], order[from_a]
    return True


@kernel("void(float64[:, ::1], int64[::1], int64[::1], float64[:, ::1], int64[:, ::1])")
def swap_members(points: Floats, order: Ints, starts: Ints, means: Floats, neighbours: Ints) -> None:
    """Swap members between neighbouring groups while that lowers the squared error. Sizes do not change."""
    changed_in = np.zeros(len(means), np.int64)
    for sweep in range(1, _PASSES + 1):
        for a in range(len(means)):
            for b in neighbours[a]:
                settled = max(changed_in[a], changed_in[b]) < sweep - 1
                if a != b and not settled and _swap_best_pair(points, order, starts, means, a, b):
                    changed_in[a] = changed_in[b] = sweep
