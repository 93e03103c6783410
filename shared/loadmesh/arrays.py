"""Names for the array types in signatures."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def sum_by(labels: Ints, values: Floats, groups: int) -> Floats:
    """The sum of each group's rows."""
    columns = values.reshape(len(labels), math.prod(values.shape[1:])).T
    sums = np.column_stack([np.bincount(labels, column, groups) for column in columns])
    return sums.astype(np.float64, copy=False).reshape(groups, *values.shape[1:])
