"""Arrays with a row for each of some meter ids, in a file of the site's own."""

import json
import logging
import zipfile
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Ints
from loadmesh.errors import InputError
from loadmesh.files import replacing

log = logging.getLogger(__name__)


class Kept(NamedTuple):
    meter_ids: list[str]
    arrays: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path) -> "Kept | None":
        """None if the file is missing or damaged."""
        try:
            with path.open("rb") as file, np.load(file) as saved:
                arrays = dict(saved)
            if arrays.pop("format_version") == 1:
                return cls(json.loads(arrays.pop("meter_ids").tobytes()), arrays)
        except FileNotFoundError:
            return None
        except (OSError, EOFError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile):
            log.warning("%s is damaged. The site goes on without what it held, and writes it anew.", path)
            return None
        raise InputError(f"{path} is from a newer release of loadmesh. Upgrade loadmesh.")

    def write(self, path: Path) -> None:
        ids = np.frombuffer(json.dumps(self.meter_ids).encode(), np.uint8)
        with replacing(path, private=True) as file:
            np.savez(file, allow_pickle=False, format_version=1, meter_ids=ids, **self.arrays)

    def only(self, rows: Bools) -> "Kept":
        ids = [self.meter_ids[row] for row in np.flatnonzero(rows).tolist()]
        return Kept(ids, {name: values[rows] for name, values in self.arrays.items()})

    def joined(self, other: "Kept") -> "Kept":
        arrays = {name: np.concatenate([values, other.arrays[name]]) for name, values in self.arrays.items()}
        return Kept(self.meter_ids + other.meter_ids, arrays)

    def of(self, name: str, meter_ids: Sequence[str]) -> np.ndarray:
        """These meters' rows of one array; −1 for a meter that has none."""
        values = self.arrays[name]
        return np.concatenate([values, np.full((1, *values.shape[1:]), -1)])[places(meter_ids, self.meter_ids)]


def places(wanted: Sequence[str], among: Sequence[str]) -> Ints:
    """Where each id stands `among` distinct ones, or −1."""
    if wanted == among:
        return np.arange(len(wanted))
    place = dict(zip(among, range(len(among)), strict=True))
    return np.fromiter(map(place.get, wanted, repeat(-1)), np.int64, len(wanted))
