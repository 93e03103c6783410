"""Every reading, once: a sparse grid with a row for each channel of a meter and a column for each stamp.

Stamps stay as the files wrote them. What they mean is settled afterwards, with all of them in view, so the
order of rows and files never matters and a stray date costs one column.
"""

import mmap
import threading
from array import array
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.formats.stamps import CLOCK, DAY, NO_OFFSET, Days, Stamp, show
from loadmesh.readings.grid import slabs as kernels
from loadmesh.readings.grid.clock_changes import may_change, may_go_back
from loadmesh.readings.grid.slabs import COLUMNS, CROWD, DELAYED, EDGES, FEW, PLANE_BYTES, ROWS, STORED
from loadmesh.readings.layout.channels import Channel
from loadmesh.readings.values.batch import Batch

_TWINS, _OUTSIDE = 4, 5
_NIGHT_MINUTES = 240
_GRAIN = [0 if minute % 30 == 0 else 1 if minute % 15 == 0 else 2 if minute % 5 == 0 else 3 for minute in range(60)]


class Grid:
    """Any thread may call `series`, `column` and `add`."""

    def __init__(self, timezone: str | None = None, window: tuple[int, int] | None = None) -> None:
        """Stamps outside the days of `window` get a column, in which nothing is stored."""
        self.timezone, self.window = timezone, window
        self.meters: dict[str, int] = {}
        self.channels: list[Channel] = []
        self.meter_of, self.channel_of = array("i"), array("i")
        self.stamps: dict[int, Stamp] = {}
        self.twin_of: dict[int, int] = {}
        self.counts: Ints = np.zeros(0, np.int64)
        self.tallies: Ints = np.zeros((0, kernels.TALLIES), np.int32)
        # Rows of series, column and value.
        self.waiting: list[Floats] = [np.zeros((0, 3))]
        self.slabs: dict[tuple[int, int], Ints] = {}
        self.report: Ints = np.zeros(6, np.int64)
        self._addresses: Ints = np.zeros((0, 0), np.int64)
        self._facts: Ints = np.zeros((0, kernels.FACTS), np.int32)
        self._new_columns: list[int] = []
        self._width = 0
        self._series: dict[int, int] = {}
        self._channels: dict[Channel, int] = {}
        self._columns: dict[Stamp, int] = {}
        self._next_column = [0] * 6
        self._naming, self._writing = threading.Lock(), threading.Lock()

    def series(self, meter: str, channel: Channel) -> int:
        with self._naming:
            number = self.meters.setdefault(meter, len(self.meters))
            if (kind := self._channels.get(channel)) is None:
                kind = self._channels[channel] = len(self.channels)
                self.channels.append(channel)
            series = self._series.setdefault(kind << 32 | number, len(self._series))
            if series == len(self.meter_of):
                self.meter_of.append(number)
                self.channel_of.append(kind)
            return series

    def column(self, stamp: Stamp) -> int:
        # Around a change of the clock, the time from one of its readings to another is no length.
        if stamp.length and stamp.offset == NO_OFFSET and may_change(stamp.days, self.timezone):
            stamp = stamp._replace(length=stamp.length * (_NIGHT_MINUTES < stamp.minute < DAY - 120))
        if (column := self._columns.get(stamp)) is not None:
            return column
        with self._naming:
            if (column := self._columns.get(stamp)) is None:
                grain = _GRAIN[stamp.minute % 60] if stamp.kind == CLOCK else 0
                is_outside = self.window and self._is_outside(stamp.days)
                column = self._new_column(stamp, _OUTSIDE if is_outside else grain)
                if not is_outside and stamp.offset == NO_OFFSET and may_go_back(stamp.days, self.timezone):
                    self.twin_of[column] = self._new_column(stamp._replace(is_twin=True), _TWINS)
                self._columns[stamp] = column
            return column

    def _is_outside(self, days: Days) -> bool:
        window = self.window
        return window is not None and days[0] == days[1] == days[2] and not window[0] <= days[0] <= window[1]

    def _new_column(self, stamp: Stamp, grain: int) -> int:
        # Stamps of one grain share slabs, so that a few finer meters do not thin out the rows of all the others.
        if self._next_column[grain] % COLUMNS == 0:
            self._next_column[grain] = self._width
            self._width += COLUMNS
        column = self._next_column[grain]
        self._next_column[grain] += 1
        self.stamps[column] = stamp
        self._new_columns.append(column)
        return column

    def reindex(self) -> None:
        """Take note of channels and stamps that were rewritten or restored, so that more can be added."""
        self._channels = {channel: kind for kind, channel in enumerate(self.channels)}
        pairs = enumerate(zip(self.channel_of, self.meter_of, strict=True))
        self._series = {kind << 32 | meter: series for series, (kind, meter) in pairs}
        self._columns = {stamp: column for column, stamp in self.stamps.items() if not stamp.is_twin}
        self._width = max(self._width, (max(self.stamps, default=-1) // COLUMNS + 1) * COLUMNS)
        self._new_columns = list(self.stamps)
        self.make_room()

    def make_room(self) -> None:
        with self._naming:
            rows, width = -(-len(self.meter_of) // ROWS), self._width // COLUMNS
            has_rows, has_width = self._addresses.shape
            if rows > has_rows or width > has_width:
                more_rows, more_width = (
                    2 * need - has if need > has else 0 for need, has in ((rows, has_rows), (width, has_width))
                )
                self._addresses = np.pad(self._addresses, ((0, more_rows), (0, more_width)))
                self.tallies = np.pad(self.tallies, ((0, len(self._addresses) * ROWS - len(self.tallies)), (0, 0)))
                size = self._addresses.shape[1] * COLUMNS
                self.counts = np.pad(self.counts, (0, size - len(self.counts)))
                self._facts = np.pad(self._facts, ((0, size - len(self._facts)), (0, 0)))
            if new := self._new_columns:
                stamps = [self.stamps[column] for column in new]
                days = np.fromiter(chain.from_iterable(stamp.days for stamp in stamps), np.int64).reshape(-1, 3)
                minutes = days * DAY + np.array([stamp.minute for stamp in stamps])[:, None]
                self._facts[new, kernels.MINUTES :] = np.where(days < 0, -1, minutes)
                self._facts[new, kernels.TWIN] = [self.twin_of.get(column, -1) for column in new]
                if self.window:
                    self._facts[new, kernels.IS_OUTSIDE] = [self._is_outside(stamp.days) for stamp in stamps]
                self._new_columns = []

    def new_slab(self, place: tuple[int, int]) -> Ints:
        # Mapped rather than allocated: pages that are never written cost nothing, and dropping it frees the rest.
        memory = mmap.mmap(-1, 2 * PLANE_BYTES, access=mmap.ACCESS_COPY)
        with suppress(AttributeError, OSError):  # only where there are huge pages to turn off
            memory.madvise(mmap.MADV_NOHUGEPAGE)
        slab = self.slabs[place] = np.frombuffer(memory, np.int32).reshape(2, ROWS, COLUMNS)
        self._addresses[place] = slab.ctypes.data
        return slab

    def has_meter_with_channels(self) -> bool:
        return len(self.meter_of) > len(self.meters)

    def meter_ids(self, series: Iterable[int]) -> list[str]:
        names = list(self.meters)
        return [names[self.meter_of[number]] for number in series]

    def by_meter(self, by_series: Ints) -> Ints:
        return np.bincount(self.meter_of, by_series[: len(self.meter_of)], len(self.meters)).astype(np.int64)

    def add(self, batch: Batch, *, repeats: bool = True, may_wait: bool = True) -> None:
        with self._writing:
            self.make_room()
            waiting = np.empty((batch.values.size * (may_wait and len(self.meter_of) > CROWD), 3))
            position = self.report[kernels.WAITING] = 0
            while (
                position := kernels.scatter(
                    *batch, self._addresses, self._facts, self.counts, self.tallies, waiting, repeats, position,
                    self.report,
                )
            ) >= 0:  # fmt: skip
                wanted = self.report.tolist()
                self.new_slab((wanted[kernels.WANTED_SERIES] // ROWS, wanted[kernels.WANTED_COLUMN] // COLUMNS))
            if count := self.report[kernels.WAITING]:
                self.waiting.append(waiting[:count].copy())

    def store_waiting(self, chosen: Bools | None = None, *, repeats: bool = False) -> None:
        """Of the `chosen` series; by default, of those that have turned out to have more than a few readings."""
        self.make_room()
        chosen = self.tallies[:, DELAYED] >= FEW if chosen is None else chosen
        waiting = np.concatenate(self.waiting)
        is_due = chosen[waiting[:, 0].astype(np.int64)]
        self.waiting = [waiting[~is_due]]
        self.add(_listed(waiting[is_due]), repeats=repeats, may_wait=False)

    def take(self, series: Ints, columns: Ints, out: Floats | None = None) -> Floats:
        out = np.empty((len(series), len(columns))) if out is None else out
        kernels.gather(self._addresses, series.astype(np.int32), columns.astype(np.int32, copy=False), out)
        return out

    def erase(self, series: int, columns: Ints) -> None:
        """Each of the cells must hold a reading."""
        for column in columns.tolist():
            self.slabs[series // ROWS, column // COLUMNS][:, series % ROWS, column % COLUMNS] = 0
        self.counts[columns] -= 1
        self.tallies[series, STORED] -= len(columns)

    def release(self, block: int) -> None:
        """Forget the readings of series `block * ROWS` and the next ROWS - 1."""
        self._addresses[block] = 0
        for place in range(self._addresses.shape[1]):
            self.slabs.pop((block, place), None)

    def absorb(self, other: "Grid") -> None:
        """Move another grid's readings into this one."""
        names = list(other.meters)
        pairs = zip(other.meter_of, other.channel_of, strict=True)
        series = np.array([self.series(names[meter], other.channels[kind]) for meter, kind in pairs], np.int32)
        self.make_room()
        self.tallies[series[other.tallies[: len(series), STORED] >= FEW], DELAYED] = FEW
        is_used = (other.counts > 0).tolist()
        passes = []
        # A twin's values go in last, and through its first column, so that two files may hold the pair in any order.
        for is_twin in (False, True):
            used = {c: stamp for c, stamp in other.stamps.items() if is_used[c] and stamp.is_twin == is_twin}
            stamps = (stamp._replace(is_twin=False) for stamp in used.values()) if is_twin else used.values()
            if used:
                passes.append((is_twin, np.array(list(used)), np.array([list(map(self.column, stamps))], np.int32)))
        step = min(ROWS, 1 << ((1 << 18) // max(1, len(other.stamps))).bit_length())
        for start in range(0, len(series), step):
            rows = np.arange(start, min(start + step, len(series)), dtype=np.int32)
            for is_twin, sources, targets in passes:
                self.add(Batch(other.take(rows, sources), rows, series[:, None], rows * 0, targets), repeats=is_twin)
            if (start + step) % ROWS == 0:
                other.release(start // ROWS)
        owners, edges = np.nonzero(other.tallies[:, EDGES:])
        blanks = np.column_stack([owners, other.tallies[owners, EDGES + edges] - 1, np.full(len(owners), np.nan)])
        if len(rest := np.concatenate([blanks, *other.waiting])):
            columns, places = np.unique(rest[:, 1].astype(np.int64), return_inverse=True)
            rest[:, 0] = series[rest[:, 0].astype(np.int64)]
            rest[:, 1] = np.array([self.column(other.stamps[column]) for column in columns.tolist()])[places]
            self.add(_listed(rest), repeats=False)

    def take_repeats(self) -> tuple[int, Ints, str]:
        """The duplicates and each meter's conflicts since the last call, and where one of the conflicts was."""
        report, self.report = self.report.tolist(), np.zeros_like(self.report)
        conflicts = self.by_meter(self.tallies[:, kernels.CONFLICTS])
        if not conflicts.any():
            return report[kernels.DUPLICATES], conflicts, ""
        self.tallies[:, kernels.CONFLICTS] = 0
        (meter,), stamp = (
            self.meter_ids([report[kernels.CONFLICT_SERIES]]),
            self.stamps[report[kernels.CONFLICT_COLUMN]],
        )
        return report[kernels.DUPLICATES], conflicts, f"meter {meter} at {show(stamp)}"


def _listed(readings: Floats) -> Batch:
    rows = np.arange(len(readings), dtype=np.int32)
    series, columns = (readings[:, [n]].astype(np.int32) for n in range(2))
    return Batch(readings[:, 2:].copy(), rows, series, rows, columns, has_own_rows=True)
