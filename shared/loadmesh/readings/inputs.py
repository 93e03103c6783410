"""Sorting whatever was passed as data into files and tables."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from loadmesh.errors import InputError
from loadmesh.readings.arrow_table import in_memory
from loadmesh.readings.cells import Table
from loadmesh.readings.documents import meter_names
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources import files, is_database, passed_over, redacted, site_name


@dataclass
class Inputs:
    """Each file and table comes with the meter id to use if it has none."""

    name: str
    files: dict[Path, str]
    tables: list[tuple[Table, str]]
    passed_over: list[str]


def open_inputs(data: Any, options: ReadOptions) -> Inputs:
    items = list(data) if isinstance(data, list | tuple) else [data]
    if not items:
        raise InputError("No data was given. Give a file, a folder, a glob, a database URL or a table.")
    names, paths, others = [], {}, []
    tables: list[tuple[Table, str]] = []
    for number, item in enumerate(items, 1):
        if not isinstance(item, str | os.PathLike):
            names.append("the table" if len(items) == 1 else f"table {number}")
            tables.append((in_memory(names[-1], _as_arrow(item)), "meter" if len(items) == 1 else f"meter {number}"))
        elif is_database(text := os.fspath(item)):
            from loadmesh.readings.database import database_table

            names.append(redacted(text))
            tables.append((database_table(text, options), options.table or site_name(text)))
        else:
            names.append(text)
            paths.update({path.resolve(): path for path in files(text)})
            others += [path.name for path in passed_over(text)]
    meters = meter_names([path.absolute().as_posix() for path in paths.values()])
    name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    return Inputs(name, dict(zip(paths.values(), meters, strict=True)), tables, others)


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
