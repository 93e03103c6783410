"""Segments against what a site knows about its customers, such as their tariff."""

import calendar
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.readings.attributes import quantities, read_attributes
from loadmesh.readings.customers import MOST_LISTED
from loadmesh.readings.options import ReadOptions
from loadmesh.report.page.blocks import Block, Note, Section
from loadmesh.report.page.crossed import crossed
from loadmesh.report.page.wording import listed, members

_MOST_ATTRIBUTES = 12
_BLANK = "(blank)"


def attributes_section(labels: Labels, path: Path | None, reading: ReadOptions | None = None) -> Section | None:
    """`reading` are the options that the readings were read with."""
    if path is None:
        return None
    try:
        lead, blocks = _cross_tabs(labels, path, reading)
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
        crossed("Weekday", list(calendar.day_name), weekday, labels.segments, labels.model),
        crossed("Month", months.astype(str).tolist(), month, labels.segments, labels.model),
    ]
    lead = "Each row shows how its days divide among the segments."
    return Section("calendar", "Calendar", "When each kind of day occurs", lead, blocks)


def _cross_tabs(labels: Labels, path: Path, reading: ReadOptions | None) -> tuple[str, list[Block]]:
    table = read_attributes(path, reading, labels.meter_ids)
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
    for name, column in table.text.items():
        cells = [column[row] for row in rows.tolist()]
        if len(blocks) < _MOST_ATTRIBUTES and (grouped := _groups(cells, quantities(name, cells))):
            blocks.append(crossed(name, *grouped, segments, labels.model))
        else:
            skipped.append(name)
    if skipped:
        why = f"Nearly every customer has its own value, or the limit of {_MOST_ATTRIBUTES} attributes was reached."
        blocks.append(Note(f"Not shown: {listed(skipped)}", why))
    if not blocks:
        raise InputError(f"{path.name} has ids only. Add a column for each attribute, such as tariff.")
    blocks += [Note("In reading it", finding.message, "caution") for finding in table.findings]
    lead = (
        f"{path.name} covers {len(rows):,} of {len(labels.meter_ids):,} {members(labels.model)}. "
        "Each row shows how those with that value divide among the segments."
    )
    return lead, blocks


def _groups(cells: Sequence[str], numbers: Floats) -> tuple[list[str], Ints] | None:
    """Quarters of the numbers and the commonest other values, and each cell's place among them.

    None for the likes of names and addresses.
    """
    texts = np.flatnonzero(np.isnan(numbers)).tolist()
    counts = Counter(cells[row] for row in texts)
    if len(counts) > max(MOST_LISTED, len(cells) // 2):
        return None
    names, places = _quarters(cells, numbers)
    # Padded, so that 9 comes before 10.
    shown = sorted(
        (cell for cell, _ in counts.most_common(MOST_LISTED)),
        key=lambda c: (not c, c.zfill(20) if c.isdecimal() else c),
    )
    place = {cell: len(names) + i for i, cell in enumerate(shown)}
    places[texts] = [place.get(cells[row], len(names) + len(shown)) for row in texts]
    return [*names, *(cell or _BLANK for cell in shown), "(all others)"], places


def _quarters(cells: Sequence[str], numbers: Floats) -> tuple[list[str], Ints]:
    """Each is named by its lowest and highest cell, as typed."""
    known = numbers[~np.isnan(numbers)]
    edges = np.unique(np.quantile(known, (0, 0.25, 0.5, 0.75), method="higher")) if len(known) else known
    places, names = np.searchsorted(edges, numbers, "right") - 1, []
    for quarter in range(len(edges)):
        rows = np.flatnonzero((places == quarter) & ~np.isnan(numbers))
        ends = (cells[rows[numbers[rows].argmin()]], cells[rows[numbers[rows].argmax()]])
        names.append(" to ".join(dict.fromkeys(ends)))
    return names, places
