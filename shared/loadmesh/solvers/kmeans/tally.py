"""What comes before and after the assignment in a round.

These arrays are small, and a dozen NumPy calls on them would cost a site more than assigning its customers does.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel


@kernel("void(f8[:,:,::1], i8[::1], f8[:,:,::1], f8[:,::1])")
def advance(centres: Floats, running: Ints, last: Floats, travelled: Floats) -> None:
    """Copy the running starts' `centres` (S, K, d) to `last`, and add their steps to `travelled` (S, K).

    A point's gap shrinks by no more than its own centre's step and the longest step of any other. `last` is NaN
    at first, which is no step.
    """
    k, d = centres.shape[1:]
    for start in running:
        longest, second, leader = 0.0, 0.0, 0
        for j in range(k):
            squares = 0.0
            for f in range(d):
                squares += (centres[start, j, f] - last[start, j, f]) ** 2
                last[start, j, f] = centres[start, j, f]
            step = np.sqrt(squares) if squares > 0 else 0.0
            travelled[start, j] += step
            if step > longest:
                longest, second, leader = step, longest, j
            elif step > second:
                second = step
        for j in range(k):
            travelled[start, j] += second if j == leader else longest


@kernel("void(f8[:,:,:,::1], i8[::1], f8[:,::1], f8[:,:,::1])")
def collect(parts: Floats, running: Ints, weights: Floats, sums: Floats) -> None:
    """Add up the chunks of `parts` (S, chunks, K, width), in order, into zeroed rows for the running starts."""
    chunks, k, width = parts.shape[1:]
    for row, start in enumerate(running):
        for j in range(k):
            for chunk in range(chunks):
                # Points that came and went leave rounding dust where there are none.
                if parts[start, chunk, j, width - 1]:
                    weights[row, j] += parts[start, chunk, j, width - 2]
                    for f in range(sums.shape[2]):
                        sums[row, j, f] += parts[start, chunk, j, f]
