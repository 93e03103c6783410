"""A rectangle of a grid that lies on disk, and is never changed."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loadmesh.arrays import Floats, Ints
from loadmesh.readings.grid import packed_rows
from loadmesh.readings.grid.packed_rows import PIECE
from loadmesh.readings.scratch import Damaged, Fill

# A row is read whole, however little of it is wanted.
_MOST_COLUMNS = 32 * PIECE
_CELLS_AT_ONCE = 1 << 18
# One more read costs as much as so many words that nobody wants.
_WORDS_OF_A_READ = 2048


class Layer(NamedTuple):
    """At `directory` stands the word at which each of `rows` starts, and the last one ends.

    `columns` has the grid's column for each value of a row, or −1. `row_of` gives each series' row, or −1; without
    it they are the same. The layers of one file share theirs.
    """

    fill: Fill
    directory: int
    rows: range
    columns: Ints
    row_of: Ints | None = None

    def own_rows(self, series: Ints) -> Ints:
        # `row_of` ends in a −1, for series that came later.
        return series if self.row_of is None else self.row_of.take(series, mode="clip")

    def lay(self, rows: Ints, places: Ints, out: Floats) -> None:
        """Write its part of `rows` over `out`, in which the grid's columns are at `places`."""
        wanted = np.flatnonzero((rows >= self.rows.start) & (rows < self.rows.stop))
        if not len(wanted) or (own := places[self.columns]).max() < 0:
            return
        rows = rows[wanted]
        first = int(rows.min())
        self.fill(bounds := np.empty(rows.max() - first + 2, np.int64), self.directory + 8 * (first - self.rows.start))
        starts, ends = bounds[rows - first], bounds[rows - first + 1]
        sizes, span = ends - starts, int(bounds[-1] - bounds[0])
        if min(sizes.min(), starts.min(), span) < 0 or sizes.max() > packed_rows.most_words(len(own)):
            raise Damaged
        if span <= sizes.sum() + _WORDS_OF_A_READ * len(rows):
            self.fill(words := np.empty(span, np.int64), 8 * int(bounds[0]))
            at = starts - bounds[0]
        else:
            words, at = np.empty(sizes.sum(), np.int64), sizes.cumsum() - sizes
            for start, place, size in zip(starts.tolist(), at.tolist(), sizes.tolist(), strict=True):
                self.fill(words[place : place + size], 8 * start)
        if not packed_rows.unpack(words, np.array([rows, at, at + sizes, wanted]), own, np.empty_like(own), out):
            raise Damaged


def write_layers(
    take: Callable[[Ints, Ints], Floats], rows: range, columns: Ints, append: Callable[[NDArray[Any]], int], fill: Fill
) -> Iterator[Layer]:
    """`append` gives the offset at which it wrote, which is a whole number of words."""
    for first in range(0, len(columns) if rows else 0, _MOST_COLUMNS):
        own = columns[first : first + _MOST_COLUMNS].astype(np.int32)
        own = np.pad(own, (0, -len(own) % PIECE), constant_values=-1)
        step = _CELLS_AT_ONCE // len(own)
        words, bounds = np.empty(step * packed_rows.most_words(len(own)), np.int64), np.empty(len(rows) + 1, np.int64)
        for start in rows[::step]:
            values = take(np.arange(start, min(start + step, rows.stop)), own)
            packed_rows.pack(values, start, words, ends := np.empty(len(values), np.int64))
            bounds[start - rows.start :][: len(ends) + 1] = append(words[: ends[-1]]) // 8 + np.append(0, ends)
        yield Layer(fill, append(bounds), rows, own)
