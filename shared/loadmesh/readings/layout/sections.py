"""Rows that divide a table, rather than belong to it: subtotals, and the headings of stacked tables."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from loadmesh.readings import vocabulary as words
from loadmesh.readings.formats.cells import Table
from loadmesh.readings.formats.derived import Row
from loadmesh.readings.layout.channels import meaning
from loadmesh.readings.layout.header import Header, number_in
from loadmesh.readings.layout.outline import rewritten
from loadmesh.readings.layout.roles import Layout
from loadmesh.readings.vocabulary import plain

_LONG_RUN, _FEWEST_ROWS = 12, 24
_DATE = re.compile(r"\d[./-]\d\d?[./-]\d")


def _margin(total: Any) -> Any:
    """What rounding may explain."""
    return 0.006 + 0.002 * abs(total)


class Subtotals:
    """Rows whose values add up the rows since the last such row, whatever their stamps and labels say."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.count = 0

    def are_in_head(self) -> bool:
        layout = self._layout
        columns = layout.header.columns
        if not layout.when or layout.values[0].stamp or len(columns[0].cells) < _FEWEST_ROWS:
            return False
        values = np.fmax(columns[layout.values[0].place].numbers, 0)
        if not (np.abs(values[2:] - np.cumsum(values)[1:-1]) <= _margin(values[2:])).any():
            return False
        rows = map(list, zip(*(column.cells for column in columns), strict=True))
        list(self._without(enumerate(rows)))
        found, self.count = self.count, 0
        return found > 1

    def dropped(self, table: Table) -> tuple[Table, Header]:
        return rewritten(table, self._layout.header, self._without)

    def _without(self, rows: Iterable[Row]) -> Iterator[Row]:
        when, meter, place = self._layout.when, self._layout.meter, self._layout.values[0].place
        assert when
        self.count, whose = 0, ""
        # Since the last subtotal: the sum of all rows, and the latest meter's own sum, largest value and rows.
        total = own = largest = 0.0
        run = 0
        for line, cells in rows:
            value, name = number_in(cells[place]), cells[meter.place] if meter else "-"
            if not value > 0:
                yield line, cells
                continue
            is_own_sum = run > 1 and abs(value - own) <= _margin(value)
            if is_own_sum or abs(value - total) <= _margin(value):
                stamp = when.stamp(tuple(cells[column.place] for column in when.columns.values()))
                stands_out = is_own_sum and name == whose and run >= _LONG_RUN and value > 1.5 * largest
                if stands_out or not (stamp and name):
                    self.count += 1
                    total, own, largest, run = 0.0, 0.0, 0.0, 0
                    continue
            if name != whose:
                whose, own, largest, run = name, 0.0, 0.0, 0
            total, own, largest, run = total + value, own + value, max(largest, value), run + 1
            yield line, cells


class Stack:
    """Tables with one header, each under a heading that names its meter, its direction or both."""

    def __init__(self, layout: Layout, meter: str) -> None:
        self._layout, self._meter = layout, meter
        self.headings: dict[tuple[str, str], None] = {}

    def joined(self, table: Table) -> tuple[Table, Header]:
        return rewritten(table, self._layout.header, self._labelled, "meter of the heading", "direction of the heading")

    def _labelled(self, rows: Iterator[Row]) -> Iterator[Row]:
        when, header = self._layout.when, self._layout.header
        assert when
        first = next(iter(when.columns.values()))
        above, meter, flow = list(header.titles), self._meter, "import"
        for line, cells in rows:
            if not when.stamp(tuple(cells[column.place] for column in when.columns.values())):
                text = cells[first.place]
                is_spoilt_reading = text[:1].isdigit() and any(cells[first.place + 1 :])
                if not is_spoilt_reading:
                    above += [cells] * (text != first.name and not words.TOTAL(plain(text)))
                    continue
            elif above:
                lines = [_heading(row) for row in above if any(row)]
                flow = next(filter(None, map(_flow_in, lines)), "import" if lines else flow)
                others = [text for text in lines if not (_flow_in(text) or _DATE.search(text))]
                named = [found for spelled in words.METER for text in lines if (found := _id_in(text, spelled))]
                meter = (named or others[-1:] or [meter])[0]
                self.headings[meter, flow], above = None, []
            yield line, [*cells, meter, flow]


def _heading(row: list[str]) -> str:
    """A label and its value, in one cell or two."""
    first, *rest = filter(None, row)
    is_whole = re.search(r"\d|[:=] *\S", first)
    return " ".join((first if is_whole or not rest else f"{first.rstrip(':')}: {rest[0]}").split())


def _flow_in(line: str) -> str:
    """Only of a line that says nothing else: many a title calls its file an export."""
    said = meaning(line.rpartition(":")[2])
    return "" if said.rest or "data" in plain(line).split() else said.flow


def _id_in(line: str, spelled: words.Words) -> str:
    """What follows a meter's label, as in `Meter no.: 77300`."""
    if not (found := re.fullmatch(r"([^\d:=]+?) *(?:[:=#] *|\s(?=\S*\d))(\S.*)", line)):
        return ""
    return found[2] if spelled(plain(found[1])) and not words.NOT_METER(plain(found[1])) else ""


def names_meter(line: str) -> bool:
    return any(spelled(plain(line)) for spelled in words.METER[:3])
