"""How readings leave this stage."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from loadmesh.arrays import Floats, Ints
from loadmesh.readings.formats.stamps import Stamp
from loadmesh.readings.layout.channels import Channel

SKIP = -1


class Batch(NamedTuple):
    """`values[r, v]` is of series `series[row_series[r], v]`, at the stamp of `columns[row_columns[r], v]`."""

    values: Floats
    row_series: Ints
    series: Ints
    row_columns: Ints
    columns: Ints
    # Whether a blank was written for its meter, and not just left beside another meter's reading.
    has_own_rows: bool = False


class Sink(Protocol):
    """Numbers each series and stamp, and takes the batches, on any thread."""

    def series(self, meter: str, channel: Channel) -> int: ...

    def column(self, stamp: Stamp) -> int: ...

    def add(self, batch: Batch) -> None: ...

    def take(self, series: Ints, columns: Ints) -> Floats: ...

    def erase(self, series: int, columns: Ints) -> None: ...

    def store_waiting(self) -> None: ...

    def meter_ids(self, series: Iterable[int]) -> list[str]: ...

    def has_meter_with_channels(self) -> bool: ...
