"""Prim's algorithm on mutual reachability, which holds DBSCAN's clusters for every radius."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import block_squares
from loadmesh.compute.jit import kernel
from loadmesh.compute.simd import LANES, fill, if_less, least, load, store


@kernel("void(f4[:,::1], f4[:,:,::1], f4[:,::1], i8[::1], f8[::1])")
def walk(rows: Floats, blocks: Floats, state: Floats, order: Ints, reach: Floats) -> None:
    """Visit the point that is easiest to reach next, and note its squared reach.

    The rows of `state` are the squared core distances, infinity, and 0, 1, 2 and so on. Padding has an
    infinite core distance, and so has a point once it is visited.
    """
    core, best, index = state[0], state[1], state[2]
    row, reached = np.int64(0), np.float32(np.inf)
    for step in range(len(rows)):
        order[step], reach[step] = row, reached
        own_core = core[row]
        core[row] = best[row] = np.inf
        lowest, where = fill(np.float32(np.inf)), fill(np.float32(0))
        for block in range(len(blocks)):
            place = block * LANES
            squares = max(block_squares(blocks, block, rows, row), max(load(core, place), own_core))
            squares = min(squares, load(best, place))
            store(best, place, squares)
            lowest, where = min(squares, lowest), if_less(squares, lowest, load(index, place), where)
        reached = least(lowest)
        row = np.int64(least(if_less(fill(reached), lowest, np.inf, where)))
