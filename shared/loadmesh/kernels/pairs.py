"""Loops over all pairs of a cloud's points. Each fills the rows `first` to `stop` of its output."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.kernels.blocks import block_squares
from loadmesh.kernels.jit import kernel
from loadmesh.kernels.simd import LANES, decay, fill, if_less, least, load, store, total


@kernel("void(f4[:,::1], f4[:,:,::1], f4[:,::1])", _nrt=False)
def squares_between(rows: Floats, blocks: Floats, out: Floats) -> None:
    """`out` is (rows, 16 × blocks)."""
    for row in range(len(rows)):
        for block in range(len(blocks)):
            store(out, (row * len(blocks) + block) * LANES, block_squares(blocks, block, rows, row))


@kernel("void(f4[:,::1], f4[:,:,::1], f4, f8[::1])", _nrt=False)
def gaussian_density(rows: Floats, blocks: Floats, steepness: float, out: Floats) -> None:
    for row in range(len(rows)):
        density = fill(np.float32(0))
        for block in range(len(blocks)):
            density += decay(block_squares(blocks, block, rows, row) * steepness)
        out[row] = total(density)


@kernel("void(f4[:,::1], f4[:,:,::1], f4[::1], i8[::1], f8[::1], i8, i8)", _nrt=False)
def nearest_earlier(
    rows: Floats, blocks: Floats, lanes: Floats, parents: Ints, squares: Floats, first: int, stop: int
) -> None:
    """Each row's nearest among the rows before it, and its squared distance. `lanes` is 0 to 15."""
    for row in range(max(first, 1), stop):
        best, where = fill(np.float32(np.inf)), fill(np.float32(0))
        for block in range((row + LANES - 1) // LANES):
            index = load(lanes, 0) + block * LANES
            apart = if_less(index, row, block_squares(blocks, block, rows, row), np.inf)
            best, where = min(apart, best), if_less(apart, best, index, where)
        squares[row] = least(best)
        parents[row] = least(if_less(fill(least(best)), best, np.inf, where))
