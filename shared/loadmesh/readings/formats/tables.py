"""The tables in a document, a database or a data frame."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from loadmesh.errors import InputError
from loadmesh.readings.formats.arrow_table import ArrowTable, in_memory
from loadmesh.readings.formats.cells import Table
from loadmesh.readings.formats.database import database_table, sqlite_table
from loadmesh.readings.formats.text_table import TextTable
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources.documents import Document
from loadmesh.readings.sources.inputs import Live


def live_table(source: Live, options: ReadOptions) -> Table:
    is_url = isinstance(source.data, str)
    return database_table(source.data, options) if is_url else in_memory(source.name, _as_arrow(source.data))


def tables(document: Document, options: ReadOptions) -> Iterator[tuple[str, Table]]:
    """Each table, with its sheet's name if it has one."""
    if document.format == "parquet":
        yield "", _parquet(document)
    elif document.format == "workbook":
        yield from _sheets(document, options.sheet)
    elif document.format == "sqlite" and document.path:
        yield "", sqlite_table(document.path, options)
    else:
        yield "", TextTable(document.name, document.open, options.encoding)


def _parquet(document: Document) -> Table:
    data = None if document.path else pa.py_buffer(document.whole())

    def opened(dictionaries: Sequence[str] = ()) -> pa.parquet.ParquetReader:
        # Arrow's default pool claims huge pages, which takes longer than reading a small file.
        reader = pa.parquet.ParquetReader(memory_pool=pa.system_memory_pool())
        source = pa.OSFile(os.fsencode(document.path)) if document.path else pa.BufferReader(data)
        reader.open(source, read_dictionary=dictionaries, buffer_size=1 << 20, pre_buffer=False)
        return reader

    first = opened()
    # A column of lists or records is no part of a table of readings.
    flat = [(leaf, path[0]) for leaf, path in enumerate(first.column_paths) if len(path) == 1]
    text = [name for leaf, name in flat if first.metadata.schema.column(leaf).physical_type == "BYTE_ARRAY"]

    def batches(columns: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        reader, leaves = opened(text), [flat[column][0] for column in columns]
        yield from reader.iter_batches(rows, range(reader.num_row_groups), leaves, use_threads=False)

    return ArrowTable(document.name, [name for _, name in flat], len(flat), batches)


def _sheets(document: Document, wanted: str | None) -> Iterator[tuple[str, Table]]:
    import fastexcel

    try:
        workbook = fastexcel.read_excel(document.whole())
        names = [name for name in workbook.sheet_names if wanted is None or name.casefold() == wanted.casefold()]
        if not names:
            raise InputError(f"{document.name} has no sheet {wanted!r}. Its sheets: {', '.join(workbook.sheet_names)}.")
        for name in names:
            cells = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
            yield (name, in_memory(f"{document.name}, sheet {name}", pa.Table.from_batches([cells]), has_schema=False))
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{document.name} is not a readable workbook: {cause}. Save it again, without a password."
        ) from error


def _as_arrow(frame: Any) -> pa.Table:
    try:
        if not hasattr(frame, "reset_index"):
            return pa.table(frame)
        # A pandas index often holds the stamps or the ids, and a column of objects may mix numbers with text.
        is_row_number = frame.index.names == [None] and frame.index.dtype.kind in "iu"
        frame = frame.reset_index(drop=is_row_number) if frame.ndim == 2 else frame.to_frame().reset_index()
        columns = [column.astype("string") if column.dtype == object else column for _, column in frame.items()]
        names = ["" if name == "index" else str(name) for name in frame.columns]
        return pa.table([pa.array(column, from_pandas=True) for column in columns], names=names)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"A {type(frame).__name__} cannot be read as a table ({error}). Give a path, a URL, or a pandas, "
            "polars or pyarrow table."
        ) from error
