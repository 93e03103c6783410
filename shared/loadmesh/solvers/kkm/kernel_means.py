"""k-means on a kernel matrix, whose centres exist only as sets of points."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel


@kernel("i8(f4[:,::1], i4[::1], f8[:,::1], f8[::1], f8[::1], i4[::1], i8)")
def iterate(
    matrix: Floats, labels: Ints, sums: Floats, sizes: Floats, norms: Floats, settled: Ints, max_iter: int
) -> int:
    """Improve `labels` until none changes, and return the number of iterations.

    `sums` (k, n), each cluster's summed rows, and `sizes` start at zero and `settled` at −1. They change for
    the points that move only. `norms` end as the means' squared norms. An empty cluster stays empty.
    """
    k, n = sums.shape
    for iteration in range(max_iter + 1):
        moved = False
        for i in range(n):
            old, new = settled[i], labels[i]
            if old == new:
                continue
            moved, settled[i] = True, new
            row, gaining = matrix[i], sums[new]
            sizes[new] += 1
            for other in range(n):
                gaining[other] += row[other]
            if old >= 0:
                losing = sums[old]
                sizes[old] -= 1
                for other in range(n):
                    losing[other] -= row[other]
        for j in range(k):
            norms[j] = 0.0 if sizes[j] else np.inf
        for i in range(n):
            norms[labels[i]] += sums[labels[i], i] / sizes[labels[i]] ** 2
        if not moved or iteration == max_iter:
            break
        for i in range(n):
            best = np.inf
            for j in range(k):
                score = norms[j] - 2 * sums[j, i] / max(sizes[j], 1)
                if score < best:
                    best, labels[i] = score, j
    return iteration
