"""Memory laid out for vector loads."""

import math
from typing import Any, NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.compute.jit import inner
from loadmesh.compute.simd import LANES, converted, fill, load, load_first, total

PADDING = 1e15
TABLE = "Array(f8, 2, 'C', readonly=True)"


def round_up(count: int, step: int = LANES) -> int:
    return -(-count // step) * step


def aligned(*shape: int, dtype: Any = np.float32) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(shape)


def in_blocks(points: Floats, padding: float, dtype: Any = np.float32) -> Floats:
    """Points (n, d) as (⌈n/16⌉, d, 16), so that one vector holds one feature of 16 points."""
    n, d = points.shape
    whole = n // LANES
    blocks = aligned(round_up(n) // LANES, d, LANES, dtype=dtype)
    blocks[:whole] = points[: whole * LANES].reshape(whole, LANES, d).transpose(0, 2, 1)
    blocks[whole:] = padding
    blocks[whole:, :, : n % LANES] = points[whole * LANES :].T
    return blocks


class Cloud(NamedTuple):
    """Points in float32, centred and scaled into [−1, 1], for work on all pairs. Padding lies far off."""

    rows: Floats
    blocks: Floats
    unit: float  # the length, in the original space, of a distance of 1


def cloud(points: Floats) -> Cloud:
    centred = points - middle(points)
    unit = float(np.abs(centred).max()) or 1.0
    rows = np.ascontiguousarray(centred / unit, dtype=np.float32)
    return Cloud(rows, in_blocks(rows, PADDING), unit)


def middle(points: Floats) -> Floats:
    """Roughly the median of each column, which an outlier cannot drag away from the bulk."""
    some = np.sort(points[:: len(points) // 64 + 1], axis=0)
    return some[len(some) // 2]


@inner
def block_squares(blocks: Floats, block: int, rows: Floats, row: int) -> Any:
    """The squared distances from one row to the 16 points of one block."""
    d, i = blocks.shape[1], np.uint64(row)
    # Four sums run side by side, as each must wait for its own last step.
    a = b = c = e = fill(np.float32(0))
    for group in range(d >> 2):
        f = 4 * group
        place = (block * d + f) * LANES
        w, x = load(blocks, place) - rows[i, f], load(blocks, place + LANES) - rows[i, f + 1]
        y, z = (
            load(blocks, place + 2 * LANES) - rows[i, f + 2],
            load(blocks, place + 3 * LANES) - rows[i, f + 3],
        )
        a, b, c, e = a + w * w, b + x * x, c + y * y, e + z * z
    for f in range(d & ~3, d):
        w = load(blocks, (block * d + f) * LANES) - rows[i, f]
        a += w * w
    return (a + b) + (c + e)


@inner
def row_squares(points: Floats, i: int, centres: Floats, j: int) -> float:
    """The squared distance from one point to one centre, in the centres' precision."""
    d = points.shape[1]
    squares = fill(0.0)
    for f in range(0, d, LANES):
        step = converted(load_first(points, i * d + f, d - f), centres) - load_first(centres, j * d + f, d - f)
        squares += step * step
    return total(squares)
