"""Reduced load kept in a folder, one entry for each file, so that an unchanged file is not read twice."""

import hashlib
import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from loadmesh.files import replacing
from loadmesh.readings.grid.packing import restore, save
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.scratch import Damaged, fill_from
from loadmesh.readings.sources.paths import file_state

# These act after the reduction, so changing them needs no new read.
_LATER = {"start", "end", "season", "min_days", "keep_zeros", "drop_zero_runs", "trim_peaks", "cumulative"}
_LATER |= {"positive", "dask"}
_SUFFIX = ".reduced"


class Cache:
    def __init__(self, folder: Path, files: dict[Path, str], options: ReadOptions) -> None:
        """`files` gives each one's fallback meter id. Their states are taken now, before any is read."""
        self._folder, self._timezone = folder, options.timezone
        settings = options.model_dump_json(exclude=_LATER)
        self._entries = {
            path: folder / (hashlib.sha256(os.fsencode(f"{file_state(path)} {meter} {settings}")).hexdigest() + _SUFFIX)
            for path, meter in files.items()
        }

    def get(self, path: Path) -> Reduced | None:
        entry = self._entries[path]

        def fill(into: NDArray[Any], offset: int) -> None:
            # Years of daily files are more than a process may keep open.
            try:
                descriptor = os.open(entry, os.O_RDONLY)
            except FileNotFoundError:
                raise Damaged from None
            try:
                fill_from(descriptor, into, offset)
            finally:
                os.close(descriptor)

        try:
            return restore(fill, entry.stat().st_size, self._timezone)
        except (FileNotFoundError, Damaged):
            return None

    def put(self, path: Path, reduced: Reduced) -> Reduced:
        """Returns the same, with its readings in the entry."""
        with replacing(self._entries[path], private=True, durable=False) as file:
            save(reduced, file)
        return self.get(path) or reduced

    def forget_others(self) -> None:
        """Readings that have left the site's data must not live on here."""
        for entry in set(self._folder.glob(f"*{_SUFFIX}")) - set(self._entries.values()):
            entry.unlink(missing_ok=True)

    def forget_all(self) -> None:
        for entry in self._entries.values():
            entry.unlink(missing_ok=True)
