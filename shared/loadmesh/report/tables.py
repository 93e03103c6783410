"""A table's cells as the page shows them, and as the CSV file that it saves."""

import base64
import csv
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from loadmesh.readings.spreadsheet import as_text
from loadmesh.report.blocks import Column, Style, Table
from loadmesh.report.wording import number, percent

_LONGEST_TEXT = 400
_SHOWN: dict[Style, Callable[[Any], str]] = {"text": str, "count": "{:,}".format, "number": number}


class Cell(NamedTuple):
    style: Style
    text: str
    value: Any


def shown_rows(table: Table) -> list[tuple[Cell, ...]]:
    def cell(style: Style, value: Any) -> Cell:
        if value is None:
            return Cell("text" if style in ("text", "segment") else "number", "–", None)
        return Cell(style, "" if style == "segment" else _SHOWN.get(style, percent)(value), value)

    columns = [[cell(column.style, value) for value in column.values[: table.shown]] for column in table.columns]
    return list(zip(*columns, strict=True))


def csv_link(table: Table, names: Sequence[str]) -> str:
    """Every row, with shares as fractions. The byte-order mark makes Excel read UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(zip(*(_saved(column, names) for column in table.columns), strict=True))
    return "data:text/csv;base64," + base64.b64encode(text.getvalue().encode("utf-8-sig", "replace")).decode()


def _saved(column: Column, names: Sequence[str]) -> list[Any]:
    safe_names = [as_text(name) for name in names]
    savers: dict[Style, Callable[[Any], Any]] = {
        "text": lambda text: as_text(text[:_LONGEST_TEXT]),
        "segment": safe_names.__getitem__,
        "count": int,
    }
    save = savers.get(column.style, lambda value: round(float(value), 4))
    return [as_text(column.title), *(None if value is None else save(value) for value in column.values)]
