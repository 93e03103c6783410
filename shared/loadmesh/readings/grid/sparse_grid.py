"""Every reading, once: a sparse grid with a row for each channel of a meter and a column for each stamp.

Stamps stay as the files wrote them. What they mean is settled afterwards, with all of them in view, so the
order of rows and files never matters and a stray date costs one column.
"""

import threading
from array import array
from collections.abc import Iterable
from itertools import chain, repeat

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.formats.stamps import CLOCK, DAY, NO_OFFSET, Days, Stamp, show
from loadmesh.readings.grid import slabs as kernels
from loadmesh.readings.grid.clock_changes import may_change, may_go_back
from loadmesh.readings.grid.slabs import COLUMNS, CROWD, DELAYED, FEW, ROWS, STORED
from loadmesh.readings.grid.storage import Storage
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
        self.storage = Storage()
        self.report: Ints = np.zeros(6, np.int64)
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
        keys = np.array(self.channel_of, np.int64) << 32 | np.array(self.meter_of, np.int64)
        self._series = dict(zip(keys.tolist(), range(len(keys)), strict=True))
        self._columns = {stamp: column for column, stamp in self.stamps.items() if not stamp.is_twin}
        self._width = max(self._width, (max(self.stamps, default=-1) // COLUMNS + 1) * COLUMNS)
        self._new_columns = list(self.stamps)
        self.make_room()

    def make_room(self) -> None:
        with self._naming:
            rows, width = -(-len(self.meter_of) // ROWS), self._width // COLUMNS
            has_rows, has_width = self.storage.open.shape
            if rows > has_rows or width > has_width:
                more_rows, more_width = (
                    2 * need - has if need > has else 0 for need, has in ((rows, has_rows), (width, has_width))
                )
                self.storage.grow(more_rows, more_width)
                self.tallies = np.pad(self.tallies, ((0, more_rows * ROWS), (0, 0)))
                size = (has_width + more_width) * COLUMNS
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
                    *batch, self.storage.open, self._facts, self.counts, self.tallies, waiting, repeats, position,
                    self.report,
                )
            ) >= 0:  # fmt: skip
                wanted = self.report.tolist()
                self.storage.open_slab(
                    (wanted[kernels.WANTED_SERIES] // ROWS, wanted[kernels.WANTED_COLUMN] // COLUMNS)
                )
            if count := self.report[kernels.WAITING]:
                self.waiting.append(waiting[:count].copy())
            self.storage.added(batch.values.size, len(self.meter_of))

    def store_waiting(self, chosen: Bools | None = None, *, repeats: bool = False) -> None:
        """Of the `chosen` series; by default, of those that have turned out to have more than a few readings."""
        self.make_room()
        chosen = self.tallies[:, DELAYED] >= FEW if chosen is None else chosen
        waiting = np.concatenate(self.waiting)
        is_due = chosen[waiting[:, 0].astype(np.int64)]
        self.waiting = [waiting[~is_due]]
        self.add(listed(waiting[is_due]), repeats=repeats, may_wait=False)

    def take(self, series: Ints, columns: Ints) -> Floats:
        return self.storage.take(series, columns)

    def are_read_in_window(self, series: Ints) -> Bools:
        """Of series that have readings. A grid from the cache also has those outside its window."""
        used = [(column, self._is_outside(stamp.days)) for column, stamp in self.stamps.items() if self.counts[column]]
        inside = np.array([column for column, is_outside in used if not is_outside], np.int32)
        if len(inside) == len(used):
            return np.ones(len(series), np.bool_)
        parts = np.array_split(series, 1 + (len(series) * len(inside) >> 21))
        return np.concatenate([~np.isnan(self.take(part, inside)).all(axis=1) for part in parts])

    def erase(self, series: int, columns: Ints) -> None:
        """Each of the cells must hold a reading."""
        for column in columns.tolist():
            self.storage.open_slab((series // ROWS, column // COLUMNS))[:, series % ROWS, column % COLUMNS] = 0
        self.counts[columns] -= 1
        self.tallies[series, STORED] -= len(columns)

    def series_like(self, other: "Grid") -> Ints:
        """For each series of another grid, the one that it is here."""
        names = list(other.meters)
        meters = np.fromiter(map(self.meters.get, names, repeat(-1)), np.int64, len(names))
        kinds = np.array([self._channels.get(channel, -1) for channel in other.channels], np.int64)
        keys = kinds[other.channel_of] << 32 | meters[other.meter_of]
        series = np.fromiter(map(self._series.get, keys.tolist(), repeat(-1)), np.int32, len(keys))
        for new in np.flatnonzero(series < 0).tolist():
            series[new] = self.series(names[other.meter_of[new]], other.channels[other.channel_of[new]])
        return series

    def take_repeats(self) -> tuple[int, Ints, Ints | None, str]:
        """The duplicates since the last call; each meter's conflicts with their first and last day; one's place."""
        report, self.report = self.report.tolist(), np.zeros_like(self.report)
        conflicts = self.by_meter(self.tallies[:, kernels.CONFLICTS])
        if not conflicts.any():
            return report[kernels.DUPLICATES], conflicts, None, ""
        spans = np.zeros((len(self.meters), 2), np.int32)
        np.maximum.at(spans, self.meter_of, self.tallies[: len(self.meter_of), kernels.EARLIEST : kernels.LATEST + 1])
        spans[:, 0], self.tallies[:, kernels.CONFLICTS : kernels.LATEST + 1] = kernels.END - spans[:, 0], 0
        (meter,), stamp = (
            self.meter_ids([report[kernels.CONFLICT_SERIES]]),
            self.stamps[report[kernels.CONFLICT_COLUMN]],
        )
        return report[kernels.DUPLICATES], conflicts, spans // DAY, f"meter {meter} at {show(stamp)}"


def listed(readings: Floats) -> Batch:
    rows = np.arange(len(readings), dtype=np.int32)
    series, columns = (readings[:, [n]].astype(np.int32) for n in range(2))
    return Batch(readings[:, 2:].copy(), rows, series, rows, columns, has_own_rows=True)
