"""The rows of a plain table as points: one for each customer, its numeric columns z-scored."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from loadmesh.analysis.points.site_points import SitePoints, distinct_names, require_meters
from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError, option
from loadmesh.features.basis import Basis
from loadmesh.limits import MIN_CUSTOMERS
from loadmesh.model.record import Segment
from loadmesh.readings.customers import CustomerTable, read_customers
from loadmesh.readings.options import ReadOptions

MAX_COLUMNS = 500
# A segment is named after the columns in which its mean is at least this many standard deviations out.
_STANDS_OUT = 0.4


class Rows(NamedTuple):
    ids: list[str]
    values: Floats
    excluded: dict[str, str]


def read_table(data: Any, options: ReadOptions | None = None, **option_fields: Any) -> CustomerTable:
    given = options.model_dump(exclude_unset=True) if options else {}
    options = ReadOptions.checked(given | option_fields)
    if options.start or options.end or options.season:
        raise InputError(
            "A table of customers has no times, so no period applies. "
            f"Drop {option('start')}, {option('end')} and {option('season')}."
        )
    return read_customers(data, options)


def complete_rows(table: CustomerTable, names: Sequence[str]) -> Rows:
    """The rows that have a number in each of these columns, which are found by name."""
    values = table.values[:, [_place(table, name) for name in names]]
    blank = np.isnan(values)
    incomplete = blank.any(axis=1)
    excluded = {
        table.ids[row]: "no number in " + ", ".join(names[i] for i in np.flatnonzero(blank[row]).tolist())
        for row in np.flatnonzero(incomplete)
    }
    ids = [table.ids[row] for row in np.flatnonzero(~incomplete)]
    require_meters(ids, excluded)
    return Rows(ids, np.ascontiguousarray(values[~incomplete]), excluded)


def _place(table: CustomerTable, name: str) -> int:
    places = [i for i, other in enumerate(table.names) if other == name]
    places = places or [i for i, other in enumerate(table.names) if other.casefold() == name.casefold()]
    if len(places) > 1:
        raise InputError(f"The table has {len(places)} columns named {name!r}. Give each a name of its own.")
    if not places:
        raise InputError(
            f"The table has no column of numbers named {name!r}. "
            f"Its columns of numbers are: {', '.join(map(repr, table.names)) or 'none'}."
        )
    return places[0]


def table_points(table: CustomerTable, use: Sequence[str] = (), without: Sequence[str] = ()) -> SitePoints:
    """Takes the columns in `use`, or else every column of numbers that is filled in for most customers."""
    unused = dict.fromkeys(table.text, "not a quantity")
    names = list(dict.fromkeys(table.names[_place(table, name)] for name in use)) or table.names
    if not use:
        blanks = zip(names, np.isnan(table.values).mean(axis=0), strict=True)
        unused |= {name: "mostly blank" for name, share in blanks if share > 0.5}
        unused |= {name: "the known labels" for name in without if name in names}
        names = [name for name in names if name not in unused]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"The table has {len(names):,} columns of numbers, and the limit is {MAX_COLUMNS}.")
    spans = np.ptp(complete_rows(table, names).values, axis=0)
    unused |= {name: "the same in every row" for name, span in zip(names, spans, strict=True) if span == 0}
    if not (names := [name for name in names if name not in unused]):
        raise InputError("The table has no column of numbers that differ between customers.")
    rows = complete_rows(table, names)
    if len(rows.ids) < MIN_CUSTOMERS:
        raise InputError(
            f"There are {len(rows.ids)} usable customers, and a site needs at least {MIN_CUSTOMERS}. "
            f"A row is usable if it has a number in each of {', '.join(map(repr, names))}; "
            f"{option('use')} picks columns."
        )
    basis = Basis(
        mean=rows.values.mean(axis=0),
        components=np.empty(0),
        shape_scale=0,
        column_scales=1 / rows.values.std(axis=0),
        explained=1,
    )
    notes = [f"One row for each customer. Columns used, each z-scored: {', '.join(map(repr, names))}."]
    if unused:
        notes.append(f"Not used: {', '.join(f'{name!r} ({why})' for name, why in unused.items())}.")
    return SitePoints(
        kind="table",
        meter_ids=rows.ids,
        vectors=rows.values,
        basis=basis,
        describe=lambda labels, k: _segments(rows.values, names, basis, labels, k),
        excluded=rows.excluded,
        remembered={"columns": names},
        notes=notes + [finding.message for finding in table.findings],
    )


def _segments(values: Floats, names: list[str], basis: Basis, labels: Ints, k: int) -> list[Segment]:
    means = np.array([values[labels == number].mean(axis=0) for number in range(k)])
    scores = basis.project(means)
    # A header may hold line breaks or control codes, and a segment's name is printed.
    words = ["".join(letter if letter.isprintable() else " " for letter in name) for name in names]

    def title(score: Floats, most: int) -> str:
        leading = [i for i in np.argsort(-np.abs(score), kind="stable")[:most] if abs(score[i]) >= _STANDS_OUT]
        text = (
            ", ".join(f"{'high' if score[i] > 0 else 'low'} {words[i]}" for i in sorted(leading)) or "near the average"
        )
        return text[0].upper() + text[1:]

    def with_mean(number: int) -> str:
        column = np.abs(scores[number]).argmax()
        return f"{title(scores[number], 2)} ({words[column]} about {float(f'{means[number, column]:.3g}'):,g})"

    titles = distinct_names(
        *([title(score, most) for score in scores] for most in (2, 3)), [with_mean(number) for number in range(k)]
    )
    return [
        Segment(
            name=titles[number],
            customers=int((labels == number).sum()),
            curve=np.empty(0),
            spread=np.empty(0),
            daily_kwh=None,
            indices=dict(zip(names, means[number].tolist(), strict=True)),
        )
        for number in range(k)
    ]
