"""Columns into a CSV file, a Parquet file or a workbook, as the file's name says."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from loadmesh.errors import InputError
from loadmesh.files import replacing
from loadmesh.readings.spreadsheet import write_csv

_MOST_SHEET_ROWS = 1_048_575


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet", ".xlsx"):
        raise InputError(f"{path}: end the name in .csv, .parquet or .xlsx.")


def write_table(path: Path, columns: Mapping[str, Any]) -> None:
    check_table_name(path)
    if path.suffix.lower() == ".csv":
        write_csv(path, {name: _stamps_as_text(column) for name, column in columns.items()})
    elif path.suffix.lower() == ".xlsx":
        _write_workbook(path, columns)
    else:
        import pyarrow as pa
        import pyarrow.parquet as pq

        with replacing(path) as file:
            pq.write_table(pa.table(columns), file)


def _stamps_as_text(column: Any) -> Any:
    if not isinstance(column, np.ndarray) or column.dtype.kind != "M":
        return column
    distinct, places = np.unique(column, return_inverse=True)
    return np.array([f"{time:%Y-%m-%d %H:%M}" for time in distinct.tolist()], object)[places]


def _write_workbook(path: Path, columns: Mapping[str, Any]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter

    if (rows := len(next(iter(columns.values())))) > _MOST_SHEET_ROWS:
        raise InputError(f"{path}: {rows:,} rows are more than a sheet holds. End the name in .csv or .parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("loadmesh")
    for number in range(len(columns)):
        sheet.column_dimensions[get_column_letter(number + 1)].width = 19

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # Otherwise text that starts with = would be stored as a formula.
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        text.data_type = "s"
        return text

    sheet.append(list(columns))
    for row in zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True):
        sheet.append(list(map(cell, row)))
    with replacing(path) as file:
        book.save(file)
