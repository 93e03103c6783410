"""Putting readings into a sparse grid of series by stamps, and taking them out.

The grid is made of slabs of ROWS x COLUMNS float32 cells, found through a table of addresses. A value too
large for float32 to keep its decimals, as a register's is, has its remainder in a second plane of the slab.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import bare, inner, kernel
from loadmesh.compute.raw_memory import claim, load_cell, prefetch, store_cell

_ROW_BITS, _COLUMN_BITS = 11, 6
ROWS, COLUMNS = 1 << _ROW_BITS, 1 << _COLUMN_BITS
PLANE_BYTES = ROWS * COLUMNS * 4
LARGE = 256.0
_AHEAD = 24
# What `scatter` reports.
DUPLICATES, CONFLICT_SERIES, CONFLICT_COLUMN, WANTED_SERIES, WANTED_COLUMN, WAITING = range(6)
# A column's facts. From MINUTES on they are its time under each order of dates, or -1.
TWIN, IS_OUTSIDE, MINUTES, FACTS = 0, 1, 2, 5
# A series' tallies. From EDGES on they are, for each order of dates, 1 + the first and the last column in which
# it had a row that was not stored.
# Of its conflicts, EARLIEST is the first minute back from END, and LATEST the last one, so that both start at 0.
STORED, DELAYED, CONFLICTS, EARLIEST, LATEST, EDGES, TALLIES = 0, 1, 2, 3, 4, 5, 11
END = 1 << 30
# A lone reading costs a page. So beyond a CROWD of series, the first FEW readings of each wait in a list.
CROWD, FEW = 4 * ROWS, 12


@bare
def _address(slabs: Ints, series: int, column: int) -> int:
    slab = slabs[np.uint64(series >> _ROW_BITS), np.uint64(column >> _COLUMN_BITS)]
    return slab + 4 * ((series & ROWS - 1) << _COLUMN_BITS | column & COLUMNS - 1) if slab else 0


@inner
def _store(address: int, value: float) -> None:
    rounded = np.float32(value)
    store_cell(address, rounded)
    if abs(rounded) >= LARGE and rounded != value:
        store_cell(address + PLANE_BYTES, np.float32(value - np.float64(rounded)))


@bare
def _widen(tallies: Ints, facts: Ints, series: int, column: int) -> None:
    for order in range(3):
        minute, first, last = facts[column, MINUTES + order], EDGES + 2 * order, EDGES + 2 * order + 1
        if minute >= 0:
            if tallies[series, first] == 0 or minute < facts[tallies[series, first] - 1, MINUTES + order]:
                tallies[series, first] = column + 1
            if tallies[series, last] == 0 or minute > facts[tallies[series, last] - 1, MINUTES + order]:
                tallies[series, last] = column + 1


@kernel(
    "i8(f8[:, ::1], i4[::1], i4[:, ::1], i4[::1], i4[:, ::1], b1, i8[:, ::1], i4[:, ::1], i8[::1], i4[:, ::1], "
    "f8[:, ::1], b1, i8, i8[::1])",
)
def scatter(
    values: Floats, row_series: Ints, series: Ints, row_columns: Ints, columns: Ints, has_own_rows: bool, slabs: Ints,
    facts: Ints, counts: Ints, tallies: Ints, waiting: Floats, repeats: bool, begin: int, report: Ints,
) -> int:  # fmt: skip
    """Store a Batch, from position `begin` on. `waiting` takes the series, column and value of what waits.

    A table with one column serves every v, and a negative entry skips the value. Of two values for one cell
    the larger stays, so the order of rows never matters. A column with a twin keeps a second value there; an
    equal one only if `repeats`. Returns -1, or the position to resume from once the slab named in `report` is open.
    """
    width = values.shape[1]
    by_series, by_column = series.shape[1] > 1, columns.shape[1] > 1
    v, page = begin % width, 0
    for r in range(begin // width, len(values)):
        # In a shuffled file every row goes to memory that is not in the cache.
        if r + _AHEAD < len(values) and row_series[np.uint64(r + _AHEAD)] != row_series[np.uint64(r + _AHEAD - 1)]:
            row = series[np.uint64(row_series[np.uint64(r + _AHEAD)]), 0]
            column = columns[np.uint64(row_columns[np.uint64(r + _AHEAD)]), 0]
            if row >= 0 and column >= 0:
                prefetch(_address(slabs, row, column))
        while v < width:
            value = values[np.uint64(r), np.uint64(v)]
            row = series[np.uint64(row_series[np.uint64(r)]), np.uint64(v * by_series)]
            column = columns[np.uint64(row_columns[np.uint64(r)]), np.uint64(v * by_column)]
            v += 1
            if row < 0 or column < 0:
                continue
            if value != value or facts[np.uint64(column), IS_OUTSIDE]:
                if has_own_rows or value == value:
                    _widen(tallies, facts, row, column)
                continue
            if row >= CROWD and tallies[np.uint64(row), DELAYED] < FEW and report[WAITING] < len(waiting):
                at = report[WAITING]
                waiting[at, 0], waiting[at, 1], waiting[at, 2] = row, column, value
                report[WAITING] += 1
                tallies[row, DELAYED] += 1
                continue
            address = _address(slabs, row, column)
            if address >> 12 != page and address:
                page = address >> 12
                claim(address)
            held = load_cell(address, 0) if address else np.float32(np.nan)
            rounded = np.float32(value)
            if held == held and facts[column, TWIN] >= 0 and (repeats or held != rounded):
                first, column = held, facts[column, TWIN]
                address = _address(slabs, row, column)
                held = load_cell(address, 0) if address else np.float32(np.nan)
                if held == held and (first == rounded) | (first == held):
                    report[DUPLICATES] += 1
                    if first != rounded:
                        _store(address, value)
                    continue
            if address == 0:
                report[WANTED_SERIES], report[WANTED_COLUMN] = row, column
                return r * width + v - 1
            if held != held:
                _store(address, value)
                counts[np.uint64(column)] += 1
                tallies[np.uint64(row), STORED] += 1
            elif held == rounded:
                report[DUPLICATES] += 1
            else:
                tallies[row, CONFLICTS] += 1
                for minute in facts[column, MINUTES:]:
                    if minute >= 0:
                        tallies[row, EARLIEST] = max(tallies[row, EARLIEST], END - minute)
                        tallies[row, LATEST] = max(tallies[row, LATEST], minute)
                report[CONFLICT_SERIES], report[CONFLICT_COLUMN] = row, column
                if abs(rounded) > abs(held) or rounded == -held > 0:
                    if abs(held) >= LARGE:
                        store_cell(address + PLANE_BYTES, np.float32(0))
                    _store(address, value)
        v = 0
    return -1


@kernel("void(i8[:, ::1], i4[::1], i4[::1], f8[:, ::1])")
def gather(slabs: Ints, series: Ints, columns: Ints, out: Floats) -> None:
    """Where there is no slab, or the column is negative, `out` stays as it is."""
    start = 0
    while start < len(columns):
        column, stop = columns[start], start + 1
        while stop < len(columns) and columns[stop] == column + stop - start and columns[stop] % COLUMNS:
            stop += 1
        for r in range(len(series) * (column >= 0)):
            address, run, large = _address(slabs, series[r], column), out[r, start:stop], 0
            for c in range(len(run) * (address != 0)):
                run[c] = value = load_cell(address, c)
                large += abs(value) >= LARGE
            for c in range(len(run) * (large > 0)):
                remainder = load_cell(address + PLANE_BYTES, c)
                run[c] += remainder if abs(run[c]) >= LARGE and remainder == remainder else np.float32(0)
        start = stop


@kernel("void(f4[:, ::1], i8[::1])")
def move_rows(rows: Floats, targets: Ints) -> None:
    """Move row i to row `targets[i]` in place. `targets` is a permutation, and is used up."""
    for i in range(len(targets)):
        while targets[i] != i:
            j = targets[i]
            for c in range(rows.shape[1]):
                rows[i, c], rows[j, c] = rows[j, c], rows[i, c]
            targets[i], targets[j] = targets[j], j
