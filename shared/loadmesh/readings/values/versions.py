"""Market formats send a day again to correct it. Where two versions have a value, the later one's stands."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.readings.values.batch import Batch, Sink


class Day(NamedTuple):
    """One series' readings on one day. `version` grows with time, and is 0 if the file gives none."""

    series: int
    day: int
    version: int
    columns: Ints
    values: Floats


class Versions:
    def __init__(self) -> None:
        # By series and day.
        self.latest: dict[int, dict[int, int]] = defaultdict(dict)
        self.replaced = 0

    def is_revision(self, series: int, day: int, version: int) -> bool:
        """Whether another version of the day has been seen. If none has, this one is noted."""
        return bool(version) and self.latest[series].setdefault(day, version) != version

    def settle(self, sink: Sink, day: Day) -> None:
        """Erase the older version's values: from the sink, or from `day`."""
        both = ~np.isnan(sink.take(np.array([day.series]), day.columns)[0] + day.values)
        if day.version > self.latest[day.series][day.day]:
            self.latest[day.series][day.day] = day.version
            sink.erase(day.series, day.columns[both])
        else:
            day.values[both] = np.nan
        self.replaced += int(both.sum())

    def add(self, sink: Sink, days: Sequence[Day]) -> None:
        by_length: dict[int, list[Day]] = defaultdict(list)
        revisions: list[Day] = []
        for day in days:
            (revisions if self.is_revision(*day[:3]) else by_length[len(day.values)]).append(day)
        for alike in by_length.values():
            sink.add(_batch(alike))
        if revisions:
            sink.store_waiting()
        for day in revisions:
            self.settle(sink, day)
            sink.add(_batch([day]))


def _batch(days: Sequence[Day]) -> Batch:
    series, _, _, columns, values = zip(*days, strict=True)
    rows = np.arange(len(days), dtype=np.int32)
    return Batch(np.array(values), rows, np.array(series, np.int32)[:, None], rows, np.array(columns, np.int32))
