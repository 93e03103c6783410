"""The update half of a Lloyd round.

Every site runs this on the same totals and must reach the same bits, whatever its CPU. So it holds only
IEEE operations in a fixed order: no fastmath, no BLAS, and nothing that depends on local points.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import bare, kernel

MAX_REPAIRS = 6
RELAPSES = 2


@bare
def _split_largest(
    centres: Floats, counts: Floats, min_size: float, radius: float, attempt: int, sizes: Floats
) -> bool:
    """Move the centre of each small cluster next to that of a large one, so that the two share its points."""
    k, d = centres.shape
    for j in range(k):
        sizes[j] = counts[j] if counts[j] >= 2 * min_size else 0.0
    # A large cluster may be one heavy point, which no plane divides: later attempts favour the others.
    for _ in range(attempt + 1):
        large = 0
        for j in range(k):
            large = j if sizes[j] > sizes[large] else large
        sizes[large] /= 4
    sizes[large] *= 4
    repaired = False
    for small in range(k):
        if counts[small] > 0 and counts[small] >= min_size:
            continue
        for j in range(k):
            large = j if sizes[j] > sizes[large] else large
        if sizes[large] <= 0:
            break
        for f in range(d):
            mixed = (f + 1) * (f + 7 + attempt * k + small) * 2654435761 % 1021
            step = 0.02 * radius * (mixed / 510.5 - 1)
            centres[small, f] = centres[large, f] + step
            centres[large, f] -= step
        sizes[small] = sizes[large] = sizes[large] / 2
        repaired = True
    return repaired


@bare
def _keep_if_best(centres: Floats, counts: Floats, sums: Floats, total_squares: float, kept: Floats) -> None:
    k, d = centres.shape
    error = total_squares
    for j in range(k):
        for f in range(d):
            error += centres[j, f] * (counts[j] * centres[j, f] - 2 * sums[j, f])
    if error < kept[0, d + 1]:
        for j in range(k):
            for f in range(d):
                kept[j, f] = centres[j, f]
            kept[j, d], kept[j, d + 1] = counts[j], max(error, 0.0)


_STATE = "f8[:,:,::1], f8[:,::1], f8[::1], i8[::1], f8[:,:,::1]"


@kernel(f"i8(f8[:,::1], f8[:,:,::1], i8[::1], {_STATE}, f8, f8, f8, b1)")
def recentre(
    new_counts: Floats,
    sums: Floats,
    running: Ints,
    centres: Floats,
    counts: Floats,
    errors: Floats,
    repairs: Ints,
    kept: Floats,
    total_squares: float,
    tol: float,
    min_size: float,
    last_round: bool,
) -> int:
    """Update `centres` to `kept` for the running starts, and count those that go on, which end up first in `running`.

    `kept` (S, K, d + 2), infinite at first, holds the best centres yet whose clusters all reached `min_size`,
    with their counts and error. A few far points can draw a centre away from the rest after every repair, and
    the start then ends on those. `new_counts` is used up.
    """
    k, d = centres.shape[1:]
    still = 0
    for row in range(len(running)):
        start = running[row]
        short = False
        for j in range(k):
            counts[start, j] = new_counts[row, j]
            short |= counts[start, j] <= 0 or counts[start, j] < min_size
        if not short and min_size > 1:
            _keep_if_best(centres[start], counts[start], sums[row], total_squares, kept[start])
        if short and kept[start, 0, d + 1] < np.inf and (last_round or repairs[start] >= RELAPSES):
            for j in range(k):
                for f in range(d):
                    centres[start, j, f] = kept[start, j, f]
                counts[start, j] = kept[start, j, d]
            errors[start] = kept[start, 0, d + 1]
            continue

        explained = total = 0.0
        moved = False
        for j in range(k):
            total += counts[start, j]
            for f in range(d if counts[start, j] > 0 else 0):
                mean = sums[row, j, f] / counts[start, j]
                moved |= mean != centres[start, j, f]
                centres[start, j, f] = mean
                explained += mean * sums[row, j, f]
        error = max(total_squares - explained, 0.0)
        # The error rises after a repair, so only the size of the change counts, not its sign.
        settled = not moved or abs(errors[start] - error) < tol * error
        errors[start] = error
        if short and repairs[start] < MAX_REPAIRS and not last_round:
            radius = np.sqrt(error / (total * d))
            spare = new_counts[row]
            if radius > 0 and _split_largest(centres[start], counts[start], min_size, radius, repairs[start], spare):
                repairs[start] += 1
                settled = False
        if not settled:
            running[still] = start
            still += 1
    return still


@kernel("i8(f8[:,:], f8[:], f8)")
def best_start(counts: Floats, errors: Floats, min_size: float) -> int:
    """The lowest error, among the starts whose clusters all reach `min_size`, or else among those with none empty."""
    best, best_flaws = 0, 3
    for start in range(len(errors)):
        smallest = np.inf
        for count in counts[start]:
            smallest = min(smallest, count)
        flaws = int(smallest < min_size) + int(smallest <= 0)
        if flaws < best_flaws or (flaws == best_flaws and errors[start] < errors[best]):
            best, best_flaws = start, flaws
    return best
