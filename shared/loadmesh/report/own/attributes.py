"""Segments against what a site knows about its customers, such as their tariff."""

import calendar
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.readings.customers import read_customers
from loadmesh.report.page.blocks import Block, Column, Note, Section, Table
from loadmesh.report.page.wording import listed, members, number

_MOST_ATTRIBUTES = 12
_MOST_VALUES = 20
_BLANK = "(blank)"


def attributes_section(labels: Labels, path: Path | None) -> Section | None:
    if path is None:
        return None
    try:
        lead, blocks = _cross_tabs(labels, path)
    except InputError as error:
        lead = "The segments and labels do not depend on this file."
        blocks = [Note("The attributes could not be used", str(error), "caution")]
    return Section("attributes", "Attributes", "Segments against your own attributes", lead, blocks)


def calendar_section(labels: Labels) -> Section | None:
    """Of meter-days, whose dates are attributes that need no file."""
    if labels.days is None:
        return None
    days = np.array(labels.days, "datetime64[D]")
    months, month = np.unique(days.astype("datetime64[M]"), return_inverse=True)
    weekday = (days - np.datetime64("2001-01-01")).astype(np.int64) % 7  # that was a Monday
    blocks = [
        _cross_tab("Weekday", list(calendar.day_name), weekday, labels.segments, labels),
        _cross_tab("Month", months.astype(str).tolist(), month, labels.segments, labels),
    ]
    lead = "Each row shows how its days divide among the segments."
    return Section("calendar", "Calendar", "When each kind of day occurs", lead, blocks)


def _cross_tabs(labels: Labels, path: Path) -> tuple[str, list[Block]]:
    table = read_customers(path)
    row_of = {meter: row for row, meter in enumerate(table.ids)}
    rows = np.array([row_of.get(meter, -1) for meter in labels.meter_ids])
    segments, rows = labels.segments[rows >= 0], rows[rows >= 0]
    if not len(rows):
        raise InputError(
            f"{path.name}: none of its ids is a clustered meter. Give it a column meter_id, with ids written as in "
            f"the readings, such as {labels.meter_ids[0]!r}."
        )
    blocks: list[Block] = []
    skipped = []
    for name in [*table.text, *table.names]:
        if len(blocks) == _MOST_ATTRIBUTES:
            skipped.append(name)
        elif name not in table.text:
            blocks.append(_cross_tab(name, *_ranges(table.values[rows, table.names.index(name)]), segments, labels))
        elif grouped := _categories([table.text[name][row] for row in rows.tolist()]):
            blocks.append(_cross_tab(name, *grouped, segments, labels))
        else:
            skipped.append(name)
    if skipped:
        why = f"Nearly every customer has its own value, or the limit of {_MOST_ATTRIBUTES} attributes was reached."
        blocks.append(Note(f"Not shown: {listed(skipped)}", why))
    if not blocks:
        raise InputError(f"{path.name} has ids only. Add a column for each attribute, such as tariff.")
    lead = (
        f"{path.name} covers {len(rows):,} of {len(labels.meter_ids):,} {members(labels.model)}. "
        "Each row shows how those with that value divide among the segments."
    )
    return lead, blocks


def _categories(cells: Sequence[str]) -> tuple[list[str], Ints] | None:
    """The commonest values and each cell's place among them, or None for the likes of names and addresses."""
    counts = Counter(cells)
    if len(counts) > max(_MOST_VALUES, len(cells) // 2):
        return None
    place = {value: i for i, (value, _) in enumerate(counts.most_common(_MOST_VALUES))}
    names = [value or _BLANK for value in place]
    return [*names, "(all others)"], np.array([place.get(cell, len(place)) for cell in cells])


def _ranges(values: Floats) -> tuple[list[str], Ints]:
    """Each value on its own if there are few, and otherwise quarters."""
    known = values[~np.isnan(values)]
    edges = np.unique(known)
    if len(edges) <= _MOST_VALUES // 2:
        names = [f"{edge:.12g}" for edge in edges]
    else:
        edges = np.unique(np.quantile(known, (0, 0.25, 0.5, 0.75), method="lower"))
        names = [f"{number(low)} to under {number(high)}" for low, high in pairwise(edges)]
        names.append(f"{number(edges[-1])} and over")
    return [*names, _BLANK], np.where(np.isnan(values), len(edges), np.searchsorted(edges, values, "right") - 1)


def _cross_tab(name: str, values: list[str], places: Ints, segments: Ints, labels: Labels) -> Table:
    k = labels.model.k
    counts = np.bincount(places * k + segments, minlength=len(values) * k).reshape(-1, k)
    used = np.flatnonzero(counts.sum(axis=1))
    counts = np.vstack([counts[used], counts.sum(axis=0)])
    totals = counts.sum(axis=1)
    columns = [
        Column(name, "text", [*(values[i] for i in used), "All"]),
        Column(members(labels.model).capitalize(), "count", totals.tolist()),
        *(Column(s.name, "heat", (counts[:, i] / totals).tolist()) for i, s in enumerate(labels.model.segments)),
    ]
    return Table(f"Segments by {name}", "", columns)
