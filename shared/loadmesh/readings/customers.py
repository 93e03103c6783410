"""A plain table with one row for each customer: spend, contract capacity, tariff and the like."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.readings import vocabulary as words
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.cells import Block, Table
from loadmesh.readings.formats.numbers import MARKS, NumberReader, grouping_found
from loadmesh.readings.formats.tables import live_table, tables
from loadmesh.readings.layout.header import Column, EmptyTable, Header, find_header, kind_of
from loadmesh.readings.layout.meter_column import named_meter
from loadmesh.readings.layout.roles import named_columns
from loadmesh.readings.load import Finding
from loadmesh.readings.options import ReadOptions, naming
from loadmesh.readings.sources.documents import as_input_errors, documents
from loadmesh.readings.sources.inputs import open_inputs
from loadmesh.readings.values.bad_rows import BadRows

_CODES = words.Words("id postcode postal zip zipcode plz phone telephone")
_LETTERED_CODE = re.compile(r"[A-Za-z]+[-_]?\d\w*|\d+[A-Z]")
# So few values can each be listed, which is right whatever they mean.
MOST_LISTED = 20
_MOST_TEXT_AMONG_NUMBERS = 0.2


@dataclass(frozen=True)
class CustomerTable:
    """Rows are in the file's order. `values` is float64, (customers, len(names)), with NaN for a blank.

    `text` has every other column. Without an id column, `ids` are the row numbers from 1.
    """

    ids: list[str]
    names: list[str]
    values: Floats
    text: dict[str, list[str]]
    findings: list[Finding] = field(default_factory=list)


def read_customers(
    path: Any, options: ReadOptions | None = None, *, as_typed: bool = False, known_ids: Collection[str] = ()
) -> CustomerTable:
    """Read one file, database table or data frame. `as_typed` keeps every column as text.

    The id column is `options.columns["meter"]`, or the one with the most `known_ids`, or else told by its name.
    """
    options, known = options or ReadOptions(), set(known_ids)

    def read(table: Table) -> CustomerTable:
        header = _header(table, known)
        return _read(table, header, _id_column(header, options, known, table.name), options, as_typed)

    inputs = open_inputs(path, options)
    if len(inputs.files) + len(inputs.tables) > 1:
        raise InputError(f"{inputs.name} is several files. A table of customers must be one.")
    with as_input_errors(inputs.name):
        for table in (live_table(source, options) for source in inputs.tables):
            return read(table)
        for document in documents(next(iter(inputs.files)), ""):
            # Of a workbook's sheets, the one with the most cells.
            found = [table for _, table in tables(document, options)]
            table = max(found, key=lambda table: sum(sum(map(bool, row)) for row in table.head))
            return read(table)
    raise EmptyTable(f"{inputs.name} is empty. Check the export.")


def _header(table: Table, known: set[str]) -> Header:
    """A first customer whose cells look like names or units, such as NSP7 above 10 and 20, is no header."""
    found, rows = find_header(table), table.head
    for place in reversed(range(found.first_row - 1)):
        below = [row + [""] * len(rows[place]) for row in rows[place + 1 :] if any(row)]
        columns = [Column(n, name, [row[n] for row in below]) for n, name in enumerate(rows[place])]
        taken = sum(map(any, rows[place + 1 : found.first_row]))
        for column in columns:
            ids = column.cells[:taken]
            are_ids = set(ids) <= known or all(any(map(str.isdigit, cell)) for cell in ids)
            holds_ids = known.intersection(column.cells) or named_meter([column])
            is_name = column.name and column.name not in known and not any(map(str.isdigit, column.name))
            if ids and are_ids and holds_ids and is_name and sum(map(bool, rows[place])) >= len(found.columns) - 1 > 0:
                return Header(columns, place + 1, rows[:place])
    return found


def _read(
    table: Table, header: Header, key: Column | None, options: ReadOptions, as_typed: bool, decimal: str = ""
) -> CustomerTable:
    columns = [column for column in header.columns if column.name or column.distinct]
    makers = table.blocks(header.first_row, len(header.columns), [column.place for column in columns])
    blocks = list(_with_new_ids((make() for make in makers), key, table.name))
    bad, notes = BadRows(table, table.line_of(header.first_row)), Notes()
    reader = NumberReader(decimal or MARKS[options.decimal])
    numbers, text = {}, {}
    for column in columns:
        if column is not key and not as_typed and _is_quantity(_where_filled(column, blocks)):
            values = [block.numbers([column.place], reader.read)[:, 0] for block in blocks]
            if np.isinf(np.concatenate(values)).mean() <= _MOST_TEXT_AMONG_NUMBERS:
                numbers[column] = values
                continue
        if column.name or column is key:
            text[column] = [_texts(block, column) for block in blocks]
    if not (decimal or options.decimal) and (decimal := grouping_found(reader.tally, table.delimiter, table.name)):
        return _read(table, header, key, options, as_typed, decimal)
    kept = [
        _usable_rows(
            n,
            block,
            {c: parts[n] for c, parts in numbers.items()},
            {c: parts[n] for c, parts in text.items()},
            key,
            bad,
        )
        for n, block in enumerate(blocks)
    ]
    bad.close(notes, lambda series: [])

    def joined(parts: list[Any]) -> Any:
        return np.concatenate([part[rows] for part, rows in zip(parts, kept, strict=True)])

    count = sum(map(len, kept))
    ids = joined(text.pop(key)).tolist() if key else [str(row + 1) for row in range(count)]
    if len(set(ids)) < count:
        raise _repeated(table.name, Counter(ids).most_common(1)[0][0])
    matrix = np.column_stack([joined(parts) for parts in numbers.values()] or [np.empty((count, 0))])
    matrix[np.isinf(matrix)] = np.nan
    others = {column.name: joined(parts).tolist() for column, parts in text.items()}
    return CustomerTable(ids, [column.name for column in numbers], matrix, others, notes.findings())


def _with_new_ids(blocks: Iterator[Block], key: Column | None, name: str) -> Iterator[Block]:
    """Stop at the first repeated id, since a file of readings may be larger than memory."""
    seen: set[str] = set()
    for block in blocks:
        for customer in _texts(block, key)[block.lines > 0] if key else ():
            # Closing rows of totals are dropped later.
            if customer and customer in seen and not words.TOTAL(words.plain(customer)):
                raise _repeated(name, customer)
            seen.add(customer)
        yield block


def _repeated(name: str, customer: str) -> InputError:
    return InputError(
        f"{name}: the customer {customer!r} has several rows, but a table of customers has one for each. "
        f"If these are readings, name their time column with {naming('time')}."
    )


def _id_column(header: Header, options: ReadOptions, known: set[str], name: str) -> Column | None:
    if "meter" in options.columns:
        return named_columns(header.columns, "meter", options.columns["meter"], name)[0]

    def is_unique(column: Column) -> bool:
        return len(column.distinct) >= 0.9 * len(column.cells)

    first = header.columns[0]
    named = named_meter(header.columns)
    # Where meters are numbered from 1, a row number or an age matches by chance, so a telling name goes first.
    for among in (named, header.columns):
        matching = max(filter(is_unique, among), key=lambda c: len(known.intersection(c.cells)), default=None)
        if matching and known.intersection(matching.cells):
            return matching
    candidates = [
        *filter(is_unique, named),
        *(c for c in named if c is first and (c.kind == "text" or words.METER[3](c.words))),
    ]
    candidates += [first] * (is_unique(first) and not _is_quantity(first))
    return candidates[0] if candidates else None


def _where_filled(column: Column, blocks: list[Block]) -> Column:
    """A column that begins blank, as in a sorted table, is judged by its first cells that are not."""
    if column.kind != "blank":
        return column
    filled = (cell for block in blocks for cell in _texts(block, column) if kind_of(cell) != "blank")
    return Column(column.place, column.name, list(islice(filled, len(column.cells))))


def _is_quantity(column: Column) -> bool:
    is_mixed = len(column.distinct) <= MOST_LISTED and any(map(_LETTERED_CODE.fullmatch, column.distinct))
    return column.kind == "number" and bool(column.name) and not (is_mixed or is_code(column.words, column.distinct))


def is_code(header_words: str, cells: Iterable[str]) -> bool:
    has_leading_zero = any(len(cell) > 1 and cell[0] == "0" and cell.isdecimal() for cell in cells)
    return has_leading_zero or _CODES(header_words) or words.ROW_NUMBER(header_words)


def _texts(block: Block, column: Column) -> Any:
    return np.array(block.cells(column.place).all_texts(), object)


def _usable_rows(
    number: int, block: Block, numbers: dict[Column, Floats], text: dict[Column, Any], key: Column | None, bad: BadRows
) -> Ints:
    width = len(numbers) + len(text)
    filled = np.any(
        [*(~np.isnan(values) for values in numbers.values()), *(cells != "" for cells in text.values())], axis=0
    )
    overlong = block.lines < 0
    no_id = filled & ~overlong & (text[key] == "") if key else np.zeros_like(filled)
    bad.count(number, block, width)
    bad.note(number, block, overlong, lambda row: "more cells than the header has")
    bad.note(number, block, no_id, lambda row: "no customer id")
    for column, values in numbers.items():
        why = f"a cell in {column.name!r} is not a number"
        bad.note(number, block, np.isinf(values) & ~overlong, lambda row, why=why: why)  # type: ignore[misc]
        bad.lose(np.full((np.isinf(values) & ~overlong).sum(), -1))
    bad.lose(np.full(width * (overlong | no_id).sum(), -1))
    if key:
        said = map(words.plain, text[key][-3:])
        filled[len(filled) - len(text[key][-3:]) :] &= np.array(
            [" " in word or not words.TOTAL(word) for word in said], np.bool_
        )
    return np.flatnonzero(filled & ~overlong & ~no_id)
