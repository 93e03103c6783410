"""Moving one grid's readings into another. What is on disk stays there, unless the other may have the same cells."""

import numpy as np

from loadmesh.arrays import Bools, Ints
from loadmesh.readings.grid.slabs import DELAYED, EDGES, FEW, ROWS, STORED
from loadmesh.readings.grid.sparse_grid import Grid, listed
from loadmesh.readings.values.batch import Batch

# Every layer adds to the cost of each later look at the grid, so small ones are copied.
LEAST_ADOPTED = 1 << 18


def merge(grid: Grid, other: Grid) -> None:
    series = grid.series_like(other)
    used = {column: stamp for column, stamp in other.stamps.items() if other.counts[column]}
    sources, is_twin = np.array(list(used), np.int32), np.array([stamp.is_twin for stamp in used.values()], np.bool_)
    targets = np.array([grid.column(s._replace(is_twin=False) if s.is_twin else s) for s in used.values()], np.int32)
    grid.make_room()
    stored = other.tallies[: len(series), STORED]
    grid.tallies[series[stored >= FEW], DELAYED] = FEW
    is_adopted = _adopt(grid, other, series, sources, targets, ~is_twin)
    # A twin's values go in last, and through its first column, so that two files may hold the pair in any order.
    passes = [(twin, chosen) for twin in (False, True) if (chosen := ~is_adopted & (is_twin == twin)).any()]
    step = min(ROWS, 1 << ((1 << 18) // max(1, int((~is_adopted).sum()))).bit_length())
    for start in range(0, len(series) if passes else 0, step):
        rows = np.arange(start, min(start + step, len(series)), dtype=np.int32)
        for twin, chosen in passes:
            values = other.take(rows, sources[chosen])
            if is_adopted.any():
                stored[rows] -= (values == values).sum(axis=1)
            grid.add(Batch(values, rows - start, series[rows, None], rows * 0, targets[None, chosen]), repeats=twin)
        if (start + step) % ROWS == 0:
            other.storage.release(start + step)
    if is_adopted.any():
        grid.tallies[series, STORED] += stored
    owners, edges = np.nonzero(other.tallies[:, EDGES:])
    blanks = np.column_stack([owners, other.tallies[owners, EDGES + edges] - 1, np.full(len(owners), np.nan)])
    if len(rest := np.concatenate([blanks, *other.waiting])):
        columns, places = np.unique(rest[:, 1].astype(np.int64), return_inverse=True)
        rest[:, 0] = series[rest[:, 0].astype(np.int64)]
        rest[:, 1] = np.array([grid.column(other.stamps[column]) for column in columns.tolist()])[places]
        grid.add(listed(rest), repeats=False)


def _adopt(grid: Grid, other: Grid, series: Ints, sources: Ints, targets: Ints, may_go: Bools) -> Bools:
    """Take over the layers for those columns in which no two readings can meet. Says which they are."""
    if not other.storage.layers or other.counts.sum() < LEAST_ADOPTED or np.bincount(series).max() > 1:
        return np.zeros_like(may_go)
    for each in (grid, other):
        each.storage.put_away(list(each.storage.slabs), len(each.meter_of))
    is_taken = grid.storage.holds(series) & (grid.counts > 0)
    is_adopted: Bools = (
        may_go & ~is_taken[targets] & (np.bincount(targets[may_go], minlength=len(is_taken))[targets] == 1)
    )
    columns = np.full(len(other.counts), -1)
    columns[sources[is_adopted]] = targets[is_adopted]
    grid.storage.adopt(other.storage, series, columns)
    grid.counts[targets[is_adopted]] += other.counts[sources[is_adopted]]
    return is_adopted
