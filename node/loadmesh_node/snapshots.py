"""The cohorts that this site has contributed, kept so that it can contribute the very same ones again.

If data that differs in fewer than `floor` customers gave other sums, the difference would be those customers.
Earlier snapshots count too: otherwise a run on another period in between would wipe the memory.
"""

from pathlib import Path

import numpy as np

from loadmesh.errors import InputError
from loadmesh.features.profiles import PeriodProfiles, Profiles
from loadmesh.federation.snapshot import (
    Snapshot,
    customers_changed,
    profile_hashes,
    require_enough,
    take_snapshot,
)
from loadmesh.files import replacing

FORMAT_VERSION = 1
KEPT = 12


class SnapshotStore:
    """Files are numbered in order of last use."""

    def __init__(self, folder: Path, floor: int) -> None:
        self._folder = folder
        self._floor = floor
        self._loaded: tuple[Path, Snapshot] | None = None

    def last(self) -> Snapshot | None:
        """What was last contributed, unless the floor has changed since."""
        paths = self._paths()
        return self._load(paths[-1]) if paths and self._floor_of(paths[-1]) == self._floor else None

    def snapshot_for(self, profiles: PeriodProfiles, source_bytes: int) -> Snapshot:
        require_enough(len(profiles.whole), self._floor)
        hashes = profile_hashes(profiles.whole)
        paths = self._paths()
        newest = self._folder / f"{int(paths[-1].stem) + 1 if paths else 1}.npz"
        for path in reversed(paths):
            with np.load(path) as saved:
                close = self._floor_of(path) == self._floor and customers_changed(saved["hashes"], hashes) < self._floor
            if close:
                return self._load(path if path == paths[-1] else path.rename(newest))
        snapshot = take_snapshot(profiles, self._floor, source_bytes)
        with replacing(newest, private=True) as file:
            whole, first_half, second_half = (part.values for part in snapshot.profiles)
            np.savez(
                file,
                format_version=FORMAT_VERSION,
                floor=self._floor,
                hashes=hashes,
                starts=snapshot.starts,
                source_bytes=source_bytes,
                whole=whole,
                first_half=first_half,
                second_half=second_half,
            )
        for path in paths[: 1 - KEPT]:
            path.unlink()
        self._loaded = newest, snapshot
        return snapshot

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*.npz"), key=lambda path: int(path.stem))

    def _floor_of(self, path: Path) -> int:
        with np.load(path) as saved:
            if saved["format_version"] != FORMAT_VERSION:
                raise InputError(f"{path} is from a newer release of loadmesh. Upgrade this node.")
            return int(saved["floor"])

    def _load(self, path: Path) -> Snapshot:
        if not self._loaded or self._loaded[0] != path:
            with np.load(path) as saved:
                profiles = PeriodProfiles(*(Profiles(saved[part]) for part in PeriodProfiles._fields))
                self._loaded = path, Snapshot(profiles, saved["starts"], int(saved["source_bytes"]))
        return self._loaded[1]
