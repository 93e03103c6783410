"""Tables laid out for the eye, made plain: what is written once for the rows below is written in each of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from loadmesh.readings import vocabulary as words
from loadmesh.readings.formats.cells import Table
from loadmesh.readings.formats.derived import Rewrite, Rewritten, Row, WithConstants
from loadmesh.readings.formats.stamps import parse_date, parse_time
from loadmesh.readings.layout.channels import label_meaning
from loadmesh.readings.layout.header import Column, Header, find_header, kind_of
from loadmesh.readings.layout.meter_column import named_meter
from loadmesh.readings.layout.value_columns import label_columns
from loadmesh.readings.vocabulary import plain

_FEWEST_ROWS = 6


def plain_table(table: Table, keys: Mapping[str, str]) -> tuple[Table, Header]:
    """`keys` are those of the file's partition."""
    header = find_header(table)
    if once := _written_once(header.columns):
        table, header = rewritten(table, header, lambda rows: _filled_down(rows, once))
    if found := _under_dates(header):
        table, header = rewritten(table, header, lambda rows: _dated(rows, *found), "date")
    return _with_keys(table, header, keys)


def rewritten(table: Table, header: Header, rewrite: Rewrite, *added: str) -> tuple[Table, Header]:
    """`rewrite` may drop rows, and appends a cell for each of the `added` names."""
    width = len(header.columns)
    derived = Rewritten(table, width, rewrite)
    head = [cells for _, cells in islice(derived.rows(header.first_row), len(header.columns[0].cells)) if any(cells)]
    columns = [*header.columns, *(Column(width + n, name, []) for n, name in enumerate(added))]
    return derived, header._replace(columns=[replace(c, cells=[row[c.place] for row in head]) for c in columns])


def _written_once(columns: Sequence[Column]) -> list[int]:
    """The columns of ids, dates, units and channels that are mostly empty below a first row that has them."""
    if len(columns[0].cells) < _FEWEST_ROWS:
        return []
    gappy = [c for c in columns if 2 * c.cells.count("") >= len(c.cells) and any(c.cells[:2])]
    gappy = [c for c in gappy if c.kind in ("date", "text") or c.names_meter or words.METER[3](c.words)]
    if not gappy:
        return []
    dates = [column for column in columns if column.kind == "date"]
    chosen = {*named_meter(gappy)[:1], *label_columns(gappy), *(dates if set(dates) <= set(gappy) else ())}
    # Labels that are only ever export, or some other quantity, mark the exceptions.
    exceptions = [c for c in chosen if c.kind == "text" and not c.names_meter and all(map(_is_no_import, c.distinct))]
    return [column.place for column in chosen if column not in exceptions]


def _is_no_import(label: str) -> bool:
    said = label_meaning(label)
    return said.flow in ("export", "generation") or said.is_other


def _filled_down(rows: Iterator[Row], places: list[int]) -> Iterator[Row]:
    above = dict.fromkeys(places, "")
    for line, cells in rows:
        if any(cells):
            for place in places:
                cells[place] = above[place] = cells[place] or above[place]
            if any(cell for place, cell in enumerate(cells) if place not in above):
                yield line, cells


def _date_in(text: str) -> tuple[str, str] | None:
    """A date, perhaps after a label, and its time of day if that is not a bare midnight."""
    text = re.sub(r"^\D*: *", "", text)
    if not (found := parse_date(text)):
        return None
    minute = found[1].minute if found[1] else None
    date = re.sub(r"[ T,]+\d\d?:\d\d.*", "", text)
    return date, "" if minute is None else f"{minute // 60}:{minute % 60:02}"


def _under_dates(header: Header) -> tuple[int, str] | None:
    """A column of times in which each day starts with its date; and the first date, if it stands above the header."""
    if any(column.kind == "date" and not column.is_sparse for column in header.columns):
        return None
    for column in (column for column in header.columns if column.kind == "time"):
        if any(kind_of(cell) != "time" and _date_in(cell) for cell in column.distinct):
            above = [found[0] for row in header.titles[-3:] for cell in row if (found := _date_in(cell))]
            return column.place, above[-1] if above else ""
    return None


def _dated(rows: Iterator[Row], place: int, date: str) -> Iterator[Row]:
    for line, cells in rows:
        if not parse_time(cells[place]) and (found := _date_in(cells[place])):
            date, cells[place] = found
            if not cells[place] or not any(kind_of(cell) == "number" for cell in cells):
                continue
        yield line, [*cells, date]


def _with_keys(table: Table, header: Header, keys: Mapping[str, str]) -> tuple[Table, Header]:
    """Keys that say when a reading is, or of which channel. One that names the meter has done so for the file."""
    own, rows = {column.words for column in header.columns}, len(header.columns[0].cells)
    columns = [Column(0, key, [value] * rows) for key, value in keys.items() if plain(key) not in own]
    labels = label_columns(columns)
    parts = (words.YEAR, words.MONTH, words.DAY, words.PERIOD)
    columns = [c for c in columns if c in labels or c.kind == "date" or any(part(c.words) for part in parts)]
    if not columns:
        return table, header
    width = len(header.columns)
    added = [replace(column, place=width + n) for n, column in enumerate(columns)]
    derived = WithConstants(table, width, [keys[column.name] for column in columns])
    return derived, header._replace(columns=header.columns + added)
