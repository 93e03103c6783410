"""Sorting whatever was passed as data into files and tables."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from loadmesh.errors import InputError
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources.documents import meter_names
from loadmesh.readings.sources.paths import files, is_database, passed_over, redacted, site_name


class Live(NamedTuple):
    """A database's URL, or a data frame."""

    name: str
    meter: str
    data: Any


@dataclass
class Inputs:
    """Each file and table comes with the meter id to use if it has none."""

    name: str
    files: dict[Path, str]
    tables: list[Live]
    passed_over: list[str]


def open_inputs(data: Any, options: ReadOptions) -> Inputs:
    items = list(data) if isinstance(data, list | tuple) else [data]
    if not items:
        raise InputError("No data was given. Give a file, a folder, a glob, a database URL or a table.")
    names, paths, others = [], {}, []
    tables: list[Live] = []
    for number, item in enumerate(items, 1):
        if not isinstance(item, str | os.PathLike):
            names.append("the table" if len(items) == 1 else f"table {number}")
            tables.append(Live(names[-1], "meter" if len(items) == 1 else f"meter {number}", item))
        elif is_database(text := os.fspath(item)):
            names.append(redacted(text))
            tables.append(Live(names[-1], options.table or site_name(text), text))
        else:
            names.append(text)
            paths.update({path.resolve(): path for path in files(text)})
            others += [path.name for path in passed_over(text)]
    meters = meter_names([path.absolute().as_posix() for path in paths.values()])
    name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    return Inputs(name, dict(zip(paths.values(), meters, strict=True)), tables, others)
