"""Tables made from another: with constant columns added, or rewritten row by row."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.readings.formats.cells import Block, Cells, Table, padded

# A row's line, counted from the table's first row of data and negative if it has too many cells; and its cells.
Row = tuple[int, list[str]]
Rewrite = Callable[[Iterator[Row]], Iterator[Row]]
_BLOCK_CELLS = 1 << 17


def _cells(texts: Sequence[str]) -> Cells:
    encoded = [text.encode(errors="replace") for text in texts]
    bounds = np.cumsum([0, *map(len, encoded)]).astype(np.int32)
    return Cells(padded(np.frombuffer(b"".join(encoded), np.uint8)), bounds, 0, np.arange(len(texts), dtype=np.int32))


class _Derived:
    def __init__(self, source: Table, width: int) -> None:
        """`width` is the source's number of columns."""
        self._source, self._width = source, width
        self.name, self.row_word, self.delimiter = source.name, source.row_word, source.delimiter
        self.has_schema, self.head = source.has_schema, source.head

    def line_of(self, row: int) -> int:
        return self._source.line_of(row)


class WithConstants(_Derived):
    def __init__(self, source: Table, width: int, texts: Sequence[str]) -> None:
        super().__init__(source, width)
        self._constants = {width + place: _cells([text]) for place, text in enumerate(texts)}

    def blocks(self, first_row: int, width: int, columns: Sequence[int]) -> Iterator[Callable[[], Block]]:
        for make in self._source.blocks(first_row, self._width, [c for c in columns if c < self._width]):
            yield partial(_ConstantsBlock, make, self._constants)


class _ConstantsBlock:
    def __init__(self, make: Callable[[], Block], constants: dict[int, Cells]) -> None:
        self._block, self._constants = make(), constants
        self.lines, self.line_count = self._block.lines, self._block.line_count

    def cells(self, column: int) -> Cells:
        if column not in self._constants:
            return self._block.cells(column)
        return self._constants[column]._replace(picks=np.zeros(len(self.lines), np.int32))

    def numbers(self, columns: Sequence[int], read: Callable[[Cells], Floats]) -> Floats:
        if self._constants.keys().isdisjoint(columns):
            return self._block.numbers(columns, read)
        return np.column_stack([read(self.cells(column)) for column in columns])


class Rewritten(_Derived):
    """Python sees each row, in order, so this is for reports whose rows depend on those above."""

    def __init__(self, source: Table, width: int, rewrite: Rewrite) -> None:
        super().__init__(source, width)
        self._rewrite = rewrite

    def rows(self, first_row: int) -> Iterator[Row]:
        return self._rewrite(self._source_rows(first_row))

    def _source_rows(self, first_row: int) -> Iterator[Row]:
        before = 0
        for make in self._source.blocks(first_row, self._width, range(self._width)):
            block = make()
            columns = [block.cells(column).all_texts() for column in range(self._width)] if len(block.lines) else []
            lines = block.lines + before * np.sign(block.lines)
            yield from zip(lines.tolist(), map(list, zip(*columns, strict=True)), strict=True)
            before += block.line_count

    def blocks(self, first_row: int, width: int, columns: Sequence[int]) -> Iterator[Callable[[], Block]]:
        rows, before = self.rows(first_row), 0
        while chunk := list(islice(rows, 1 + _BLOCK_CELLS // self._width)):
            yield partial(_RowsBlock, chunk, before)
            before = abs(chunk[-1][0])


class _RowsBlock:
    def __init__(self, rows: list[Row], before: int) -> None:
        lines = np.array([line for line, _ in rows], np.int32)
        self._rows, self.line_count = [cells for _, cells in rows], abs(rows[-1][0]) - before
        self.lines: Ints = lines - before * np.sign(lines)

    def cells(self, column: int) -> Cells:
        return _cells([row[column] if column < len(row) else "" for row in self._rows])

    def numbers(self, columns: Sequence[int], read: Callable[[Cells], Floats]) -> Floats:
        return np.column_stack([read(self.cells(column)) for column in columns])
