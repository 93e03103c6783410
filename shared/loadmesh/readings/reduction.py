"""One source to its reduced load. This is the step that is cached, and that a Dask worker runs."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.cells import Table
from loadmesh.readings.formats.numbers import MARKS, grouping_found
from loadmesh.readings.formats.tables import tables
from loadmesh.readings.formats.text_table import TextTable
from loadmesh.readings.grid import date_order
from loadmesh.readings.grid.day_times import settle_times
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.grid.slabs import CONFLICTS, STORED
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.layout.channels import meaning
from loadmesh.readings.layout.header import EmptyTable, NotReadings
from loadmesh.readings.layout.outline import plain_table
from loadmesh.readings.layout.roles import Layout, NoReadings
from loadmesh.readings.layout.second_opinion import usual_layout
from loadmesh.readings.layout.sections import Stack, Subtotals, names_meter
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources.documents import Document, as_input_errors, documents
from loadmesh.readings.values.fillers import Fillers
from loadmesh.readings.values.green_button import read_green_button
from loadmesh.readings.values.mscons import read_mscons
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


def laid_out(table: Table, options: ReadOptions, keys: Mapping[str, str]) -> tuple[Table, Layout]:
    table, header = plain_table(table, keys)
    return table, usual_layout(table, header, options)


def reduce_table(
    table: Table, layout: Layout, meter: str, options: ReadOptions, window: Window, sheet: str = ""
) -> Reduced:
    def scanned(table: Table, layout: Layout) -> tuple[Scanner, Grid]:
        """A pass may show that the decimal mark is another, or that a flag marks fillers. Then there is one more."""
        decimal, fillers = MARKS[options.decimal], [Fillers(flag, layout.meter) for flag in layout.side.flags]
        for is_first in (True, False):
            grid = Grid(options.timezone, window)
            scanner = Scanner(table, layout, options, meter, sheet, grid, fillers)
            tally = scanner.run(decimal)
            if not is_first:
                break
            found = "" if decimal else grouping_found(tally, table.delimiter, table.name)
            fillers, decimal = [flag for flag in fillers if flag.learn(grid.meter_ids)], decimal or found
            if not (found or fillers):
                break
        return scanner, grid

    subtotals, notes = Subtotals(layout), Notes()
    if subtotals.are_in_head():
        table, header = subtotals.dropped(table)
        layout = usual_layout(table, header, options)
    scanner, grid = scanned(table, layout)
    if _may_be_stacked(layout, scanner.headings, grid):
        stack = Stack(layout, meter)
        table, header = stack.joined(table)
        stacked = scanned(table, usual_layout(table, header, options))
        if len(stack.headings) > 1:
            scanner, grid = stacked
            notes.add("stacked_tables", len(stack.headings), (meter for meter, _ in stack.headings))
    notes.add("summary_rows", subtotals.count)
    reduced = Reduced(grid, notes, unconfirmed=scanner.unconfirmed)
    scanner.close(notes)
    reduced.close(table.name)
    settle_times(reduced, options.stamps or layout.marks, table.name)
    date_order.settle(reduced, options.date_order, table.name, is_last_chance=False)
    return reduced


def _may_be_stacked(layout: Layout, headings: set[str], grid: Grid) -> bool:
    if not headings or layout.meter or layout.values[0].meter or not layout.when or layout.when.is_time_only:
        return False
    has_conflicts = 10 * grid.tallies[:, CONFLICTS].sum() > grid.tallies[:, STORED].sum()
    return has_conflicts or any(map(names_meter, headings))


def _document(document: Document, options: ReadOptions, window: Window) -> Iterator[Outcome]:
    reduced = Reduced(Grid(options.timezone, window))
    with as_input_errors(document.name):
        if document.format == "xml":
            with document.open() as file:
                read_green_button(document.name, file, document.meter, reduced.grid, reduced.notes)
            yield document.name, reduced.close(document.name)
            return
        if document.format == "edifact":
            # Ids and numbers are ASCII in all of EDIFACT's character sets.
            data = document.whole()
            message = data.decode(options.encoding or json.detect_encoding(data), errors="replace")
            read_mscons(document.name, message, options, reduced.grid, reduced.versions, reduced.notes)
            yield document.name, reduced.close(document.name)
            return
        found: list[tuple[str, Table, Layout]] = []
        for sheet, table in tables(document, options):
            if isinstance(table, TextTable) and is_nem(table.head):
                with table.text() as text:
                    read_nem12(table.name, table.rows(text), options, reduced.grid, reduced.versions, reduced.notes)
                yield table.name, reduced.close(table.name)
                continue
            try:
                found.append((sheet, *laid_out(table, options, document.keys)))
            except NotReadings as error:
                if not (sheet or error.may_skip):
                    raise
                yield table.name, error
        # Beside the intervals, a workbook often has their daily or monthly totals.
        detailed = [table for _, table, layout in found if layout.has_times_of_day] or [entry[1] for entry in found]
        parts = []
        for sheet, table, layout in found:
            if table not in detailed:
                yield table.name, NoReadings(table.name)
                continue
            sheet = sheet if len(detailed) > 1 else ""
            meter = f"{document.meter}/{sheet}" if sheet and not meaning(sheet).flow else document.meter
            parts.append((table.name, sheet, meter, reduce_table(table, layout, meter, options, window, sheet)))
        _join_periods([part for _, sheet, meter, part in parts if _may_be_period(sheet, meter, part)], document.meter)
        yield from ((name, part) for name, _, _, part in parts)


def _may_be_period(sheet: str, meter: str, part: Reduced) -> bool:
    is_an_id = names_meter(sheet) or re.search(r"\d{5}", re.sub(r"20\d\d", "", sheet))
    return bool(sheet) and list(part.grid.meters) == [meter] and not is_an_id


def _join_periods(sheets: list[Reduced], meter: str) -> None:
    """Sheets that have no ids, and no stamps in common but at their seams, continue one meter."""
    stamps = [{stamp[:2] for stamp in sheet.grid.stamps.values()} for sheet in sheets]
    if len(sheets) > 1 and sum(map(len, stamps)) - len(set().union(*stamps)) < len(sheets):
        for sheet in sheets:
            sheet.grid.meters = {meter: 0}
