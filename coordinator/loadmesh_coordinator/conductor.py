"""The coordinator's side of the control protocol: statuses and ticks in, directives out. The caller owns the network.

It alone opens attempts and commits versions, one run at a time. Every change is stored before any node hears of
it, so a restart or a full disk can repeat a decision but never contradict one.
"""

import logging
import sqlite3
from collections.abc import Callable, Iterable
from datetime import timedelta

from pydantic import TypeAdapter

from loadmesh.consensus.topology import Topology
from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh.wire import PROTOCOL
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.history import stamped, summarise
from loadmesh_coordinator.planning import attempt_message
from loadmesh_coordinator.records import Member, Run, RunRequest
from loadmesh_coordinator.roster import Conflict, Contact, Roster
from loadmesh_coordinator.stages import Stages, Step
from loadmesh_coordinator.store import Draft, Store

log = logging.getLogger(__name__)

MAX_QUEUED = 32
_TOPOLOGY: TypeAdapter[Topology] = TypeAdapter(Topology)


class Conductor:
    def __init__(self, store: Store, patience: timedelta = timedelta(hours=2)) -> None:
        self.store = store
        self.roster = Roster(store)
        self.topology = _TOPOLOGY.validate_json(store.setting("topology") or '"auto"')
        self.queue = store.unfinished_runs()
        self.on_change: Callable[[], None] = lambda: None
        self._patience = patience
        self._awake_since = store.now()
        self._draft = store.draft(self.queue[0].id) if self.queue else Draft()
        self._set_current(store.model())
        self._offered: dict[str, object] = {}
        self._storing = True

    @property
    def model(self) -> Model | None:
        return self._current.model

    def connect(self, site: str, send: Callable[[pb.Directive | None], None]) -> None:
        contact = self.roster.contacts[site]
        if contact.send:
            contact.send(None)
        contact.send, contact.sent = send, None

    def disconnect(self, site: str, send: Callable[[pb.Directive | None], None]) -> None:
        if (contact := self.roster.contacts.get(site)) and contact.send == send:
            contact.send = None

    def hear(self, site: str, status: pb.Status) -> None:
        contact = self.roster.contacts[site]
        news = contact.sent is None or contact.lost or _gist(status) != _gist(contact.status)
        contact.status, contact.silent, contact.heard_at = status, 0, self.store.now()
        if news:
            self.advance()

    def tick(self) -> None:
        for contact in self.roster.contacts.values():
            contact.silent += 1
        self.advance()

    def request_run(self, request: RunRequest, actor: str) -> Run:
        if not self.roster.members:
            raise Conflict("No site has enrolled yet. Invite sites and start their nodes first.")
        if len(self.queue) >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} runs are already waiting.")
        run = self._enqueue("fit", request, [], actor)
        self.advance()
        return self.store.run(run.id) or run

    def cancel(self, run: Run, actor: str) -> Run:
        if run.finished:
            raise Conflict(f"Run {run.id} has already ended ({run.state}).")
        run = run.changed(state="cancelled", finished_at=self.store.now(), attempt=None)
        with self.store.transaction():
            self.store.save_run(run)
            waiting = self._save_members(run.newcomers if run.kind == "join" else (), join_cancelled=True)
            self.store.audit(actor, "cancelled run", str(run.id))
        self.roster.members |= waiting
        self.queue = [other for other in self.queue if other.id != run.id]
        self.advance()
        return run

    def set_topology(self, topology: Topology, actor: str) -> None:
        text = _TOPOLOGY.dump_json(topology).decode()
        with self.store.transaction():
            self.store.set_setting("topology", text)
            self.store.audit(actor, "set the allowed links", text[:1000])
        self.topology = topology
        self.advance()

    def advance(self) -> None:
        try:
            while step := self._next_step():
                self._apply(step)
            self._storing = True
        except sqlite3.OperationalError as error:
            if self._storing:
                log.error("Cannot store the state, so runs are held until it can: %s", error)
            self._storing = False
        for site, contact in self.roster.contacts.items():
            if contact.send and contact.heard_at:
                self._direct(site, contact, contact.send)
        self.on_change()

    def in_model(self, site: str) -> bool:
        """A name that was removed and given again belongs to a site that the model has never seen."""
        member = self.roster.members.get(site)
        return bool(member and self.model and site in self.model.sites and member.enrolled_at <= self._committed_at)

    def owes_model(self, site: str) -> bool:
        """Whether the site should label with the current model, and does not yet."""
        model, status = self.model, self.roster.contacts[site].status
        if not model or (status.model_version, status.model_digest) == (model.version, self._digest):
            return False
        if site in model.sites:
            return self.in_model(site)
        absent = site in model.missing and model.missing[site] not in (*codes.SUSPECT_DATA, "removed")
        return absent and self.roster.members[site].founder

    def left_out(self, site: str) -> str | None:
        """Why the site was not in the last run that it should have been in, as a failure code that still holds."""
        if self.in_model(site):
            return None
        ended = (run for run in self.store.runs(20) if run.finished and site in run.expected + run.newcomers)
        # A period that no site has is the request's fault.
        code = next((run.missing.get(site) for run in ended if run.error_code != "no_readings"), None)
        code = code or (self.model.missing.get(site) if self.model else None)
        return None if code == "lost" and self.roster.contacts[site].online else code

    def _next_step(self) -> Step | None:
        if not self.queue:
            self._queue_join()
        if not self.queue:
            return None
        roster, run = self.roster, self.queue[0]
        stages = Stages(
            roster.members, roster.contacts, self.topology, self.store.now(), self._awake_since, self._patience
        )
        if run.state != "queued":
            return stages.advance(Step(run, self._draft))
        model, reference = self._current
        if model:
            sites = [site for site in model.sites if self.in_model(site)]
            model = model.model_copy(
                update={"sites": sites, "transferred": [s for s in model.transferred if s in sites]}
            )
        return stages.begin(run, Draft(model, reference))

    def _queue_join(self) -> None:
        """Offer a join to a site outside the model, once for each state of things that could change the outcome."""
        if not (model := self.model):
            return
        online = frozenset(site for site, contact in self.roster.contacts.items() if contact.online)
        for site, member in self.roster.members.items():
            status = self.roster.contacts[site].status
            able = site in online and status.data_epoch and not status.problem
            if member.founder or member.join_cancelled or self.in_model(site) or not able:
                continue
            refused = status.data_epoch, model.fit_version
            circumstances = refused, online & set(model.sites), str(self.topology)
            if self._offered.get(site) not in (refused, circumstances):
                fit = self.store.run(self.store.model_versions(1, model.fit_version + 1)[0].run)
                assert fit
                links = fit.request.topology
                unlisted = isinstance(links, list) and all(site not in link for link in links)
                self._enqueue(
                    "join",
                    fit.request.model_copy(update={"topology": None if unlisted else links}),
                    [site],
                    "coordinator",
                )
                self._offered[site] = circumstances
                return

    def _enqueue(self, kind: str, request: RunRequest, newcomers: list[str], actor: str) -> Run:
        fields = {"kind": kind, "request": request, "newcomers": newcomers, "created_at": self.store.now()}
        run = Run.model_validate({"id": self.store.next_run_id(), **fields})
        detail = ", ".join(newcomers) or request.model_dump_json(exclude_defaults=True)[:1000]
        with self.store.transaction():
            self.store.save_run(run)
            self.store.audit(actor, f"queued a {kind}", f"run {run.id}: {detail}")
        self.queue.append(run)
        return run

    def _apply(self, step: Step) -> None:
        run, draft = step
        current, changed = self._current, {}
        with self.store.transaction():
            if run.state == "done" and draft.model:
                current = Draft(model := stamped(draft.model, run, self.model), draft.reference)
                run = run.changed(version=model.version)
                self.store.add_model(model, draft.reference, run.id)
                if run.kind == "fit":
                    fitted = (set(model.sites) | set(run.missing)) - set(run.newcomers)
                    changed = self._save_members(fitted, founder=True, join_cancelled=False)
                    changed |= self._save_members(run.newcomers, join_cancelled=False)
            elif run.finished and run.kind == "join" and draft.reference and current.model:
                self.store.add_reference(current.model.version, draft.reference)
                current = Draft(current.model, draft.reference)
            self.store.save_run(run, draft)
            if run.finished:
                outcome = f"model {run.version}" if run.version else run.error or "nothing to do"
                self.store.audit("coordinator", f"run {run.state}", f"run {run.id}: {outcome}")
        for event in run.events[len(self.queue[0].events) :]:
            log.info("Run %s: %s", run.id, event.text, extra={"run": run.id})
        self.roster.members |= changed
        self.queue[:1], self._draft = [] if run.finished else [run], draft
        if run.finished:
            log.info("Run %s is %s: %s", run.id, run.state, outcome, extra={"run": run.id})
            self._set_current(current)
            self._remember_refusals(run)

    def _save_members(self, sites: Iterable[str], **fields: bool) -> dict[str, Member]:
        """For the roster to take once the transaction has been committed."""
        members = self.roster.members
        changed = {site: members[site].model_copy(update=fields) for site in sites if site in members}
        for member in changed.values():
            self.store.save_member(member)
        return changed

    def _remember_refusals(self, run: Run) -> None:
        for site in run.newcomers:
            if self.model and run.missing.get(site) in codes.SUSPECT_DATA and site in self.roster.contacts:
                self._offered[site] = self.roster.contacts[site].status.data_epoch, self.model.fit_version

    def _set_current(self, current: Draft) -> None:
        self._current = current
        if current.model:
            self._digest = current.model.digest()
            self._committed_at = self.store.model_versions(1)[0].created_at
            summary = summarise(self.store, current.model).model_dump_json()
            self._publication = pb.Publication(model=current.model.model_dump_json(), summary=summary)

    def _direct(self, site: str, contact: Contact, send: Callable[[pb.Directive], None]) -> None:
        run = self.queue[0] if self.queue else None
        attempt = run.attempt if run and run.attempt and site in run.attempt.sites else None
        owed = self.model if self.owes_model(site) else None
        gist = attempt and (attempt.id, attempt.plan is None), owed and owed.version
        if gist == contact.sent:
            return
        directive = pb.Directive(protocol=PROTOCOL)
        if owed:
            directive.publication.CopyFrom(self._publication)
            directive.publication.reference = (site in owed.transferred and self._current.reference) or ""
        if run and attempt:
            directive.attempt.CopyFrom(attempt_message(run, attempt, site, self.model, self._draft))
        contact.sent = gist
        send(directive)


def _gist(status: pb.Status) -> object:
    progress = status.progress
    return status.data_epoch, status.problem, status.model_version, progress.attempt, progress.phase
