"""The node's state folder: its identity, its last model, its past labels, its ledger and its log of disclosures."""

import contextlib
import logging
import shutil
import time
from pathlib import Path
from typing import TextIO, TypeVar

import numpy as np
from pydantic import Field

from loadmesh.analysis.kept import Kept
from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Ints
from loadmesh.errors import InputError
from loadmesh.files import write_text
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.privacy.ledger import Ledger, Limits
from loadmesh.stored import Array, Versioned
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
    outline: dict[str, Array] = Field({}, description="Of the data that it first labelled, to check later data against")


class Account(Versioned):
    limits: Limits
    ledger: Ledger
    results: Path = Field(description="The folder, for the commands that are given only the state")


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

    def migrate(self) -> None:
        """The first release kept the profiles of every customer that it had ever sent."""
        shutil.rmtree(self.folder / "cohorts", ignore_errors=True)

    def held(self) -> Held | None:
        return self._unless_damaged("held.json", Held, "the model")

    def account(self) -> Account | None:
        return self._unless_damaged("ledger.json", Account, "its copy of the ledger")

    def save_account(self, account: Account) -> None:
        write_text(self.folder / "ledger.json", account.model_dump_json(), private=True)

    def save_held(self, held: Held) -> None:
        write_text(self.folder / "held.json", held.model_dump_json(), private=True)

    def save_baseline(self, labels: Labels) -> None:
        """Keep the labels of this run and of the one before, to show who moved."""
        fit, adapted = labels.model.fit_version, labels.model.adapter is not None
        arrays = {"segments": labels.segments} | ({"adapted": np.ones(len(labels.segments), bool)} if adapted else {})
        Kept(labels.meter_ids, arrays).write(self.folder / "labels" / f"{fit}.npz")
        # Later ones are from before a rollback, or before the coordinator went back to a backup.
        kept = {*self._baselines_before(fit)[-1:], self.folder / "labels" / f"{fit}.npz"}
        for other in set(self.folder.glob("labels/[0-9]*.npz")) - kept:
            other.unlink()

    def baseline(self, model: Model, meter_ids: list[str], adapted: bool = True) -> Ints | None:
        kept = Kept.read(self.folder / "labels" / f"{model.fit_version}.npz")
        if not kept or (not adapted and "adapted" in kept.arrays):
            return None
        # A rollback may have taken back a segment that a newcomer brought.
        return np.where((was := kept.of("segments", meter_ids)) < model.k, was, -1)

    def previous_segments(self, labels: Labels) -> Ints | None:
        earlier = self._baselines_before(labels.model.fit_version)
        return kept.of("segments", labels.meter_ids) if earlier and (kept := Kept.read(earlier[-1])) else None

    def disclose(self, run: int, attempt: int, kind: str, values: int, rho: float | None) -> None:
        """Written before the values are sent: if it cannot be logged, it is not disclosed."""
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        cost = "exact" if rho is None else f"rho={rho:.6g}"
        # Opening the file costs a tenth of a round. Once for each attempt still lets it be rotated.
        if not self._log or self._log[0] != attempt:
            self._log = attempt, (self.folder / "disclosures.log").open("a", buffering=1)
        self._log[1].write(f'{now} run={run} attempt={attempt} kind="{kind}" values={values} {cost}\n')

    def _unless_damaged(self, name: str, record: type[R], what: str) -> R | None:
        try:
            return self._read(name, record)
        except InputError as error:
            if error.code == "wrong_version":
                raise
            log.warning("%s is damaged. The coordinator will send %s again.", self.folder / name, what)
            return None

    def _baselines_before(self, fit: int) -> list[Path]:
        found = sorted((int(path.stem), path) for path in self.folder.glob("labels/*.npz") if path.stem.isdecimal())
        return [path for version, path in found if version < fit]

    def _read(self, name: str, record: type[R]) -> R | None:
        path = self.folder / name
        return record.parse(path.read_bytes(), path, "Restore it from a backup.") if path.exists() else None
