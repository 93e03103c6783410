"""The cohorts that this site has contributed, kept so that it can contribute the very same ones again.

If data that differs in fewer than `floor` customers gave other sums, the difference would be those customers.
Earlier snapshots count too: otherwise a run on another period in between would wipe the memory. For the same
reason neither a higher floor nor a larger change cuts new cohorts across the old ones.
"""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.features.profiles import PeriodProfiles, Profiles
from loadmesh.federation.change import customers_changed, earlier_rows, hash_ids, hash_shapes, update_levels
from loadmesh.federation.snapshot import Snapshot, merged_starts, order_by_cohort, require_enough
from loadmesh.federation.succession import Earlier, succeed
from loadmesh.files import replacing, write_text
from loadmesh.model.record import Model
from loadmesh.stored import Record

log = logging.getLogger(__name__)

KEPT = 12
_FITS_KEPT = 6


class _Index(Record):
    """Its version is that of the numbered files too."""

    format_version: Literal[1] = 1
    used: list[int] = []  # in order of last use
    fits: dict[str, int] = {}  # what went into each basis, in order of last use


class SnapshotStore:
    def __init__(self, folder: Path, floor: int) -> None:
        self._folder = folder
        self._floor = floor
        self._loaded: tuple[int, Snapshot] | None = None
        index = folder / "index.json"
        try:
            self._index = _Index.model_validate_json(index.read_bytes()) if index.exists() else _Index()
        except ValueError:
            raise InputError(f"{index} is damaged or from a newer release. Upgrade, or restore a backup.") from None

    def snapshot_for(self, profiles: PeriodProfiles, meter_ids: Sequence[str], source_bytes: int = 0) -> Snapshot:
        require_enough(len(meter_ids), self._floor)
        ids, index = hash_ids(meter_ids), self._index
        known = dict.fromkeys([*reversed(index.used), *index.fits.values()])
        number = next((number for number in known if self._is_close(number, profiles.whole, ids)), None)
        if number is None:
            number = self._succeed(list(known), profiles, ids, source_bytes)
        self._save(_Index(used=[*(n for n in index.used if n != number), number][-KEPT:], fits=index.fits))
        return self._load(number)

    def used_for(self, model: Model) -> Snapshot | None:
        """What this site brought to the model's fit, or to its own join of it."""
        number = self._index.fits.get(_key(model))
        return None if number is None else self._load(number)

    def note_fit(self, model: Model, *, last_used: bool) -> None:
        """Tie the last snapshot to the model's basis or, without `last_used`, keep the tie that there is."""
        fits, key = dict(self._index.fits), _key(model)
        tied = fits.pop(key, None)
        if (number := self._index.used[-1] if last_used else tied) is not None:
            fits = dict([*fits.items(), (key, number)][-_FITS_KEPT:])
            if list(fits.items()) != list(self._index.fits.items()):
                self._save(_Index(used=self._index.used, fits=fits))

    def _is_close(self, number: int, profiles: Profiles, ids: Ints) -> bool:
        with np.load(self._folder / f"{number}.npz") as saved:
            # A floor of 1 gives up the protection, now or at that time.
            if (saved["floor"] == 1) != (self._floor == 1):
                return False
            enough, old_ids = max(self._floor, saved["floor"]), saved["ids"]
            if abs(len(old_ids) - len(ids)) >= enough or len(old_ids) < self._floor:
                return False
            changed = customers_changed(Profiles(saved["whole"]), old_ids, profiles, ids)
        return bool(changed < enough if self._floor > 1 else changed == 0)

    def _succeed(self, known: list[int], profiles: PeriodProfiles, ids: Ints, source_bytes: int) -> int:
        """The number of the snapshot for this data: a new one, unless nothing new can be contributed safely."""
        new = max(known, default=0) + 1
        found = {number: earlier for number in known if (earlier := self._earlier(number, profiles.whole, ids))}
        if not any((earlier.rows >= 0).any() for earlier in found.values()):
            order, starts = order_by_cohort(profiles.whole, self._floor)
            return self._add(new, [part.values[order] for part in profiles], ids[order], starts, source_bytes)
        numbers, level = sorted(found, key=lambda number: found[number].differences), profiles.whole.level
        if succession := succeed([found[number] for number in numbers], profiles.whole, self._floor):
            order, starts, sources = succession
            parts = [part.values[order] for part in profiles]
            for source in np.unique(sources[sources >= 0]):
                number, unchanged = numbers[source], sources[order] == source
                for part, before in zip(parts, self._load(number).profiles, strict=True):
                    part[unchanged] = before.values[found[number].rows[order[unchanged]]]
            update_levels(Profiles(parts[0]), np.arange(len(order)), level[order])
            return self._add(new, parts, ids[order], starts, source_bytes)
        # The shapes must wait, but a corrected unit must not.
        _, starts, rows = found[numbers[0]]
        with np.load(self._folder / f"{numbers[0]}.npz") as saved:
            parts, ids = [saved[part] for part in PeriodProfiles._fields], saved["ids"]
        if update_levels(Profiles(parts[0]), rows[rows >= 0], level[rows >= 0]) < self._floor:
            log.info("The data has changed too little to hide any one customer, so the earlier profiles stand in")
            return numbers[0]
        return self._add(new, parts, ids, starts, source_bytes)

    def _add(self, number: int, parts: list[Floats], ids: Ints, starts: Ints, source_bytes: int) -> int:
        whole, first_half, second_half = parts
        with replacing(self._folder / f"{number}.npz", private=True) as file:
            np.savez(
                file,
                floor=self._floor,
                ids=ids,
                starts=starts,
                source_bytes=source_bytes,
                whole=whole,
                first_half=first_half,
                second_half=second_half,
            )
        return number

    def _earlier(self, number: int, profiles: Profiles, ids: Ints) -> Earlier | None:
        """None if there is no protection to keep."""
        with np.load(self._folder / f"{number}.npz") as saved:
            if min(saved["floor"], self._floor) == 1 or saved["starts"][-1] < self._floor:
                return None
            before = Profiles(saved["whole"])
            rows = earlier_rows(before, saved["ids"], profiles, ids)
            return Earlier(hash_shapes(before), merged_starts(saved["starts"], self._floor), rows)

    def _save(self, index: _Index) -> None:
        write_text(self._folder / "index.json", index.model_dump_json(), private=True)
        self._index = index
        for path in self._folder.glob("[0-9]*.npz"):
            if int(path.stem) not in (*index.used, *index.fits.values()):
                path.unlink()

    def _load(self, number: int) -> Snapshot:
        if not self._loaded or self._loaded[0] != number:
            with np.load(self._folder / f"{number}.npz") as saved:
                profiles = PeriodProfiles(*(Profiles(saved[part]) for part in PeriodProfiles._fields))
                snapshot = Snapshot(profiles, saved["starts"], int(saved["source_bytes"]))
            self._loaded = number, snapshot.merged(self._floor)
        return self._loaded[1]


def _key(model: Model) -> str:
    return hashlib.sha256(model.basis.model_dump_json().encode()).hexdigest()
