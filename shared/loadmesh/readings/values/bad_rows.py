"""Rows that cannot be read: a few are counted and located, many stop the read."""

import threading
from collections.abc import Callable

import numpy as np

from loadmesh.arrays import Bools
from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.cells import Block, Table
from loadmesh.readings.options import naming

_FEW, _FEW_SHARE = 5, 0.02
_SHOWN = 6


def report_bad_rows(notes: Notes, name: str, rows: int, lost_share: float, places: list[str]) -> None:
    """`lost_share` is the part of the file's values that was in those rows."""
    if lost_share >= 0.5 or (rows > _FEW and lost_share > _FEW_SHARE):
        raise InputError(
            f"{name}: too many rows cannot be read ({rows:,}). {'; '.join(places[:3])}. "
            f"Correct them, or name the right columns with {naming('ROLE')}."
        )
    notes.add("bad_rows", rows, (f"{name}, {place}" for place in places))


class BadRows:
    """Blocks arrive in any order, so a row's line in the file is known only at the end."""

    def __init__(self, table: Table, lines_before: int) -> None:
        self._table, self._lines_before = table, lines_before
        self._lock = threading.Lock()
        self._lines: dict[int, int] = {}
        self._cases: list[tuple[int, int, str]] = []
        self._rows = self._values = 0
        self._lost = 0.0

    @property
    def is_hopeless(self) -> bool:
        """So bad that the rest of a large file need not be read."""
        return self._rows > 100_000 and self._lost > 0.9 * self._values

    def count(self, number: int, block: Block, values_per_row: int) -> None:
        with self._lock:
            self._lines[number] = block.line_count
            self._values += len(block.lines) * values_per_row

    def note(self, number: int, block: Block, rows: Bools, lost_per_row: float, why: Callable[[int], str]) -> None:
        places = np.flatnonzero(rows).tolist()
        cases = [(number, abs(int(block.lines[row])), why(row)) for row in places[:_SHOWN]]
        with self._lock:
            self._rows += len(places)
            self._lost += len(places) * lost_per_row
            self._cases = sorted(self._cases + cases)[:_SHOWN]

    def close(self, notes: Notes) -> None:
        places = [
            f"{self._table.row_word} {self._lines_before + sum(self._lines[n] for n in range(number)) + line}: {why}"
            for number, line, why in self._cases
        ]
        report_bad_rows(notes, self._table.name, self._rows, self._lost / max(1, self._values), places)
