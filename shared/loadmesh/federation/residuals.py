"""How customers' hourly load differs from what their segments' profiles expect."""

from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel


class Residuals(NamedTuple):
    off: Floats  # (customers, days, 24): load over the customer's level, less what is expected; 0 in a gap
    sums: Floats  # of that, in each hour of each of 24 kinds of day: twelve months, working or off
    counts: Floats  # the hours that were read there
    level: Floats  # in kW

    @property
    def months(self) -> Floats:
        """How much of each month was read."""
        return self.counts.reshape(-1, 12, 48).sum(axis=2) / 730


def residuals(load: Floats, offset: int, expected: Floats, labels: Ints, kinds: Ints) -> Residuals:
    """Day 0 of `expected`, which is (segments, days, 24), and of `kinds` is day `offset` of the load."""
    sums, counts = np.zeros((2, len(load), 24, 24), np.float32)
    found = Residuals(np.zeros((len(load), len(kinds), 24), np.float32), sums, counts, np.zeros(len(load)))
    _fill(np.ascontiguousarray(load, np.float32), offset, expected, labels.astype(np.int64), kinds, *found)
    return found


@kernel(
    "void(Array(f4, 3, 'C', readonly=True), i8, f4[:, :, ::1], i8[::1], i8[::1], f4[:, :, ::1], f4[:, :, ::1], "
    "f4[:, :, ::1], f8[::1])",
    fastmath={"reassoc"},
    rare=True,
    _nrt=True,
)
def _fill(
    load: Floats, offset: int, expected: Floats, labels: Ints, kinds: Ints, off: Floats, sums: Floats, counts: Floats,
    level: Floats,
) -> None:  # fmt: skip
    start, stop, zero = max(0, -offset), min(len(kinds), load.shape[1] - offset), np.float32(0)
    for row in range(len(load) * (start < stop)):
        own, usual = load[row, start + offset : stop + offset].ravel(), expected[labels[row], start:stop].ravel()
        left, drawn, due = off[row, start:stop].ravel(), zero, zero
        # Against the hours that were read, so that a winter's readings are not taken for a large customer's.
        for i in range(len(own)):
            drawn += abs(own[i]) if own[i] == own[i] else zero
            due += abs(usual[i]) * np.float32(own[i] == own[i])
        level[row] = drawn / np.maximum(due, 1e-9)
        scale = np.float32(1 / max(level[row], 1e-9))
        for i in range(len(own)):
            difference = own[i] * scale - usual[i]
            left[i] = difference if difference == difference else zero
        for day in range(stop - start):
            total, count = sums[row, kinds[start + day]], counts[row, kinds[start + day]]
            for hour in range(len(total)):
                total[hour] += left[np.uint64(24 * day + hour)]
                count[hour] += np.float32(own[np.uint64(24 * day + hour)] == own[np.uint64(24 * day + hour)])
