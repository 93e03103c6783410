"""What every table looks like to the scanner: a few first rows as text, then blocks of cells."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.readings.formats.text_cells import PADDING, number_cells

HEAD_ROWS = 400


def tidy(text: str) -> str:
    """Without padding or a spreadsheet's ="..." wrapper, and with accents in one form."""
    text = text.strip()
    if text.isascii() and "\0" not in text and '"' not in text:
        return text
    text = text.strip("\0\ufeff").strip()
    if text.startswith('="') and text.endswith('"'):
        text = text[2:-1].strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _text(decode: Callable[[bytes], str], cell: bytes) -> str:
    return tidy(decode(cell))


_remembered_text = lru_cache(maxsize=1 << 16)(_text)


class Cells(NamedTuple):
    """The cells `picks` of a buffer, laid out as text_cells.py describes. Equal bytes mean equal text."""

    data: Ints
    bounds: Ints
    gap: int
    picks: Ints
    decode: Callable[[bytes], str] = bytes.decode

    def texts(self, places: Ints, *, recur: bool = False) -> list[str]:
        """Cells that `recur` from file to file, as stamps do, are remembered."""
        picks = self.picks[places]
        starts, ends = self.bounds[picks].tolist(), (self.bounds[picks + 1] - self.gap).tolist()
        data, decode = self.data.data, self.decode
        return [
            (_remembered_text if recur and end - start < 80 else _text)(decode, data[start:end].tobytes())
            if pick >= 0 and end > start
            else ""
            for pick, start, end in zip(picks.tolist(), starts, ends, strict=True)
        ]

    def all_texts(self) -> list[str]:
        codes, fresh = Codebook().number(self)
        distinct = self.texts(fresh)
        return [distinct[code] for code in codes.tolist()]


def padded(data: Ints) -> Ints:
    return np.concatenate([data.view(np.uint8), np.zeros(PADDING, np.uint8)])


class Block(Protocol):
    # Each row's line within the block, from 1; negative if the row has too many cells.
    lines: Ints
    line_count: int

    def cells(self, column: int) -> Cells: ...

    def numbers(self, columns: Sequence[int], read: Callable[[Cells], Floats]) -> Floats:
        """(rows, columns), with NaN for a blank and infinity for what is no number."""


class Table(Protocol):
    name: str
    # What its rows are called in a message, and its delimiter if it is text.
    row_word: str
    delimiter: str
    # True if `head[0]` is known to be the header.
    has_schema: bool
    head: list[list[str]]

    def line_of(self, row: int) -> int:
        """How many lines come before `head[row]`."""

    def blocks(self, first_row: int, width: int, columns: Sequence[int]) -> Iterator[Callable[[], Block]]:
        """The rows from `head[first_row]` on. The calls may be made on any thread, in any order."""


class Codebook:
    """Numbers distinct cells from 0, in the order that they are first seen."""

    def __init__(self) -> None:
        self.count = 0
        self._used = 1
        self._slots: Ints = np.zeros(0, np.int32)
        self._store: Ints = np.zeros(1, np.int64)

    def number(self, cells: Cells) -> tuple[Ints, Ints]:
        """Each cell's code, and for each new code the first cell that has it."""
        known, size = self.count, len(cells.picks)
        most_new = min(size, len(cells.bounds))
        rebuild = 2 * (known + most_new) >= len(self._slots)
        if rebuild:
            self._slots = np.zeros(1 << (3 * (known + most_new) + 1).bit_length(), np.int32)
        if (room := self._used + 1 + 6 * most_new + len(cells.data) // 8) > len(self._store):
            store = np.empty(room + room // 2, np.int64)
            store[: self._used] = self._store[: self._used]
            self._store = store
        codes, fresh = np.empty(size, np.int32), np.empty(most_new, np.int32)
        self.count, self._used = number_cells(
            cells.data, cells.bounds, cells.gap, cells.picks, self._slots, self._store, known, self._used, rebuild,
            codes, fresh,
        )  # fmt: skip
        return codes, fresh[: self.count - known]


class Keys:
    """Looks up what a combination of cells stands for, asking `resolve` once for each combination."""

    def __init__(
        self, columns: Sequence[int], resolve: Callable[..., Sequence[int]], width: int, *, recur: bool = False
    ) -> None:
        self._columns, self._resolve, self._recur = columns, resolve, recur
        self._books = [Codebook() for _ in range(len(columns) + 1)]
        self.table: Ints = np.empty((0, width), np.int32)
        self.count = self.lowest = 0

    def rows(self, block: Block) -> Ints:
        """For each of the block's rows, its row in `table`."""
        cells = [block.cells(column) for column in self._columns]
        coded = [book.number(column) for book, column in zip(self._books, cells, strict=False)]
        size = len(block.lines)
        codes: Ints
        fresh: Ints
        if not coded:
            codes, fresh = np.zeros(size, np.int32), np.zeros(1 - self.count, np.int32)
        elif len(coded) == 1:
            codes, fresh = coded[0]
        else:
            joined = padded(np.stack([codes for codes, _ in coded], axis=1).ravel())
            places = np.arange(size + 1, dtype=np.int32)
            codes, fresh = self._books[-1].number(Cells(joined, places * (4 * len(coded)), 0, places[:-1]))
        if len(fresh):
            known, self.count = self.count, self.count + len(fresh)
            if self.count > len(self.table):
                self.table = np.resize(self.table[:known], (self.count + self.count // 2, self.table.shape[1]))
            texts = [column.texts(fresh, recur=self._recur) for column in cells]
            rows = chain.from_iterable(map(self._resolve, *texts)) if texts else self._resolve()
            self.table[known : self.count] = np.fromiter(rows, np.int32).reshape(len(fresh), -1)
            self.lowest = min(self.lowest, int(self.table[known : self.count].min()))
        return codes
