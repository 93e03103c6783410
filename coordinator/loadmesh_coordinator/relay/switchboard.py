"""Who may send a parcel to whom, and which links do. No I/O but the store: the caller owns the network."""

import contextlib
import sqlite3
from collections.abc import Iterator

from loadmesh.stored import Record
from loadmesh.wire.certificates import Identity
from loadmesh.wire.v1.relay_pb2 import Parcel
from loadmesh_coordinator.conductor import Conductor

_SETTING = "relayed"


class _Use(Record):
    """In a run's latest attempt: who sends to whom by the relay."""

    run: int = 0
    attempt: int = 0
    senders: set[tuple[str, str]] = set()


class Switchboard:
    def __init__(self, conductor: Conductor) -> None:
        self._conductor = conductor
        self._use = _Use.model_validate_json(conductor.store.setting(_SETTING) or "{}")
        self._saved = self._use.model_copy(deep=True)
        self._planned: set[tuple[str, str]] = set()

    def forward(self, sender: Identity, parcels: list[Parcel]) -> Iterator[tuple[str, Parcel]]:
        """Those that travel along a link of the current plan, each with its recipient and now under its sender."""
        if not self._follow_plan() or not self._conductor.roster.admits(sender):
            return
        for parcel in parcels:
            recipient = parcel.peer
            if parcel.attempt != self._use.attempt or (way := (sender.site, recipient)) not in self._planned:
                continue
            if parcel.direct:
                self._use.senders.discard(way)
            else:
                self._use.senders.add(way)
                parcel.peer = sender.site
                yield recipient, parcel

    def is_relayed(self, run: int, a: str, b: str) -> bool:
        """One end alone also turns to the relay when the other is only late or dead."""
        return run == self._use.run and {(a, b), (b, a)} <= self._use.senders

    def tick(self) -> None:
        self._follow_plan()
        if self._use.senders != self._saved.senders or (self._use.senders and self._use != self._saved):
            # This is only for show, and the conductor already reports a full disk.
            with contextlib.suppress(sqlite3.OperationalError):
                self._conductor.store.set_setting(_SETTING, self._use.model_dump_json())
                self._saved = self._use.model_copy(deep=True)

    def _follow_plan(self) -> bool:
        """Whether there is one with links."""
        run = self._conductor.queue[0] if self._conductor.queue else None
        if not (run and run.attempt and run.attempt.plan and run.attempt.plan.links):
            return False
        if (run.id, run.attempt.id) != (self._use.run, self._use.attempt):
            self._use, self._planned = _Use(run=run.id, attempt=run.attempt.id), set()
        if not self._planned:
            self._planned = {way for a, b in run.attempt.plan.links for way in ((a, b), (b, a))}
        return True
