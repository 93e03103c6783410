"""What the numbers in a table's first rows say about its columns, whatever their names."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, permutations
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.readings.layout.header import Column

_FEWEST_ROWS, _MOST_COLUMNS = 12, 8


class Differences(NamedTuple):
    register: Column
    usage: Column
    # Whether each row has the rise up to its own register value, rather than the one from it.
    look_back: bool


def own_rows(meter: Column | None, rows: int) -> list[int]:
    """The rows of the meter that has most of them."""
    usual = Counter(meter.cells).most_common(1)[0][0] if meter and rows else ""
    return [row for row in range(rows) if not meter or meter.cells[row] == usual]


def differences(columns: Sequence[Column], meter: Column | None) -> list[Differences]:
    """Each pair of columns of which one holds the other's rise from row to row."""
    columns = [column for column in columns if column.kind == "number"]
    if not 2 <= len(columns) <= _MOST_COLUMNS:
        return []
    rows, found = own_rows(meter, len(columns[0].cells)), []
    for register, usage in permutations(columns, 2):
        rises, used = np.diff(register.numbers[rows]), usage.numbers[rows]
        is_falling = (rises < 0).sum() > (rises > 0).sum()
        for is_later, values in ((True, used[1:]), (False, used[:-1])):
            # A thousand tells Wh from kWh.
            if any(_are_equal(np.abs(rises) * scale, values, 0.002 * scale) for scale in (1, 1000)):
                found.append(Differences(register, usage, is_later != is_falling))
                break
    return found


def _are_equal(first: Floats, second: Floats, rounding: float) -> bool:
    known = ~np.isnan(first + second) & (second != 0)
    if len(set(second[known].tolist())) < _FEWEST_ROWS // 2:
        return False
    rounding = min(rounding, 0.1 * float(np.abs(second[known]).mean()))
    return bool(np.isclose(first[known], second[known], rtol=0.01, atol=rounding).mean() >= 0.9)


def decimals(column: Column) -> int:
    return min(
        4, max((len(found[1]) for cell in column.distinct[:40] if (found := re.search(r"[.,](\d+)$", cell))), default=0)
    )


def is_like(column: Column, meters: Sequence[Column]) -> bool:
    """Whether its numbers are written like those of some of the meters, and vary as load does."""
    sample = [meter for meter in meters[:_MOST_COLUMNS] if meter.kind == "number"]
    if column.kind != "number" or decimals(column) not in map(decimals, sample):
        return False
    is_signed = (column.numbers < 0).any() and not any((meter.numbers < 0).any() for meter in sample)
    return not is_signed and 4 * len(column.distinct) >= min(len(meter.distinct) for meter in sample)


def follows_sum(column: Column, meters: Sequence[Column]) -> bool:
    """Whether it is a fixed multiple of the others' sum, as their mean or their cost is, and of no one of them."""
    others = np.nan_to_num([meter.numbers for meter in meters if meter is not column])
    own = np.nan_to_num(column.numbers)
    if len(others) < 2 or len(own) < 2 * _FEWEST_ROWS:
        return False

    def fits(base: Floats) -> bool:
        return bool(base.any() and (own - base * (own @ base) / (base @ base)).std() < 0.04 * own.std())

    return fits(others.sum(axis=0)) and not fits(others[others.std(axis=1).argmax()])


def take_turns(labels: Column, moments: Sequence[object], values: Sequence[Column]) -> bool:
    """Whether a few labels recur, but never two with load at one moment: tariff zones do so, and meters do not."""
    if not 2 <= len(labels.distinct) <= _MOST_COLUMNS or not 0 < len(values) <= _MOST_COLUMNS:
        return False
    has_load = (np.abs([column.numbers for column in values]) > 0).sum(axis=0).tolist()
    loaded = [(moment, label) for moment, label, is_in in zip(moments, labels.cells, has_load, strict=True) if is_in]
    turns = [label for label, _ in groupby(label for _, label in loaded)]
    return len(turns) > len(set(turns)) and len({moment for moment, _ in loaded}) >= 0.98 * len(loaded) >= _FEWEST_ROWS
