"""One source to its reduced load. This is the step that is cached, and that a Dask worker runs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from loadmesh.errors import InputError
from loadmesh.readings.formats.cells import Table
from loadmesh.readings.formats.numbers import MARKS, grouping_found
from loadmesh.readings.formats.tables import tables
from loadmesh.readings.formats.text_table import TextTable
from loadmesh.readings.grid import date_order
from loadmesh.readings.grid.day_times import settle_times
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.layout.channels import meaning
from loadmesh.readings.layout.header import EmptyTable, NotReadings
from loadmesh.readings.layout.roles import Layout, NoReadings
from loadmesh.readings.layout.second_opinion import usual_layout
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources.documents import Document, as_input_errors, documents
from loadmesh.readings.values.green_button import read_green_button
from loadmesh.readings.values.nem12 import is_nem, read_nem12
from loadmesh.readings.values.scan import Scanner

Window = tuple[int, int] | None
# A source's name with its reduced load, or with the reason why it is no table of readings at all.
Outcome = tuple[str, Reduced | InputError]


def combined(outcomes: Iterable[Outcome], window: Window) -> Reduced:
    """Sources that hold no readings, such as notes or a list of customers, are skipped if another one does."""
    whole, skipped = None, []
    for name, outcome in outcomes:
        if isinstance(outcome, InputError):
            skipped.append((name, outcome))
        elif whole is None:
            whole = outcome
            whole.grid.window = window
        else:
            whole.absorb(outcome, name)
        del outcome
    if whole is None:
        raise min((error for _, error in skipped), key=lambda error: isinstance(error, EmptyTable))
    whole.notes.add("skipped_tables", len(skipped), sorted(name for name, _ in skipped))
    return whole


def reduce_file(path: Path, meter: str, options: ReadOptions, window: Window) -> Reduced | InputError:
    try:
        with as_input_errors(str(path)):
            parts = (part for document in documents(path, meter) for part in _document(document, options, window))
            reduced = combined(parts, window)
            reduced.source_bytes = path.stat().st_size
    except NotReadings as error:
        if error.may_skip:
            return error
        raise
    return reduced


def reduce_table(
    table: Table, layout: Layout, meter: str, options: ReadOptions, window: Window, sheet: str = ""
) -> Reduced:
    decimal = MARKS[options.decimal]
    while True:
        grid = Grid(options.timezone, window)
        scanner = Scanner(table, layout, options, meter, sheet, grid)
        tally = scanner.run(decimal)
        if decimal or not (decimal := grouping_found(tally, table.delimiter, table.name)):
            break
    reduced = Reduced(grid, unconfirmed=scanner.unconfirmed)
    scanner.close(reduced.notes)
    reduced.close(table.name)
    settle_times(reduced, options.stamps or layout.marks, table.name)
    date_order.settle(reduced, options.date_order, table.name, is_last_chance=False)
    return reduced


def _document(document: Document, options: ReadOptions, window: Window) -> Iterator[Outcome]:
    reduced = Reduced(Grid(options.timezone, window))
    with as_input_errors(document.name):
        if document.format == "xml":
            with document.open() as file:
                read_green_button(document.name, file, document.meter, reduced.grid, reduced.notes)
            yield document.name, reduced.close(document.name)
            return
        found: list[tuple[str, Table, Layout]] = []
        for sheet, table in tables(document, options):
            if isinstance(table, TextTable) and is_nem(table.head):
                with table.text() as text:
                    read_nem12(table.name, table.rows(text), options, reduced.grid, reduced.notes)
                yield table.name, reduced.close(table.name)
                continue
            try:
                found.append((sheet, table, usual_layout(table, options)))
            except NotReadings as error:
                if not (sheet or error.may_skip):
                    raise
                yield table.name, error
        # Beside the intervals, a workbook often has their daily or monthly totals.
        detailed = [table for _, table, layout in found if layout.has_times_of_day] or [entry[1] for entry in found]
        for sheet, table, layout in found:
            if table not in detailed:
                yield table.name, NoReadings(table.name)
                continue
            sheet = sheet if len(detailed) > 1 else ""
            meter = f"{document.meter}/{sheet}" if sheet and not meaning(sheet).flow else document.meter
            yield table.name, reduce_table(table, layout, meter, options, window, sheet)
