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
from loadmesh.readings.formats.workbooks import sheets
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources.documents import Document
from loadmesh.readings.sources.inputs import Live

_LARGE_CHUNK_BYTES, _LONGEST_VALUE_BYTES = 1 << 26, 1 << 10


def live_table(source: Live, options: ReadOptions) -> Table:
    is_url = isinstance(source.data, str)
    return database_table(source.data, options) if is_url else in_memory(source.name, _as_arrow(source.data))


def tables(document: Document, options: ReadOptions) -> Iterator[tuple[str, Table]]:
    """Each table, with its sheet's name if it has one."""
    if document.format == "parquet":
        yield "", _parquet(document)
    elif document.format == "workbook":
        for name, cells in sheets(document, options.sheet).items():
            yield name, in_memory(f"{document.name}, sheet {name}", cells, has_schema=False)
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

    _refuse_huge_values(first.metadata, [leaf for leaf, name in flat if name in text], document.name)
    in_utc = _instants(first.metadata)

    def batches(columns: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        reader, leaves = opened(text), [flat[column][0] for column in columns]
        for batch in reader.iter_batches(rows, range(reader.num_row_groups), leaves, use_threads=False):
            for place in (place for place, leaf in enumerate(leaves) if leaf in in_utc):
                stamps = batch.column(place)
                zoned = stamps.view(pa.timestamp(stamps.type.unit, stamps.type.tz or "UTC"))
                batch = batch.set_column(place, batch.schema.names[place], zoned)
            yield batch

    return ArrowTable(document.name, [name for _, name in flat], len(flat), batches)


def _instants(metadata: pa.parquet.FileMetaData) -> set[int]:
    """The INT96 columns that hold UTC. Spark and Hive write them so; Impala and Arrow write the clock's reading."""
    by_spark = b"org.apache.spark.version" in (metadata.metadata or {})
    if not (by_spark or (metadata.created_by or "").startswith("parquet-mr")):
        return set()
    return {leaf for leaf in range(metadata.num_columns) if metadata.schema.column(leaf).physical_type == "INT96"}


def _refuse_huge_values(metadata: pa.parquet.FileMetaData, leaves: list[int], name: str) -> None:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, leaves):
            if (size := chunk.total_uncompressed_size) > max(_LARGE_CHUNK_BYTES, _LONGEST_VALUE_BYTES * group.num_rows):
                raise InputError(
                    f"{name}: the column {chunk.path_in_schema!r} inflates to {size >> 20:,} MB in {group.num_rows:,} "
                    "rows, which is too large for ids or labels. Export the readings without it."
                )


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
