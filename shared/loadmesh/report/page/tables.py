"""A table's cells as the page shows them, and as the CSV file that it saves."""

import base64
import csv
import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from loadmesh.readings.spreadsheet import as_text
from loadmesh.report.page.blocks import Column, Style, Table
from loadmesh.report.page.wording import decimals, number, percent, rounded

_LONGEST_TEXT = 400
_MOST_DECIMALS = 6
_SHOWN: dict[Style, Callable[[Any], str]] = {"text": str, "segment": str, "count": "{:,}".format}


class Cell(NamedTuple):
    style: Style
    text: str
    value: Any


def shown_rows(table: Table) -> list[tuple[Cell, ...]]:
    return list(zip(*(_cells(column.style, column.values[: table.shown]) for column in table.columns), strict=True))


def _cells(style: Style, values: Sequence[Any]) -> list[Cell]:
    show = _SHOWN.get(style, percent)
    if style == "number":
        # One precision for the column, so that digits line up: that of its largest, or one more for small ones.
        places = [decimals(value) for value in values if value] or [0]
        show = partial(_aligned, places=min(max(places), min(places) + 1, _MOST_DECIMALS))
    empty = Cell("text" if style in ("text", "segment", "bar") else "number", "–", None)
    return [empty if value is None else Cell(style, show(value), value) for value in values]


def _aligned(value: float, places: int) -> str:
    """Only zero is shown as zero."""
    return number(value) if not round(value, places) else f"{value:,.{places}f}"


def csv_link(table: Table, names: Sequence[str]) -> str:
    """Every row, with shares as fractions. The byte-order mark makes Excel read UTF-8."""
    text = io.StringIO()
    columns = [_saved(column, names) for column in (*table.columns, *table.only_saved)]
    csv.writer(text).writerows(zip(*columns, strict=True))
    return "data:text/csv;base64," + base64.b64encode(text.getvalue().encode("utf-8-sig", "replace")).decode()


def _saved(column: Column, names: Sequence[str]) -> list[Any]:
    safe_names = [as_text(name) for name in names]
    savers: dict[Style, Callable[[Any], Any]] = {
        "text": lambda text: as_text(text[:_LONGEST_TEXT]),
        "segment": safe_names.__getitem__,
        "count": int,
    }
    save = savers.get(column.style, lambda value: rounded(value, 7))
    return [as_text(column.title), *(None if value is None else save(value) for value in column.values)]
