"""Reduced load as bytes, for the cache and for Dask."""

import json
import zlib
from array import array
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from loadmesh.readings.findings import Fault, Notes
from loadmesh.readings.formats.stamps import Stamp
from loadmesh.readings.grid.layers import Layer, write_layers
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.grid.slabs import TALLIES
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.layout.channels import Channel
from loadmesh.readings.scratch import Damaged, Fill

# Raise this whenever the same file would be reduced differently. Its length is a whole number of words.
FORMAT = b"loadmesh reduced load 5\n"


def save(reduced: Reduced, file: IO[bytes]) -> None:
    """The format line, the layers, a line of JSON, the series' arrays, and where that line starts with a checksum."""
    grid, series = reduced.grid, len(reduced.grid.meter_of)

    def append(data: NDArray[Any]) -> int:
        return -file.write(data.data) + file.tell()

    file.write(FORMAT)
    layers = list(write_layers(grid.take, range(series), np.flatnonzero(grid.counts), append, lambda *_: None))
    header = {
        "meters": list(grid.meters),
        "channels": grid.channels,
        "series": series,
        "stamps": [
            (column, *stamp.days, *stamp[1:], int(grid.counts[column])) for column, stamp in grid.stamps.items()
        ],
        "twins": list(grid.twin_of.items()),
        "layers": [(layer.directory, layer.columns.tolist()) for layer in layers],
        "versions": [(series, [*days], [*days.values()]) for series, days in reduced.versions.latest.items()],
        "notes": reduced.notes.entries,
        "faults": reduced.notes.faults,
        "source_bytes": reduced.source_bytes,
        "orders": sorted(reduced.orders),
        "unconfirmed": sorted(reduced.unconfirmed),
    }
    arrays: list[Any] = [grid.meter_of, grid.channel_of, grid.tallies[:series], *grid.waiting]
    tail = b"".join([json.dumps(header).encode(), b"\n", *(each.tobytes() for each in arrays)])
    file.write(tail + np.array([file.tell(), zlib.crc32(tail)], np.int64).tobytes())


def restore(fill: Fill, size: int, timezone: str | None) -> Reduced:
    """The readings stay where they are. Raises Damaged, now or as they are taken, also for another version."""

    def read(start: int, stop: int) -> bytes:
        if not 0 <= start <= stop <= size:
            raise Damaged
        fill(data := np.empty(stop - start, np.uint8), start)
        return data.tobytes()

    start, check = np.frombuffer(read(size - 16, size), np.int64).tolist()
    if read(0, len(FORMAT)) != FORMAT or zlib.crc32(tail := read(start, size - 16)) != check:
        raise Damaged
    line, _, arrays = tail.partition(b"\n")
    header, grid = json.loads(line), Grid(timezone)
    series = header["series"]
    grid.meters = dict(zip(header["meters"], range(len(header["meters"])), strict=True))
    grid.channels = [Channel(*channel) for channel in header["channels"]]
    grid.meter_of, grid.channel_of = array("i", arrays[: 4 * series]), array("i", arrays[4 * series : 8 * series])
    grid.stamps = {row[0]: Stamp((row[1], row[2], row[3]), *row[4:-1]) for row in header["stamps"]}
    grid.twin_of = dict(header["twins"])
    grid.reindex()
    grid.counts[list(grid.stamps)] = [row[-1] for row in header["stamps"]]
    grid.tallies[:series] = np.frombuffer(arrays, np.int32, series * TALLIES, 8 * series).reshape(series, TALLIES)
    grid.waiting = [np.frombuffer(arrays[(8 + 4 * TALLIES) * series :]).reshape(-1, 3)]
    grid.storage.layers = [Layer(fill, at, range(series), np.array(own, np.int32)) for at, own in header["layers"]]
    notes, orders, unconfirmed = Notes(header["notes"]), set(header["orders"]), set(header["unconfirmed"])
    notes.faults = [Fault(*fault) for fault in header["faults"]]
    reduced = Reduced(grid, notes, header["source_bytes"], orders, unconfirmed)
    for number, days, versions in header["versions"]:
        reduced.versions.latest[number] = dict(zip(days, versions, strict=True))
    return reduced
