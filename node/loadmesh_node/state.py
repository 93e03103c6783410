"""The node's state folder: its identity, its last model, and its log of disclosures."""

import contextlib
import json
import logging
import time
import zipfile
from pathlib import Path
from typing import TextIO, TypeVar

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Ints
from loadmesh.errors import InputError
from loadmesh.files import replacing, write_text
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.stored import Versioned
from loadmesh.wire.certificates import PrivateKey, identity, key_from_pem, key_id, key_to_pem, new_key

log = logging.getLogger(__name__)
R = TypeVar("R", bound=Versioned)


class Membership(Versioned):
    site: str
    control_address: str
    enrol_address: str
    authority: str
    certificate: str


class Held(Versioned):
    """The site's copy of the last model."""

    model: Model
    summary: RunSummary


class NodeState:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._log: tuple[int, TextIO] | None = None

    def key(self, membership: Membership) -> PrivateKey:
        """Made here on first use, and never sent anywhere."""
        path = self.folder / "key.pem"
        if not path.exists() and not membership.certificate:
            write_text(path, key_to_pem(new_key()).decode(), private=True)
        with contextlib.suppress(FileNotFoundError, ValueError):
            key = key_from_pem(path.read_bytes())
            if not membership.certificate or identity(membership.certificate.encode()).key_id == key_id(
                key.public_key()
            ):
                return key
        raise InputError(f"{path} is missing, damaged or not the key of {membership.site}. Restore it from a backup.")

    def membership(self) -> Membership | None:
        return self._read("membership.json", Membership)

    def save_membership(self, membership: Membership) -> None:
        write_text(self.folder / "membership.json", membership.model_dump_json(indent=1), private=True)

    def held(self) -> Held | None:
        try:
            return self._read("held.json", Held)
        except InputError as error:
            if error.code == "wrong_version":
                raise
            log.warning("%s is damaged. The coordinator will send the model again.", self.folder / "held.json")
            return None

    def save_held(self, held: Held) -> None:
        write_text(self.folder / "held.json", held.model_dump_json(), private=True)

    def save_baseline(self, labels: Labels) -> None:
        """Keep the labels of this fit and of the one before, to show who moved."""
        fit = labels.model.fit_version
        with replacing(self.folder / "labels" / f"{fit}.npz", private=True) as file:
            ids = np.frombuffer(json.dumps(labels.meter_ids).encode(), np.uint8)
            np.savez(file, format_version=1, meter_ids=ids, segments=labels.segments)
        # Later ones are from before the coordinator went back to a backup.
        kept = {*self._baselines_before(fit)[-1:], self.folder / "labels" / f"{fit}.npz"}
        for other in set(self.folder.glob("labels/[0-9]*.npz")) - kept:
            other.unlink()

    def has_baseline(self, model: Model) -> bool:
        return _read_baseline(self.folder / "labels" / f"{model.fit_version}.npz") is not None

    def previous_segments(self, labels: Labels) -> Ints | None:
        if not (earlier := self._baselines_before(labels.model.fit_version)):
            return None
        if (before := _read_baseline(earlier[-1])) is None:
            log.warning("%s is damaged, so the results cannot show who moved until the next run.", earlier[-1])
            return None
        return np.array([before.get(meter, -1) for meter in labels.meter_ids])

    def disclose(self, run: int, attempt: int, kind: str, values: int, smallest_cohort: int | None) -> None:
        """Written before the values are sent: if it cannot be logged, it is not disclosed."""
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        cohort = "" if smallest_cohort is None else f" smallest_cohort={smallest_cohort}"
        # Opening the file costs a tenth of a round. Once for each attempt still lets it be rotated.
        if not self._log or self._log[0] != attempt:
            self._log = attempt, (self.folder / "disclosures.log").open("a", buffering=1)
        self._log[1].write(f'{now} run={run} attempt={attempt} kind="{kind}" values={values}{cohort}\n')

    def _baselines_before(self, fit: int) -> list[Path]:
        found = sorted((int(path.stem), path) for path in self.folder.glob("labels/*.npz") if path.stem.isdecimal())
        return [path for version, path in found if version < fit]

    def _read(self, name: str, record: type[R]) -> R | None:
        path = self.folder / name
        return record.parse(path.read_bytes(), path, "Restore it from a backup.") if path.exists() else None


def _read_baseline(path: Path) -> dict[str, int] | None:
    """Each meter's segment. None if the file is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            if saved["format_version"] == 1:
                return dict(zip(json.loads(saved["meter_ids"].tobytes()), saved["segments"].tolist(), strict=True))
    except (OSError, EOFError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile):
        return None
    raise InputError(f"{path} is from a newer release of loadmesh. Upgrade this node.")
