"""What is handed to the door: one row for each customer, a public bound on its length, and a share of the budget.

A row, its group and its bound may depend on that customer's own readings, the plan and published totals, and on
nothing else. `tests/privacy/test_sensitivity.py` checks that for every kind of sum.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel
from loadmesh.compute.threads import in_parallel

_VALUES_AT_ONCE, _LANES = 1 << 19, 8


@dataclass(frozen=True)
class LazyRows:
    """Rows that are too many and too long to hold at once."""

    make: Callable[[slice], Floats]
    shape: tuple[int, int]
    made_from: int  # values for each row

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Floats:
        return self.make(rows)


class Rows(NamedTuple):
    """Each row is added to one of `size` groups, or to none if its group is −1. `bound` may differ by group.

    With `products`, what is added up is each clipped row's outer product with itself.
    """

    values: Floats | LazyRows
    bound: float | Floats
    share: float
    groups: Ints | None = None
    size: int = 1
    products: bool = False

    @classmethod
    def counting(cls, groups: Ints, size: int, share: float) -> "Rows":
        return cls(np.ones((len(groups), 1)), 1.0, share, groups, size)

    @property
    def width(self) -> int:
        """How many of the sum's values one customer can touch."""
        columns = int(self.values.shape[1])
        return columns * (columns + 1) // 2 if self.products else columns

    @property
    def bounds(self) -> Floats:
        (bounds := np.empty(self.size))[:] = self.bound
        return bounds

    def added(self, longest: float = 1.0) -> Floats:
        """(size, width), in units of the bound: each row adds a vector of that length at most."""
        groups = np.zeros(len(self.values), np.int64) if self.groups is None else np.asarray(self.groups, np.int64)
        reach = math.sqrt(longest) if self.products else longest
        step = 1 + _VALUES_AT_ONCE // (
            self.values.made_from if isinstance(self.values, LazyRows) else self.values.shape[1]
        )
        firsts = range(0, max(len(self.values), len(groups), 1), step)

        def lane(number: int) -> Floats:
            sums = np.zeros((self.size, self.width))
            for rows in (slice(first, first + step) for first in firsts[number::_LANES]):
                values, own = np.ascontiguousarray(self.values[rows], np.float64), groups[rows]
                if own.shape != values.shape[:1] or not _add(values, own, self.bounds, reach, self.products, sums):
                    raise ValueError("Each row needs one of the groups, and a bound above zero.")
            return sums

        return lane(0) if len(firsts) == 1 else reduce(np.add, in_parallel(lane, range(min(_LANES, len(firsts)))))

    def in_own_units(self, sums: Floats) -> Floats:
        """From the form of `added` to (size, columns), or for products to (size, columns, columns)."""
        if not self.products:
            return sums * self.bounds[:, None]
        first, second = np.triu_indices(columns := self.values.shape[1])
        matrices = np.empty((self.size, columns, columns))
        matrices[:, first, second] = matrices[:, second, first] = sums / np.where(first == second, 1, math.sqrt(2))
        return matrices * np.square(self.bounds)[:, None, None]


@kernel("b1(Array(f8, 2, 'C', readonly=True), i8[:], f8[::1], f8, b1, f8[:,::1])")
def _add(values: Floats, groups: Ints, bounds: Floats, reach: float, products: bool, sums: Floats) -> bool:
    columns = values.shape[1]
    for row in range(len(values)):
        group, square = groups[row], 0.0
        for i in range(columns):
            square += values[row, i] * values[row, i]
        # A row that is not finite adds nothing: an error would tell of its customer.
        if group < 0 or not square < np.inf:
            continue
        if group >= len(bounds) or not bounds[group] > 0:
            return False
        factor = 1 / max(math.sqrt(square) / reach, bounds[group])
        at = 0
        for i in range(columns):
            value = factor * values[row, i]
            sums[group, at] += value * value if products else value
            at += 1
            # An entry off the diagonal stands for two, so that the triangle is as long as the whole matrix.
            for j in range(i + 1, columns if products else 0):
                sums[group, at] += math.sqrt(2) * factor * value * values[row, j]
                at += 1
    return True
