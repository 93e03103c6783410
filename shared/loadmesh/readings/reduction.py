"""One source to its reduced load. This is the step that is cached, and that a Dask worker runs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from loadmesh.errors import InputError
from loadmesh.readings.cells import Table
from loadmesh.readings.channels import meaning
from loadmesh.readings.documents import Document, as_input_errors, documents, tables
from loadmesh.readings.header import EmptyTable, Header, NotReadings, find_header
from loadmesh.readings.layout import Layout, NoReadings, find_layout
from loadmesh.readings.nem12 import is_nem, read_nem12
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.reduced import Reduced
from loadmesh.readings.scan import scan
from loadmesh.readings.text_table import TextTable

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


def reduce_table(table: Table, meter: str, options: ReadOptions, window: Window) -> Reduced:
    header = find_header(table)
    return scan(table, header, find_layout(header, options, table.name), options, meter, window)


def _document(document: Document, options: ReadOptions, window: Window) -> Iterator[Outcome]:
    with as_input_errors(document.name):
        if document.format == "xml":
            from loadmesh.readings.green_button import read_green_button

            with document.open() as file:
                yield document.name, read_green_button(document.name, file, options, document.meter, window)
            return
        found: list[tuple[str, Table, Header, Layout]] = []
        for sheet, table in tables(document, options):
            if isinstance(table, TextTable) and is_nem(table.head):
                with table.text() as text:
                    yield table.name, read_nem12(table.name, table.rows(text), options, window)
                continue
            try:
                header = find_header(table)
                found.append((sheet, table, header, find_layout(header, options, table.name)))
            except NotReadings as error:
                if not (sheet or error.may_skip):
                    raise
                yield table.name, error
        # Beside the intervals, a workbook often has their daily or monthly totals.
        detailed = [entry for entry in found if entry[3].has_times_of_day] or found
        for sheet, table, header, layout in found:
            if not any(table is entry[1] for entry in detailed):
                yield table.name, NoReadings(table.name)
                continue
            is_own_meter = len(detailed) > 1 and not meaning(sheet).flow
            meter = f"{document.meter}/{sheet}" if is_own_meter else document.meter
            yield (
                table.name,
                scan(table, header, layout, options, meter, window, sheet if len(detailed) > 1 else ""),
            )
