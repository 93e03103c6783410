"""Greedy k-means++ (Arthur and Vassilvitskii, 2007)."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import block_squares
from loadmesh.compute.jit import bare, kernel
from loadmesh.compute.simd import LANES, fill, load, store, total


@bare
def _draw(ladder: Floats, closest: Floats, weights: Floats, uniform: float) -> int:
    """A point, with odds of weight × closest. `ladder` holds the running total at the end of each block."""
    target = uniform * ladder[len(ladder) - 1]
    low, high = 0, len(ladder) - 1
    while low < high:
        split = (low + high) // 2
        low, high = (low, split) if ladder[split] > target else (split + 1, high)
    reached = ladder[low - 1] if low else 0.0
    chosen = low * LANES
    for i in range(low * LANES, (low + 1) * LANES):
        if reached <= target and closest[i] * weights[i] > 0:
            chosen = i
            reached += closest[i] * weights[i]
    return chosen


@kernel("void(f4[:,::1], f4[:,:,::1], f4[::1], f8[:,:,::1], i8[:,::1], f4[:,::1], f8[::1])")
def plus_plus(
    rows: Floats,
    blocks: Floats,
    weights: Floats,
    uniforms: Floats,
    chosen: Ints,
    scratch: Floats,
    ladder: Floats,
) -> None:
    """Fill `chosen` (S, K) with row numbers, each the best of the draws in `uniforms` (S, K, trials)."""
    closest, trial, kept = scratch[0], scratch[1], scratch[2]
    for start in range(len(chosen)):
        for block in range(len(blocks)):
            store(closest, block * LANES, fill(np.float32(4 * rows.shape[1])))
        for j in range(chosen.shape[1]):
            reached = 0.0
            for block in range(len(blocks)):
                reached += total(load(closest, block * LANES) * load(weights, block * LANES))
                ladder[block] = reached
            lowest = np.inf
            for attempt in range(uniforms.shape[2] if j else 1):
                row = _draw(ladder, closest, weights, uniforms[start, j, attempt])
                error = fill(np.float32(0))
                for block in range(len(blocks)):
                    squares = min(block_squares(blocks, block, rows, row), load(closest, block * LANES))
                    store(trial, block * LANES, squares)
                    error += squares * load(weights, block * LANES)
                if total(error) < lowest:
                    lowest, chosen[start, j] = total(error), row
                    trial, kept = kept, trial
            closest, kept = kept, closest
