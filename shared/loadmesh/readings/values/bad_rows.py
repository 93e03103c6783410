"""Rows that cannot be read: a few are counted and located, many stop the read."""

import threading
from collections import Counter
from collections.abc import Callable

import numpy as np

from loadmesh.arrays import Bools, Ints
from loadmesh.errors import InputError
from loadmesh.readings.findings import Fault, Notes
from loadmesh.readings.formats.cells import Block, Table

_FEW, _FEW_SHARE = 5, 0.02
_SHOWN = 6


def report_bad_rows(notes: Notes, name: str, rows: int, lost: Counter[str], values: int, places: list[str]) -> None:
    """`lost` has, by meter, how many of the file's `values` were in those rows. Under "" are those of no meter."""

    def are_too_many(count: int, among: int) -> bool:
        return count > 0 and (2 * count >= among or (rows > _FEW and count > _FEW_SHARE * among))

    if are_too_many(lost.total(), values):
        worst = max(filter(None, lost), key=lambda meter: (lost[meter], meter), default=None)
        fault = Fault("bad_rows", f"{name}: too many rows cannot be read ({rows:,}). {'; '.join(places[:3])}", [])
        if worst is None or are_too_many(lost.total() - lost[worst], values - lost[worst]):
            raise InputError(fault.message)
        notes.faults.append(fault._replace(meters=[worst]))
    notes.add("bad_rows", rows, (f"{name}, {place}" for place in places))


class BadRows:
    """Blocks arrive in any order, so a row's line in the file is known only at the end."""

    def __init__(self, table: Table, lines_before: int) -> None:
        self._table, self._lines_before = table, lines_before
        self._lock = threading.Lock()
        self._lines: dict[int, int] = {}
        self._cases: list[tuple[int, int, str]] = []
        self._rows = self._values = 0
        self._lost: Counter[int] = Counter()

    @property
    def is_hopeless(self) -> bool:
        """So bad that the rest of a large file need not be read."""
        with self._lock:
            return self._rows > 100_000 and self._lost[-1] > 0.9 * self._values

    def count(self, number: int, block: Block, values_per_row: int) -> None:
        with self._lock:
            self._lines[number] = block.line_count
            self._values += len(block.lines) * values_per_row

    def note(self, number: int, block: Block, rows: Bools, why: Callable[[int], str]) -> None:
        places = np.flatnonzero(rows).tolist()
        cases = [(number, abs(int(block.lines[row])), why(row)) for row in places[:_SHOWN]]
        with self._lock:
            self._rows += len(places)
            self._cases = sorted(self._cases + cases)[:_SHOWN]

    def lose(self, series: Ints) -> None:
        """One value of each of these series; a negative one is nobody's."""
        numbers, counts = np.unique(series.clip(-1), return_counts=True)
        with self._lock:
            self._lost.update(dict(zip(numbers.tolist(), counts.tolist(), strict=True)))

    def close(self, notes: Notes, meter_ids: Callable[[list[int]], list[str]]) -> None:
        places = [
            f"{self._table.row_word} {self._lines_before + sum(self._lines[n] for n in range(number)) + line}: {why}"
            for number, line, why in self._cases
        ]
        lost = Counter({"": self._lost.pop(-1, 0)})
        for meter, count in zip(meter_ids(list(self._lost)), self._lost.values(), strict=True):
            lost[meter] += count
        report_bad_rows(notes, self._table.name, self._rows, lost, self._values, places)
