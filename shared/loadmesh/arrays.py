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
    columns = values.reshape(len(labels), math.prod(values.shape[1:])).T
    sums = np.column_stack([np.bincount(labels, column, groups) for column in columns])
    return sums.astype(np.float64, copy=False).reshape(groups, *values.shape[1:])
