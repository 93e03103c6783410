"""Delimited text, read in blocks of whole rows."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import islice
from typing import IO

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError, option
from loadmesh.readings.formats.cells import HEAD_ROWS, Block, Cells, tidy
from loadmesh.readings.formats.text_cells import PADDING, split_rows

BLOCK_BYTES = 1 << 21
LONGEST_LINE, MOST_COLUMNS = 1 << 25, 200_000
_HEAD_CELLS = 30_000
_DELIMITERS = "\t;|, "


class TextTable:
    row_word = "line"
    has_schema = False

    def __init__(self, name: str, opener: Callable[[], IO[bytes]], encoding: str | None, delimiter: str = "") -> None:
        self.name, self._open = name, opener
        with opener() as file:
            # UTF-8, unless a byte-order mark says otherwise.
            self._encoding = encoding or json.detect_encoding(file.read(4))
        self._lines: list[str] = []
        with self.text() as text:
            size = 0
            while len(self._lines) < HEAD_ROWS and (size < 4 * _HEAD_CELLS or len(self._lines) < 30):
                if not (line := text.readline(LONGEST_LINE)):
                    break
                self._lines.append(line)
                if len(line) >= LONGEST_LINE:
                    raise _no_line_break(name)
                if len(line) > MOST_COLUMNS and max(map(line.count, _DELIMITERS[:-1])) > MOST_COLUMNS:
                    raise InputError(
                        f"{name} has over {MOST_COLUMNS:,} columns. Write it as one reading or one day a row."
                    )
                if (size := size + len(line)) > LONGEST_LINE:
                    break
        if any(line.count("\0") > 0.3 * len(line) for line in self._lines[:3]):
            raise InputError(f"{name} is not text in {self._encoding}. If it is text, name its {option('encoding')}.")
        self.delimiter = delimiter or _delimiter(self._lines)
        self.head, self._starts = [], [0]
        rows = self.rows(iter(self._lines))
        for row in rows:
            self.head.append(list(map(tidy, row)))
            self._starts.append(rows.line_num)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with io.TextIOWrapper(self._open(), self._encoding, newline="") as text:
            yield text

    def rows(self, lines: Iterator[str]) -> "csv.Reader":  # type: ignore[name-defined]
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.delimiter != " ")

    def line_of(self, row: int) -> int:
        return self._starts[row]

    def blocks(self, first_row: int, width: int, columns: Sequence[int]) -> Iterator[Callable[[], Block]]:
        line_bytes = max(8, sum(map(len, self._lines)) // len(self._lines))
        carried, ended = b"", False
        with self._body(self._starts[first_row]) as fill:
            while not ended:
                data = np.empty(len(carried) + BLOCK_BYTES + PADDING + 1, np.uint8)
                data.data[: len(carried)] = carried
                added = fill(data.data[len(carried) : -PADDING - 1])
                size, ended = len(carried) + added, not added
                if ended:
                    data[size] = ord("\n")
                cut = size + 1 if ended else _last_row_end(data[:size])
                carried = data[cut:size].tobytes()
                if len(carried) > LONGEST_LINE:
                    raise _no_line_break(self.name)
                if cut > ended:
                    data[cut : cut + PADDING] = 0
                    yield partial(_TextBlock, data[: cut + PADDING], self.delimiter, width, cut // line_bytes)

    @contextmanager
    def _body(self, skipped_lines: int) -> Iterator[Callable[[memoryview], int]]:
        """A way to fill a buffer with the UTF-8 that follows the first lines."""
        if self._encoding in ("utf-8", "utf-8-sig"):
            with self._open() as file:
                mark = 3 if self._encoding == "utf-8-sig" else 0
                file.read(mark + len("".join(self._lines[:skipped_lines]).encode()))
                yield file.readinto  # type: ignore[attr-defined]
            return
        with self.text() as text:
            list(islice(text, skipped_lines))

            def fill(buffer: memoryview) -> int:
                data = text.read(len(buffer) // 4).encode()
                buffer[: len(data)] = data
                return len(data)

            yield fill


class _TextBlock:
    def __init__(self, data: Ints, delimiter: str, width: int, expected_rows: int) -> None:
        self._data, self._stride = data, width + 1
        rows, room = -1, expected_rows + expected_rows // 2 + 16
        while rows < 0:
            self._bounds, lines = np.empty(room * self._stride, np.int32), np.empty(room, np.int32)
            rows, self.line_count = split_rows(data, len(data) - PADDING, ord(delimiter), width, self._bounds, lines)
            room *= 2
        self.lines: Ints = lines[:rows]

    def _pick(self, columns: Sequence[int]) -> Cells:
        rows = len(self.lines)
        picks = _picks(1 << rows.bit_length(), self._stride, tuple(columns))[: rows * len(columns)]
        return Cells(self._data, self._bounds, 1, picks, _unquoted)

    def cells(self, column: int) -> Cells:
        return self._pick([column])

    def numbers(self, columns: Sequence[int], read: Callable[[Cells], Floats]) -> Floats:
        return read(self._pick(columns)).reshape(-1, len(columns))


@lru_cache(maxsize=16)
def _picks(rows: int, stride: int, columns: tuple[int, ...]) -> Ints:
    return np.add.outer(np.arange(0, rows * stride, stride, dtype=np.int32), np.array(columns, np.int32)).ravel()


def _unquoted(cell: bytes) -> str:
    text = cell.decode().strip()
    return text[1:-1].replace('""', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text


def _last_row_end(data: Ints) -> int:
    """Just past the last line break that is outside quotes, or 0. With a stray quote, past the last of all."""
    for reach in (1 << 12, len(data)):
        start = max(0, len(data) - reach)
        tail = data[start:].tobytes()
        # A final carriage return may be half of a line break.
        if last := tail.rfind(b"\n") + 1 or tail.rfind(b"\r", 0, -1) + 1:
            break
    else:
        return 0
    if b'"' not in tail:
        return start + last
    cut, quotes = last, np.count_nonzero(data[: start + last] == ord('"'))
    while quotes % 2 and cut:
        earlier = tail.rfind(b"\n", 0, cut - 1) + 1
        cut, quotes = earlier, quotes - tail.count(b'"', earlier, cut)
    return start + (cut or last)


def _delimiter(lines: list[str]) -> str:
    """The first of the usual delimiters that most lines have. A comma comes late, as it may be a decimal mark."""
    if lines and (declared := re.fullmatch(r'"?sep=([!-~\t])"?\W*', lines[0], re.IGNORECASE)):
        return declared[1]
    filled = [re.sub(r'"[^"]*"', "", line[:20_000]).strip(" \r\n") for line in lines[-60:] if line.strip()]
    counts = Counter(delimiter for line in filled for delimiter in _DELIMITERS if delimiter in line)
    most = max((counts[delimiter] for delimiter in _DELIMITERS[:-1]), default=0)
    if 2 * most <= len(filled) and counts[" "] > most:
        return " "
    # Ids are sometimes padded with a tab to keep a spreadsheet from reading them as numbers.
    if counts["\t"] and not any(re.search(r"(^|[^,;\t])\t[^,;]", line.strip("\t")) for line in filled):
        counts["\t"] = 0
    for delimiter in _DELIMITERS[:-1]:
        if counts[delimiter] >= max(1, 0.75 * most):
            # If the header has only commas, and as many as the rows, the other mark is part of some text.
            first = next((n for n, line in enumerate(lines) if delimiter in line), 0)
            if not (first and 2 <= lines[first - 1].count(",") == lines[first].count(",") == filled[-1].count(",")):
                return delimiter
    return ","


def _no_line_break(name: str) -> InputError:
    return InputError(
        f"{name} has a line of more than {LONGEST_LINE >> 20} MB. Write it as one reading or one day a row."
    )
