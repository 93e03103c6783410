"""Reduced load as bytes, for the cache and for Dask."""

import json
import zlib
from array import array
from typing import IO, Any

import numpy as np

from loadmesh.readings.findings import Fault, Notes
from loadmesh.readings.formats.stamps import Stamp
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.grid.slabs import ROWS
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.layout.channels import Channel

# Raise this whenever the same file would be reduced differently.
FORMAT = b"loadmesh reduced load 3\n"


def save(reduced: Reduced, file: IO[bytes]) -> None:
    """The format line, a line of JSON, the used rows of each slab's planes, and a checksum."""
    grid = reduced.grid
    planes = [
        (*place, plane)
        for place, slab in grid.slabs.items()
        # Remainders exist only beside large values, and looking at an untouched plane would map its pages.
        for plane in range(1 + bool((np.abs((~slab[0, : _rows(grid, place[0])]).view(np.float32)) >= 256).any()))
    ]
    header = {
        "meters": list(grid.meters),
        "channels": grid.channels,
        "series": len(grid.meter_of),
        "stamps": [
            (column, *stamp.days, *stamp[1:], int(grid.counts[column])) for column, stamp in grid.stamps.items()
        ],
        "twins": list(grid.twin_of.items()),
        "waiting": sum(map(len, grid.waiting)),
        "planes": planes,
        "versions": [(series, [*days], [*days.values()]) for series, days in reduced.versions.latest.items()],
        "notes": reduced.notes.entries,
        "faults": reduced.notes.faults,
        "source_bytes": reduced.source_bytes,
        "orders": sorted(reduced.orders),
        "unconfirmed": sorted(reduced.unconfirmed),
    }
    parts: list[Any] = [json.dumps(header).encode() + b"\n", grid.meter_of, grid.channel_of]
    parts += [grid.tallies[: len(grid.meter_of)].tobytes(), np.concatenate(grid.waiting).tobytes()]
    parts += [grid.slabs[block, chunk][plane, : _rows(grid, block)] for block, chunk, plane in planes]
    file.write(FORMAT)
    check = 0
    for part in parts:
        file.write(part)
        check = zlib.crc32(part, check)
    file.write(check.to_bytes(4))


def restore(file: IO[bytes], timezone: str | None) -> Reduced:
    """Raises ValueError if the bytes are of another version, or damaged."""
    if file.readline() != FORMAT:
        raise ValueError("not reduced load of this version")
    line = file.readline()
    check = zlib.crc32(line)

    def read(size: int) -> bytes:
        nonlocal check
        data = file.read(size)
        check = zlib.crc32(data, check)
        return data

    try:
        header, grid = json.loads(line), Grid(timezone)
        grid.meters = {meter: number for number, meter in enumerate(header["meters"])}
        grid.channels = [Channel(*channel) for channel in header["channels"]]
        grid.meter_of, grid.channel_of = (array("i", read(4 * header["series"])) for _ in range(2))
        grid.stamps = {row[0]: Stamp((row[1], row[2], row[3]), *row[4:-1]) for row in header["stamps"]}
        grid.twin_of = dict(header["twins"])
        grid.reindex()
        grid.counts[list(grid.stamps)] = [row[-1] for row in header["stamps"]]
        tallies = grid.tallies[: header["series"]]
        tallies[:] = np.frombuffer(read(tallies.nbytes), np.int32).reshape(tallies.shape)
        grid.waiting = [np.frombuffer(read(24 * header["waiting"])).reshape(-1, 3)]
        for block, chunk, plane in header["planes"]:
            cells = (grid.slabs[block, chunk] if plane else grid.new_slab((block, chunk)))[plane, : _rows(grid, block)]
            cells[:] = np.frombuffer(read(cells.nbytes), np.int32).reshape(cells.shape)
        notes, orders, unconfirmed = Notes(header["notes"]), set(header["orders"]), set(header["unconfirmed"])
        notes.faults = [Fault(*fault) for fault in header["faults"]]
        reduced = Reduced(grid, notes, header["source_bytes"], orders, unconfirmed)
        for series, days, versions in header["versions"]:
            reduced.versions.latest[series] = dict(zip(days, versions, strict=True))
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError("damaged reduced load") from error
    if file.read(5) != check.to_bytes(4):
        raise ValueError("damaged reduced load")
    return reduced


def _rows(grid: Grid, block: int) -> int:
    return min(ROWS, len(grid.meter_of) - block * ROWS)
