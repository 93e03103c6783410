"""The coordinator's side of the control protocol: statuses and ticks in, directives out. The caller owns the network.

It alone opens attempts and commits versions, one run at a time. Every change is stored before any node hears of
it, so a restart or a full disk can repeat a decision but never contradict one.
"""

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

from pydantic import TypeAdapter

from loadmesh.consensus.topology import Topology
from loadmesh.federation.stages import Kind, fraction
from loadmesh.model.record import Model
from loadmesh.wire import PROTOCOL
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.models.standing import Standings
from loadmesh_coordinator.models.versions import Published, Versions
from loadmesh_coordinator.records import Member, Run, RunRequest
from loadmesh_coordinator.roster import Conflict, Contact, Roster
from loadmesh_coordinator.runs.budgets import Budgets
from loadmesh_coordinator.runs.offers import Offers
from loadmesh_coordinator.runs.planning import attempt_message
from loadmesh_coordinator.runs.quotes import Quote, quote
from loadmesh_coordinator.runs.schedule import Schedule, Timetable
from loadmesh_coordinator.runs.stages import Stages, Step
from loadmesh_coordinator.store import Store

log = logging.getLogger(__name__)

MAX_QUEUED = 32
_TOPOLOGY: TypeAdapter[Topology] = TypeAdapter(Topology)


