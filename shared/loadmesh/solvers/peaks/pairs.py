"""Loops over all pairs of a cloud's points. They take four rows at a time, which share each load of a block."""

from typing import Any

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import inner, kernel
from loadmesh.compute.simd import LANES, decay, fill, if_less, least, load, store, total


@inner
def _four_rows(first: int, stop: int) -> Any:
    """Past the end the last row is repeated, and its result written again."""
    last = stop - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@inner
def _four_squares(blocks: Floats, block: int, rows: Floats, four: Any) -> Any:
    d = blocks.shape[1]
    i, j, k, m = np.uint64(four[0]), np.uint64(four[1]), np.uint64(four[2]), np.uint64(four[3])
    a = b = c = e = fill(np.float32(0))
    for f in range(d):
        points = load(blocks, (block * d + f) * LANES)
        w, x, y, z = points - rows[i, f], points - rows[j, f], points - rows[k, f], points - rows[m, f]
        a, b, c, e = a + w * w, b + x * x, c + y * y, e + z * z
    return a, b, c, e


@kernel("void(f4[:,::1], f4[:,:,::1], f4[:,::1])")
def squares_between(rows: Floats, blocks: Floats, out: Floats) -> None:
    """`out` is (rows, 16 × blocks)."""
    for first in range(0, len(rows), 4):
        four = _four_rows(first, len(rows))
        for block in range(len(blocks)):
            squares = _four_squares(blocks, block, rows, four)
            for place in range(4):
                store(out, (four[place] * len(blocks) + block) * LANES, squares[place])


@kernel("void(f4[:,::1], f4[:,:,::1], f4, f8[::1])")
def gaussian_density(rows: Floats, blocks: Floats, steepness: float, out: Floats) -> None:
    for first in range(0, len(rows), 4):
        four = _four_rows(first, len(rows))
        a = b = c = e = fill(np.float32(0))
        for block in range(len(blocks)):
            w, x, y, z = _four_squares(blocks, block, rows, four)
            a, b = a + decay(w * steepness), b + decay(x * steepness)
            c, e = c + decay(y * steepness), e + decay(z * steepness)
        out[four[0]], out[four[1]], out[four[2]], out[four[3]] = total(a), total(b), total(c), total(e)


@inner
def _keep_nearest(state: Any, squares: Any, index: Any, row: int) -> Any:
    best, where = state
    apart = if_less(index, row, squares, np.inf)
    return min(apart, best), if_less(apart, best, index, where)


@kernel("void(f4[:,::1], f4[:,:,::1], f4[::1], i8[::1], f8[::1], i8, i8)")
def nearest_earlier(
    rows: Floats, blocks: Floats, lanes: Floats, parents: Ints, squares: Floats, first: int, stop: int
) -> None:
    """For the rows `first` to `stop`, the nearest row before each, and its squared distance. `lanes` is 0 to 15."""
    for row in range(max(first, 1), stop, 4):
        four = _four_rows(row, stop)
        a = b = c = e = fill(np.float32(np.inf)), fill(np.float32(0))
        for block in range((four[3] + LANES - 1) // LANES):
            index = load(lanes, 0) + block * LANES
            w, x, y, z = _four_squares(blocks, block, rows, four)
            a, b = _keep_nearest(a, w, index, four[0]), _keep_nearest(b, x, index, four[1])
            c, e = _keep_nearest(c, y, index, four[2]), _keep_nearest(e, z, index, four[3])
        for place, (best, where) in enumerate((a, b, c, e)):
            squares[four[place]] = least(best)
            parents[four[place]] = least(if_less(fill(least(best)), best, np.inf, where))
