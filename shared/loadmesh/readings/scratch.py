"""Readings that would not fit in memory wait in temporary files.

Such a file has no name, so no other user can open it, and it is gone when the process ends in any way.
"""

import math
import os
import tempfile
import weakref
from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import LoadmeshError

# Fills an array with the bytes from an offset on.
Fill = Callable[[NDArray[Any], int], None]


class Damaged(LoadmeshError):
    def __init__(self) -> None:
        super().__init__("Readings that were put on disk came back changed. Check the disk.")


def fill_from(descriptor: int, into: NDArray[Any], offset: int) -> None:
    if into.size and os.preadv(descriptor, [into.data], offset) != into.nbytes:
        raise Damaged


class Scratch:
    def __init__(self) -> None:
        self.size = 0
        self._file = tempfile.TemporaryFile(buffering=0, prefix="loadmesh-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def fill(self, into: NDArray[Any], offset: int) -> None:
        fill_from(self._file.fileno(), into, offset)

    def write(self, data: NDArray[Any], offset: int) -> None:
        rest = data.reshape(-1).view(np.uint8)
        try:
            while len(rest):
                done = os.pwrite(self._file.fileno(), rest.data, offset)
                rest, offset = rest[done:], offset + done
        except OSError as error:
            raise LoadmeshError(
                f"So many readings need room in {tempfile.gettempdir()} while they are read: {error.strerror}. "
                "Free about 4 bytes for each reading, or set TMPDIR to a folder on a larger disk."
            ) from error

    def append(self, data: NDArray[Any]) -> int:
        """Returns the offset."""
        self.write(data, offset := self.size)
        self.size += data.nbytes
        return offset


class StoredRows:
    """A float32 array on disk, with a row for each meter. Indexing by rows gives a real array."""

    def __init__(self, rows: int, width: int) -> None:
        self._file, self._places, self._row_bytes = Scratch(), np.arange(rows), 4 * width
        self.shape: tuple[int, ...] = (rows, width)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Ints) -> Floats:
        places = self._places[rows]
        values = np.empty((len(places), *self.shape[1:]), np.float32)
        starts = np.flatnonzero(np.diff(places, prepend=-2) != 1).tolist()
        for start, stop in zip(starts, [*starts[1:], len(places)], strict=False):
            self._file.fill(values[start:stop], int(places[start]) * self._row_bytes)
        return values

    def __setitem__(self, rows: slice, values: Floats) -> None:
        """Only before `arranged`."""
        self._file.write(values, rows.start * self._row_bytes)

    def arranged(self, rows: Ints, shape: tuple[int, ...]) -> Self:
        """Those rows, each in that shape."""
        assert 4 * math.prod(shape) == self._row_bytes
        other = copy(self)
        other._places, other.shape = self._places[rows], (len(rows), *shape)
        return other

    def cells(self, cell: int) -> Floats:
        """One value of every row."""
        values = np.empty((len(self), 1), np.float32)
        for value, place in zip(values, self._places.tolist(), strict=True):
            self._file.fill(value, place * self._row_bytes + 4 * cell)
        return values[:, 0]
