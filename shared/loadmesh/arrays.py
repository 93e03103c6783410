"""Names for the array types in signatures."""

import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_CELLS_AT_ONCE = 1 << 20


class MeterRows(Protocol):
    """An array with a row for each meter, which may be on disk. Take it `in_parts`."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice | Ints, /) -> Floats: ...


def in_parts(rows: MeterRows, cells: int = _CELLS_AT_ONCE) -> list[slice]:
    step = max(1, cells // max(1, math.prod(rows.shape[1:])))
    return [slice(start, min(start + step, len(rows))) for start in range(0, len(rows), step)]


def sum_by(labels: Ints, values: Floats, groups: int) -> Floats:
    """The sum of each group's rows."""
    width = math.prod(values.shape[1:])
    sums = np.zeros(groups * width)
    for rows in in_parts(values, 1 << 16):
        cells = labels[rows, None].astype(np.int64) * width + np.arange(width)
        sums += np.bincount(cells.ravel(), values[rows].ravel(), len(sums))
    return sums.reshape(groups, *values.shape[1:])
