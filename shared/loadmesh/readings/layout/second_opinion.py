"""A table's first rows are often one meter's. Two more meters are heard, so that an odd one decides nothing."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from loadmesh.errors import InputError
from loadmesh.readings.formats.cells import Codebook, Table
from loadmesh.readings.layout.header import Column, Header
from loadmesh.readings.layout.meter_column import named_meter
from loadmesh.readings.layout.roles import Layout, find_layout, named_columns
from loadmesh.readings.options import ReadOptions

_FEWEST_ROWS, _MOST_CELLS = 24, 1200


def usual_layout(table: Table, header: Header, options: ReadOptions) -> Layout:
    first: Layout | InputError
    try:
        first = find_layout(header, options, table.name)
        ids = [first.meter] if first.meter else named_meter(header.columns)
    except InputError as error:
        given = options.columns.get("meter")
        first = error
        ids = named_columns(header.columns, "meter", given, table.name) if given and given.lower() != "none" else []
        ids = ids or named_meter(header.columns) or [column for column in header.columns[:1] if column.kind == "text"]
    others = []
    for sample in islice(_next_meters(table, header, ids[0]), 2) if ids else []:
        with suppress(InputError):
            layout = find_layout(sample, options, table.name)
            if isinstance(first, Layout) and (_gist(layout), _sides(layout)) == (_gist(first), _sides(first)):
                return first
            others.append(layout)
    if len(others) == 2 and _gist(others[0]) == _gist(others[1]):
        is_like_first = isinstance(first, Layout) and _gist(first) == _gist(others[0])
        if not is_like_first or _sides(others[0]) == _sides(others[1]):
            return others[0]
    if isinstance(first, InputError):
        raise first
    return first


def _gist(layout: Layout) -> object:
    when = layout.when and layout.when.rule
    places = layout.when and [column.place for column in layout.when.columns.values()]
    return layout.meter and layout.meter.place, layout.values, layout.marks, layout.unit, when, places


def _sides(layout: Layout) -> object:
    side = layout.side
    return [[column.place for column in role] for role in (side.flags, side.ratios, dict(side.substitutes))]


def _next_meters(table: Table, header: Header, ids: Column) -> Iterator[Header]:
    """The first rows of the other meters, if one has the first row or most of the first rows, and they have enough."""
    if not ids.cells or len(ids.distinct) > len(ids.cells) // 2:
        return
    heard = {ids.cells[0], Counter(ids.cells).most_common(1)[0][0], "", ids.name}
    width = len(header.columns)
    fewest, most = min(_FEWEST_ROWS, _MOST_CELLS // width + 1), max(_FEWEST_ROWS, _MOST_CELLS // width)
    for make in table.blocks(header.first_row, width, range(width)):
        block = make()
        codes, fresh = Codebook().number(cells := block.cells(ids.place))
        for code in np.flatnonzero(np.bincount(codes) >= fewest).tolist():
            if (meter := cells.texts(fresh[[code]])[0]) not in heard:
                heard.add(meter)
                rows = np.flatnonzero(codes == code)[:most]
                columns = [replace(column, cells=block.cells(column.place).texts(rows)) for column in header.columns]
                yield header._replace(columns=columns)
