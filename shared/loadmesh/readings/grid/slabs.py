"""Putting readings into a sparse grid of series by stamps, and taking them out.

The grid is made of slabs of ROWS x COLUMNS float32 cells, found through a table of addresses. A value too
large for float32 to keep its decimals, as a register's is, has its remainder in a second plane of the slab.
"""

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.compute.jit import kernel
from loadmesh.compute.raw_memory import load_cell, prefetch, store_cell

_ROW_BITS, _COLUMN_BITS = 11, 6
ROWS, COLUMNS = 1 << _ROW_BITS, 1 << _COLUMN_BITS
PLANE_BYTES = ROWS * COLUMNS * 4
_LARGE = 256.0
_AHEAD = 24
# What `scatter` reports.
DUPLICATES, CONFLICTS, CONFLICT_SERIES, CONFLICT_COLUMN, WANTED_SERIES, WANTED_COLUMN = range(6)


@kernel()
def _address(slabs: Ints, series: int, column: int) -> int:
    slab = slabs[np.uint64(series >> _ROW_BITS), np.uint64(column >> _COLUMN_BITS)]
    return slab + 4 * ((series & ROWS - 1) << _COLUMN_BITS | column & COLUMNS - 1) if slab else 0


@kernel(inline="always")
def _store(address: int, value: float) -> None:
    rounded = np.float32(value)
    store_cell(address, rounded)
    if abs(rounded) >= _LARGE and rounded != value:
        store_cell(address + PLANE_BYTES, np.float32(value - np.float64(rounded)))


@kernel(
    "i8(f8[:, ::1], i4[::1], i4[:, ::1], i4[::1], i4[:, ::1], i8[:, ::1], i4[::1], i8[::1], b1[::1], b1, i8, i8[::1])"
)
def scatter(
    values: Floats, row_series: Ints, series: Ints, row_columns: Ints, columns: Ints, slabs: Ints, twins: Ints,
    counts: Ints, filled: Bools, repeats: bool, begin: int, report: Ints,
) -> int:  # fmt: skip
    """Put `values[r, v]` at `series[row_series[r], v]` and `columns[row_columns[r], v]`, from position `begin` on.

    A table with one column serves every v, and a negative entry skips the value. Of two values for one cell
    the larger stays, so the order of rows never matters. A column with a twin, on a day when clocks may go
    back, keeps a second value there; an equal one only if `repeats`. Returns -1, or the position to resume
    from once the slab named in `report` exists.
    """
    width = values.shape[1]
    by_series, by_column = series.shape[1] > 1, columns.shape[1] > 1
    v = begin % width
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
            if value != value or row < 0 or column < 0:
                continue
            address = _address(slabs, row, column)
            held = load_cell(address) if address else np.float32(np.nan)
            rounded = np.float32(value)
            if held == held and twins[column] >= 0 and (repeats or held != rounded):
                first, column = held, twins[column]
                address = _address(slabs, row, column)
                held = load_cell(address) if address else np.float32(np.nan)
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
                filled[np.uint64(row)] = True
            elif held == rounded:
                report[DUPLICATES] += 1
            else:
                report[CONFLICTS] += 1
                report[CONFLICT_SERIES], report[CONFLICT_COLUMN] = row, column
                if abs(rounded) > abs(held) or rounded == -held > 0:
                    if abs(held) >= _LARGE:
                        store_cell(address + PLANE_BYTES, np.float32(0))
                    _store(address, value)
        v = 0
    return -1


@kernel("void(i8[:, ::1], i4[::1], i4[::1], f8[:, ::1])")
def gather(slabs: Ints, series: Ints, columns: Ints, out: Floats) -> None:
    for r in range(len(series)):
        for c in range(len(columns)):
            address = _address(slabs, series[r], columns[c])
            value = np.float64(load_cell(address)) if address else np.nan
            if abs(value) >= _LARGE:
                remainder = load_cell(address + PLANE_BYTES)
                value = value + (remainder if remainder == remainder else 0.0)
            out[r, c] = value


@kernel("void(f4[:, ::1], i8[::1])")
def move_rows(rows: Floats, targets: Ints) -> None:
    """Move row i to row `targets[i]` in place. `targets` is a permutation, and is used up."""
    for i in range(len(targets)):
        while targets[i] != i:
            j = targets[i]
            for c in range(rows.shape[1]):
                rows[i, c], rows[j, c] = rows[j, c], rows[i, c]
            targets[i], targets[j] = targets[j], j
