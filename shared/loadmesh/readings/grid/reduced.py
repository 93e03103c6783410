"""What one file, or a whole site, has been reduced to; and its stored form, for the cache and for Dask."""

import json
import zlib
from array import array
from dataclasses import dataclass, field
from typing import IO, Any, Self

import numpy as np

from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import Stamp
from loadmesh.readings.grid.slabs import ROWS
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.layout.channels import Channel
from loadmesh.readings.options import naming

# Raise this whenever the same file would be reduced differently.
FORMAT = b"loadmesh reduced load 1\n"
_FEW_CONFLICTS = 10
_CONFLICTS_IN_A_FILE, _CONFLICTS_BETWEEN_FILES = 0.05, 0.25


@dataclass
class Reduced:
    grid: Grid
    notes: Notes = field(default_factory=Notes)
    source_bytes: int = 0
    # The date orders that files have proved.
    orders: set[str] = field(default_factory=set)
    # Ids seen on rows with no usable stamp. With no readings either, they are labels such as "Total".
    unconfirmed: set[str] = field(default_factory=set)

    def close(self, name: str) -> Self:
        """Call when a file has been added."""
        self.grid.make_room()
        if place := self._note_repeats(_CONFLICTS_IN_A_FILE * self.grid.counts.sum()):
            raise InputError(
                f"{name}: {place}. If a column tells these rows apart, name it with {naming('meter')}, "
                f"{naming('channel')} or {naming('time')}. Readings must be at least a minute apart."
            )
        return self

    def absorb(self, other: "Reduced", name: str) -> None:
        self.grid.absorb(other.grid)
        self.notes.absorb(other.notes)
        self.source_bytes += other.source_bytes
        self.orders |= other.orders
        self.unconfirmed |= other.unconfirmed
        self.grid.make_room()
        held = max(other.grid.counts.sum(), self.grid.counts.sum() / 10)
        if place := self._note_repeats(_CONFLICTS_BETWEEN_FILES * held):
            raise InputError(
                f"{name} disagrees with the data read before it: {place}. Remove the file that is out of date, "
                "or give each file's channel in a column or in its header."
            )

    def _note_repeats(self, allowed: float) -> str:
        duplicates, conflicts, example = self.grid.take_repeats()
        self.notes.add("duplicates", duplicates)
        self.notes.add("conflicts", conflicts, [example])
        if conflicts > max(_FEW_CONFLICTS, allowed):
            return f"{conflicts:,} readings conflict with another value for the same meter and time, such as {example}"
        return ""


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
        "extent": grid.extent,
        "planes": planes,
        "notes": reduced.notes.entries,
        "source_bytes": reduced.source_bytes,
        "orders": sorted(reduced.orders),
        "unconfirmed": sorted(reduced.unconfirmed),
    }
    parts: list[Any] = [json.dumps(header).encode() + b"\n", grid.meter_of, grid.channel_of]
    parts += [grid.filled[: len(grid.meter_of)]]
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
        grid.twin_of, grid.extent = dict(header["twins"]), header["extent"]
        grid.reindex()
        grid.counts[list(grid.stamps)] = [row[-1] for row in header["stamps"]]
        grid.filled[: header["series"]] = np.frombuffer(read(header["series"]), np.bool_)
        for block, chunk, plane in header["planes"]:
            cells = (grid.slabs[block, chunk] if plane else grid.new_slab((block, chunk)))[plane, : _rows(grid, block)]
            cells[:] = np.frombuffer(read(cells.nbytes), np.int32).reshape(cells.shape)
        notes, orders, unconfirmed = Notes(header["notes"]), set(header["orders"]), set(header["unconfirmed"])
        reduced = Reduced(grid, notes, header["source_bytes"], orders, unconfirmed)
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError("damaged reduced load") from error
    if file.read(5) != check.to_bytes(4):
        raise ValueError("damaged reduced load")
    return reduced


def _rows(grid: Grid, block: int) -> int:
    return min(ROWS, len(grid.meter_of) - block * ROWS)
