"""Facts about a site are decided by its meters at large: one vote each, however many readings it has."""

import zlib
from functools import cached_property

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.grid.slabs import FEW, STORED
from loadmesh.readings.grid.sparse_grid import Grid

JURORS = 63
_PANEL = 2048
_CHUNK_CELLS = 1 << 20


def most(votes: Bools) -> bool:
    return bool(2 * votes.sum() > len(votes))


class Jury:
    """Meters are called in the order of their ids' hashes, so one more of them replaces one juror at most."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    @cached_property
    def series(self) -> Ints:
        """All that have readings: by meter, and of each its fullest import first."""
        grid = self._grid
        series = np.flatnonzero(grid.tallies[:, STORED])
        stored, meter = grid.tallies[series, STORED], np.array(grid.meter_of)[series]
        kind = np.array(grid.channel_of)[series]
        hashes = np.array([zlib.crc32(name.encode(errors="replace")) for name in grid.meters], np.int64)
        ranks = np.argsort(sorted(range(len(grid.channels)), key=grid.channels.__getitem__))
        signs = np.array([channel.sign for channel in grid.channels], np.int64)
        is_scant = grid.by_meter(grid.tallies[:, STORED]) < FEW
        return series[np.lexsort((ranks[kind], -stored, -signs[kind], meter, hashes[meter], is_scant[meter]))]

    @cached_property
    def main_series(self) -> Ints:
        """One for each meter."""
        return self.series[np.diff(np.array(self._grid.meter_of)[self.series], prepend=-1) != 0]

    @cached_property
    def panel(self) -> set[str]:
        """The ids of many more meters, for what is judged on their cleaned load."""
        return set(self._grid.meter_ids(self.main_series[:_PANEL].tolist()))

    def hear(self, columns: Ints, *, jurors: int = JURORS, with_load: bool = False) -> Floats:
        """A row for each of the first meters that have a reading in these columns; `with_load`, one that is not 0."""
        heard, start, size = np.zeros((0, len(columns))), 0, jurors
        while len(heard) < jurors and start < len(self.main_series) and self._grid.counts[columns].any():
            values = self._grid.take(self.main_series[start : start + size], columns)
            heard = np.concatenate([heard, values[(np.abs(values) > 0 if with_load else values == values).any(axis=1)]])
            start, size = start + size, max(size, _CHUNK_CELLS // len(columns))
        return heard[:jurors]

    def groups(self, groups: dict[int, int], count: int, *, jurors: int = JURORS) -> Ints:
        """Each juror's number of readings in each of `count` groups, given the group of each column."""
        places = np.array(list(groups.values()), np.int64)
        heard = self.hear(np.array(list(groups), np.int64), jurors=jurors)
        return np.array([np.bincount(places[row == row], minlength=count) for row in heard]).reshape(-1, count)