class Conductor:
    def __init__(self, store: Store, patience: timedelta = timedelta(hours=2)) -> None:
        self.store = store
        self.roster = Roster(store)
        self.versions = Versions(store)
        self.budgets = Budgets(store, self.roster.contacts)
        self.sites = Standings(store, self.roster, self.versions, self.budgets)
        self.topology = _TOPOLOGY.validate_json(store.setting("topology") or '"auto"')
        self.schedule = Schedule.model_validate_json(saved) if (saved := store.setting("schedule")) else None
        self.queue = store.unfinished_runs()
        self.on_change: Callable[[], None] = lambda: None
        self._patience = patience
        self._awake_since = store.now()
        self._so_far = store.model_so_far(self.queue[0].id) if self.queue else None
        self._offers = Offers(store, self.roster, self.budgets)
        self._storing = True

    @property
    def model(self) -> Model | None:
        return self.versions.in_force.model if self.versions.in_force else None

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
        if status.ledger:
            # The node goes on saying it until it sees it in the copy.
            with contextlib.suppress(sqlite3.OperationalError):
                self.budgets.hear(site)
                news, contact.sent = True, None
        if news:
            self.advance()

    def tick(self) -> None:
        for contact in self.roster.contacts.values():
            contact.silent += 1
        self.advance()

    def quote(self, request: RunRequest) -> Quote:
        waiting = [run for run in self.queue if run.kind != "join"]
        # A draft's options reach no run that goes into force unseen.
        last = next((run for run in reversed(waiting) if request.draft or not run.request.draft), None)
        last = last or self._asked_for((request.draft and self.versions.draft) or self.versions.in_force)
        if last and last.id < int(self.store.setting("links set before run") or 0):
            last = last.changed(request=last.request.model_copy(update={"topology": None}))
        return quote(
            request.inheriting(last.request) if last else request, self.sites.current(), self.roster, self.budgets
        )

    def request_run(self, request: RunRequest, actor: str) -> Run:
        if len(self.queue) >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} runs are already waiting.")
        if (quoted := self.quote(request)).obstacle:
            raise Conflict(quoted.obstacle)
        with self.store.transaction():
            run = self._new_run(quoted.kind, quoted.request, [], actor)
        self.queue.append(run)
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

    @contextlib.contextmanager
    def deciding(self, actor: str, action: str, detail: str) -> Iterator[Versions]:
        """For one audited change to the versions."""
        if self.queue:
            raise Conflict(f"Run {self.queue[0].id} sets out from the model in force. Wait for it, or cancel it.")
        before = {site for each in (self.versions.in_force, self.versions.draft) if each for site in each.model.sites}
        with self.store.transaction():
            yield self.versions
            self.store.audit(actor, action, detail)
            # A join that is turned down or undone must not be made, and paid for, again at once.
            after = self.versions.sites_in_store()
            waiting = self._save_members(before - after if after else (), join_cancelled=True)
        self.roster.members |= waiting
        self.versions.load()
        self.advance()

    def set_topology(self, topology: Topology, actor: str) -> None:
        text = _TOPOLOGY.dump_json(topology).decode()
        with self.store.transaction():
            self.store.set_setting("topology", text)
            self.store.set_setting("links set before run", str(self.store.next_run_id()))
            self.store.audit(actor, "set the allowed links", text[:1000])
        self.topology = topology
        self.advance()

    def set_schedule(self, timetable: Timetable | None, actor: str) -> None:
        schedule = Schedule.of(timetable, self.store.now()) if timetable else None
        with self.store.transaction():
            self.store.set_setting("schedule", schedule.model_dump_json() if schedule else "")
            self.store.audit(actor, "set the schedule", timetable.model_dump_json() if timetable else "none")
        self.schedule = schedule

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

    def _asked_for(self, published: Published | None) -> Run | None:
        """The run behind a version, joins and new names aside."""
        return self.store.run(self.store.model_version(published.model.fit_version).run) if published else None

    @property
    def _has_heard_all(self) -> bool:
        """After a start the nodes get time to come back, since a run's terms depend on their limits and ledgers."""
        return all(contact.heard_at or contact.lost for contact in self.roster.contacts.values())

    def _next_step(self) -> Step | None:
        if not self.queue:
            self._queue_what_is_due()
        if not self.queue or (self.queue[0].state == "queued" and not self._has_heard_all):
            return None
        run, times = self.queue[0], (self.store.now(), self._awake_since, self._patience)
        stages = Stages(self.roster, self.budgets, self.sites.current(), self.topology, *times)
        return stages.begin(run) if run.state == "queued" else stages.advance(Step(run, self._so_far))

    def _queue_what_is_due(self) -> None:
        model = self.sites.current()
        if self.schedule and self.schedule.next_run <= self.store.now() and self.roster.members:
            quoted = self.quote(RunRequest(draft=self.schedule.draft))
            schedule = Schedule.of(self.schedule, self.store.now())
            with self.store.transaction():
                self.store.set_setting("schedule", schedule.model_dump_json())
                run = self._new_run(quoted.kind, quoted.request, [], "schedule")
            self.queue, self.schedule = [run], schedule
        elif model and not self.versions.draft and (offer := self._offers.due(model, self.topology)):
            last, site = self._asked_for(self.versions.in_force), offer[0]
            assert last
            links = last.request.topology
            unlisted = isinstance(links, list) and all(site not in link for link in links)
            request = last.request.model_copy(update={"topology": None if unlisted else links, "draft": False})
            with self.store.transaction():
                run = self._new_run("join", request, [site], "coordinator")
            self.queue = [run]
            self._offers.made(*offer)

    def _new_run(self, kind: Kind, request: RunRequest, newcomers: list[str], actor: str) -> Run:
        run = Run(
            id=self.store.next_run_id(), kind=kind, request=request, newcomers=newcomers, created_at=self.store.now()
        )
        detail = ", ".join(newcomers) or request.model_dump_json(exclude_defaults=True)[:1000]
        self.store.save_run(run)
        self.store.audit(actor, f"queued {'an' if kind == 'update' else 'a'} {kind}", f"run {run.id}: {detail}")
        return run

    def _apply(self, step: Step) -> None:
        (run, model), before, changed = step, self.queue[0], {}
        with self.store.transaction():
            if run.attempt and (plan := run.attempt.plan) and run.terms:
                keys = {site: bytes.fromhex(member.mask_key) for site, member in plan.members.items()}
                self.budgets.charge(run.id, run.terms._replace(fraction=fraction(str(run.stage), plan.resume)), keys)
            if run.state == "done" and model:
                run = run.changed(version=self.versions.commit(model, run))
                if run.kind != "join":
                    fitted = (set(model.sites) | set(run.missing)) - set(run.newcomers) if run.kind == "fit" else set()
                    changed = self._save_members(self.roster.members.keys() - fitted, join_cancelled=False)
                    changed |= self._save_members(fitted, founder=True, join_cancelled=False)
            self.store.save_run(run, model)
            if run.finished:
                made = "draft" if run.version and not self.store.model_version(run.version).approved else "model"
                outcome = f"{made} {run.version}" if run.version else run.error or "nothing to do"
                self.store.audit("coordinator", f"run {run.state}", f"run {run.id}: {outcome}")
        for event in run.events[len(before.events) :]:
            log.info("Run %s: %s", run.id, event.text, extra={"run": run.id})
        self.roster.members |= changed
        self.queue[:1], self._so_far = [] if run.finished else [run], model
        if run.finished:
            log.info("Run %s is %s: %s", run.id, run.state, outcome, extra={"run": run.id})
            self.versions.load()
            if self.model:
                self._offers.ended(run, self.model)

    def _save_members(self, sites: Iterable[str], **fields: bool) -> dict[str, Member]:
        """For the roster to take once the transaction has been committed."""
        members = self.roster.members
        changed = {site: members[site].model_copy(update=fields) for site in sites if site in members}
        for member in changed.values():
            self.store.save_member(member)
        return changed

    def _direct(self, site: str, contact: Contact, send: Callable[[pb.Directive], None]) -> None:
        run = self.queue[0] if self.queue else None
        attempt = run.attempt if run and run.attempt and site in run.attempt.sites else None
        owed, draft = self.sites.owed(site), self.sites.draft(site)
        gist = (
            attempt and (attempt.id, attempt.plan is None),
            owed and owed.model.version,
            draft and draft.model.version,
        )
        if gist == contact.sent:
            return
        ledger = self.store.ledger(site).model_dump_json(exclude_defaults=True)
        directive = pb.Directive(protocol=PROTOCOL, ledger=ledger, draft_version=draft.model.version if draft else 0)
        if owed:
            directive.publication.CopyFrom(self.sites.message(site, owed))
        if draft and draft.model.version != contact.status.draft_version:
            directive.draft.CopyFrom(self.sites.message(site, draft))
        if run and attempt:
            directive.attempt.CopyFrom(attempt_message(run, site, self._so_far or self.sites.current()))
        contact.sent = gist
        send(directive)


def _gist(status: pb.Status) -> object:
    progress = status.progress
    return (
        status.data_epoch,
        status.problem,
        status.model_version,
        status.draft_version,
        progress.attempt,
        progress.phase,
    )
