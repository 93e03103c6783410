"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from loadmesh.files import replacing

_ROWS_PER_WRITE = 50_000
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell after one, quoted or not.
_INNER_FORMULA = re.compile(r"([;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_SUSPECT = re.compile(r"\0\s*[=+\-@＝＋－＠]|[;\t\r\n]")


def as_text(cell: str) -> str:
    """`cell`, with an apostrophe wherever a spreadsheet would see the start of a formula."""
    guarded = _INNER_FORMULA.sub(r"\1'", cell)
    return f"'{guarded}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else guarded


def write_csv(path: Path | str, columns: Mapping[str, Sequence[Any] | np.ndarray]) -> None:
    """Write equally long columns as UTF-8, atomically. None is an empty cell."""
    lengths = {len(column) for column in columns.values()}
    if len(lengths) > 1:
        raise ValueError(f"The columns differ in length: {sorted(lengths)}.")
    with replacing(Path(path)) as file:
        file.write(_lines([[as_text(name)] for name in columns]))
        for start in range(0, max(lengths, default=0), _ROWS_PER_WRITE):
            file.write(_lines([_cells(column[start : start + _ROWS_PER_WRITE]) for column in columns.values()]))


def _cells(column: Sequence[Any] | np.ndarray) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        # Through text, a float32 keeps its short form.
        return (column.astype(str) if column.dtype == np.float32 else column).tolist()
    cells = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if not _SUSPECT.search("\0" + "\0".join([cell for cell in cells if isinstance(cell, str)])):
        return cells
    return [as_text(cell) if isinstance(cell, str) else cell for cell in cells]


def _lines(columns: list[list[Any]]) -> bytes:
    text = io.StringIO()
    # Before Python 3.13 the writer quotes a carriage return only if it is part of the line ending.
    has_return = any(isinstance(column[0], str) and "\r" in "".join(map(str, column)) for column in columns)
    quoting: Any = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    csv.writer(text, lineterminator="\n", quoting=quoting).writerows(zip(*columns, strict=True))
    return text.getvalue().encode(errors="replace")
