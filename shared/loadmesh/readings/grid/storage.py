"""Where a grid's cells are: in slabs while readings arrive for them, and afterwards in layers on disk.

A slab has the last word on its place, and a later layer over an earlier one. So a new slab starts as a copy of what
lies beneath it, and memory holds only the part of the grid that a file is at.
"""

import mmap
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.grid.layers import Layer, write_layers
from loadmesh.readings.grid.slabs import COLUMNS, LARGE, PLANE_BYTES, ROWS, gather
from loadmesh.readings.scratch import Scratch

# A slab goes to disk when it has had none of the last so many values: enough for two slabs of every series.
IDLE_VALUES, _IDLE_VALUES_A_SERIES = 1 << 23, 2 * COLUMNS
# Each file is given back once its series have been cleaned.
_FILE_BYTES = 1 << 29

Place = tuple[int, int]


class Storage:
    def __init__(self) -> None:
        self.slabs: dict[Place, Ints] = {}
        self.layers: list[Layer] = []
        # The addresses of all slabs, and of those that have been written to lately.
        self._addresses: Ints = np.zeros((0, 0), np.int64)
        self.open: Ints = self._addresses
        self._added = 0
        self._spare: list[Ints] = []
        self._scratch: Scratch | None = None

    def grow(self, blocks: int, chunks: int) -> None:
        self._addresses, self.open = (np.pad(each, ((0, blocks), (0, chunks))) for each in (self._addresses, self.open))

    def open_slab(self, place: Place) -> Ints:
        if (slab := self.slabs.get(place)) is None:
            slab = _wiped(self._spare.pop()) if self._spare else _new_slab()
            series, columns = place[0] * ROWS + np.arange(ROWS), place[1] * COLUMNS + np.arange(COLUMNS)
            if self.layers and self.holds(series)[columns].any():
                rounded = (values := self.take(series, columns)).astype(np.float32)
                slab[0] = ~rounded.view(np.int32)
                if (np.abs(rounded) >= LARGE).any():
                    slab[1] = ~(values - rounded).astype(np.float32).view(np.int32)
            self.slabs[place], self._addresses[place] = slab, slab.ctypes.data
        self.open[place] = self._addresses[place]
        return slab

    def take(self, series: Ints, columns: Ints, out: Floats | None = None) -> Floats:
        """Column −1 is blank."""
        out, columns = np.empty((len(series), len(columns))) if out is None else out, columns.astype(np.int32)
        out.fill(np.nan)
        if self.layers:
            places = np.full(self._width + 1, -1, np.int32)
            places[columns] = np.arange(len(columns))
            places[-1] = -1
            for layer, rows in self._near(series):
                layer.lay(rows, places, out)
        if self.slabs:
            gather(self._addresses, series.astype(np.int32), columns, out)
        return out

    def holds(self, series: Ints) -> Bools:
        """For each column, whether a layer has it for one of the series."""
        held = np.zeros(self._width + 1, np.bool_)
        for layer, rows in self._near(series):
            held[layer.columns] |= ((rows >= layer.rows.start) & (rows < layer.rows.stop)).any()
        return held[:-1]

    def added(self, values: int, series: int) -> None:
        self._added += values
        if self._added >= max(IDLE_VALUES, _IDLE_VALUES_A_SERIES * series):
            self._spare = self.put_away([place for place in self.slabs if not self.open[place]], series)
            self._added, self.open = 0, np.zeros_like(self.open)

    def put_away(self, places: list[Place], series: int) -> list[Ints]:
        """Turn those slabs into layers, and give up their memory. `series` is how many there are."""
        chunks = {block: [chunk for _, chunk in own] for block, own in groupby(sorted(places), lambda place: place[0])}
        # Blocks that follow each other with the same chunks make one rectangle.
        for (_, own), alike in groupby(enumerate(chunks), lambda pair: (pair[1] - pair[0], chunks[pair[1]])):
            blocks = [block for _, block in alike]
            if not self._scratch or self._scratch.size > _FILE_BYTES:
                self._scratch = Scratch()
            rows = range(blocks[0] * ROWS, min((blocks[-1] + 1) * ROWS, series))
            columns = np.add.outer(np.array(own) * COLUMNS, np.arange(COLUMNS)).ravel()
            self.layers += list(write_layers(self.take, rows, columns, self._scratch.append, self._scratch.fill))
        return self._drop(places)

    def adopt(self, other: "Storage", series: Ints, columns: Ints) -> None:
        """Take over the layers of one that has no slabs. Its series become `series`, and its columns `columns`."""
        columns = np.append(columns, -1).astype(np.int32)
        for _, same in groupby(other.layers, lambda layer: id(layer.row_of)):
            layers, row_of = list(same), np.full(series.max() + 2, -1, np.int32)
            row_of[series] = layers[0].own_rows(np.arange(len(series)))
            self.layers += [layer._replace(row_of=row_of, columns=columns[layer.columns]) for layer in layers]

    def release(self, before: int) -> None:
        """The series below this one are no longer needed."""
        self._drop([place for place in self.slabs if (place[0] + 1) * ROWS <= before])
        self.layers = [layer for layer, _ in self._near(np.arange(before, len(self.open) * ROWS))]
        self._scratch, self._spare = None, []

    @property
    def _width(self) -> int:
        return int(self.open.shape[1]) * COLUMNS

    def _near(self, series: Ints) -> Iterable[tuple[Layer, Ints]]:
        """The layers that may have some of the series, each with its rows for them."""
        for _, same in groupby(self.layers, lambda layer: id(layer.row_of)):
            rows = (layers := list(same))[0].own_rows(series)
            if len(known := rows[rows >= 0]):
                low, high = int(known.min()), int(known.max())
                yield from ((layer, rows) for layer in layers if layer.rows.start <= high and low < layer.rows.stop)

    def _drop(self, places: list[Place]) -> list[Ints]:
        for place in places:
            self._addresses[place] = self.open[place] = 0
        return [self.slabs.pop(place) for place in places]


def _new_slab() -> Ints:
    # Mapped rather than allocated: pages that are never written cost nothing, and dropping it frees the rest.
    memory = mmap.mmap(-1, 2 * PLANE_BYTES, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # only where there are huge pages to turn off
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, np.int32).reshape(2, ROWS, COLUMNS)


def _wiped(slab: Ints) -> Ints:
    """Quicker than new pages. Those that were never written stay so."""
    for pages in slab.reshape(2, -1, 1024):
        pages[pages.view(np.uint32).max(axis=1) > 0] = 0
    return slab
