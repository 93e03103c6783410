"""Telling a table of customers from readings that could not be read, which must never be clustered as one."""

import re
from itertools import combinations
from math import prod
from typing import Any

import numpy as np

from loadmesh.errors import option
from loadmesh.readings.customers import CustomerTable

_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
_TIME_OF_DAY = re.compile(r"(?<![\d:+])(?!0?0:00)\d{1,2}:\d\d")
_ROWS_SEEN = 1000


def doubt(table: CustomerTable) -> str | None:
    """Why the table may be readings whose time column was not recognised."""
    if len(table.names) < 2:
        return f"it has {'only one column' if table.names else 'no column'} of numbers"
    steps = np.diff(table.values, axis=0)
    if len(steps) > 2 and _is_numbered(table) and (even := ((steps == steps[0]) & (steps > 0)).all(axis=0)).any():
        return (
            f"{table.names[even.argmax()]!r} rises evenly, like a time or an id "
            f"({option('columns', {'meter': 'NAME'})})"
        )
    columns: dict[str, Any] = table.text | dict(zip(table.names, table.values.T, strict=True))
    rows = min(len(table.ids), 200_000)
    coded = {name: np.unique(values[:rows], return_inverse=True) for name, values in columns.items()}
    repeating = [name for name, (values, _) in coded.items() if 2 <= len(values) <= rows / 2][:8]
    # Meters and times make a grid, in which each cell comes once. Customers' attributes collide by chance.
    for names in (*combinations(repeating, 2), *combinations(repeating, 3)):
        counts = [len(coded[name][0]) for name in names]
        if rows >= 48 and prod(counts) <= 2 * rows:
            cells = np.ravel_multi_index([coded[name][1] for name in names], counts)
            if len(np.unique(cells)) >= 0.98 * rows:
                return f"it has one row for each {' and '.join(map(repr, names))}"
    return None


def dates_are_attributes(table: CustomerTable) -> bool:
    """Whether each row is a customer with an id of its own and a mere date, such as the start of the contract."""
    cells = [cell for column in table.text.values() for cell in column[:_ROWS_SEEN]]
    ids = table.ids[:_ROWS_SEEN]
    return (
        len(table.names) < 23  # the shortest day has as many hours
        and not _is_numbered(table)
        and any(map(_DATE.search, cells))
        and not any(map(_DATE.search, ids))
        and not any(map(_TIME_OF_DAY.search, cells + ids))
    )


def _is_numbered(table: CustomerTable) -> bool:
    return table.ids[0] == "1" and table.ids[-1] == str(len(table.ids))
