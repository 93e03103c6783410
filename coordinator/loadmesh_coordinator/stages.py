"""How a run moves on. Pure: each function takes a run as it stands and returns what it becomes.

    fit:   fit ─→ reference ─→ assess ─→ settle ─→ commit        (straight to commit with no transferred sites)
    join:         reference ─→ assess ─→ settle ─→ commit        (reference once for each fit)

A stage is tried in attempts. Nothing is published before the commit, which the caller makes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from loadmesh.consensus.topology import Topology
from loadmesh.errors import InputError
from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh.model.run_summary import Join
from loadmesh.wire.v1.control_pb2 import Progress
from loadmesh_coordinator.faults import Faults, diagnose, progress_of
from loadmesh_coordinator.planning import make_plan, reachable_sites
from loadmesh_coordinator.records import Attempt, Event, EventCode, Member, Run, Stage
from loadmesh_coordinator.roster import Contact
from loadmesh_coordinator.store import Draft

MAX_RETRIES = 4
MAX_ATTEMPTS = 999
FEW_SITES = {
    1: "With one site the model describes that site alone, and whoever reads it sees that site's totals.",
    2: "With two sites each can work out the other's totals, by taking its own from the model's.",
}


class Step(NamedTuple):
    """A run that is `done` commits its draft, unless there is none."""

    run: Run
    draft: Draft


def quorum(sites: int, setting: int | None) -> int:
    return min(sites, setting or max(3, sites // 2 + 1))


def next_founders(members: Mapping[str, Member], model: Model | None) -> list[str]:
    """Whoever has enrolled by the first fit founds it."""
    founders = [name for name, member in members.items() if member.founder]
    return founders if model and founders else list(members)


@dataclass(frozen=True)
class Stages:
    members: Mapping[str, Member]
    contacts: Mapping[str, Contact]
    topology: Topology
    now: datetime
    awake_since: datetime
    patience: timedelta

    def begin(self, run: Run, current: Draft) -> Step:
        run = run.changed(state="running", started_at=self.now)
        if run.kind == "join":
            assert current.model
            newcomers = [site for site in run.newcomers if site not in current.model.sites]
            return self._transfer(run.changed(newcomers=newcomers), current)
        founders = next_founders(self.members, current.model)
        run = run.changed(newcomers=sorted(set(self.members) - set(founders)))
        if caution := FEW_SITES.get(len(founders)):
            run = self._noting(run, caution)
        return self._enter("fit", founders, Step(run, Draft()))

    def advance(self, step: Step) -> Step | None:
        """None while there is nothing to do but wait."""
        run, attempt = step.run, step.run.attempt
        assert attempt
        progress = {site: progress_of(self.contacts.get(site), attempt) for site in attempt.sites}
        overdue = self.now - max(attempt.opened_at, self.awake_since) > self.patience
        faults = diagnose(attempt, self.contacts, overdue=overdue, interrupted=attempt.opened_at < self.awake_since)
        if run.stage == "assess":
            waiting = any(p.phase != Progress.DONE and site not in faults.dropped for site, p in progress.items())
            return None if waiting else self._assessed(step, progress, faults)
        if faults:
            # What one site finds wrong with its data the others may be about to find, so all are heard first.
            still = {said.phase for site, said in progress.items() if site not in faults.dropped}
            refused = any(progress[site].phase == Progress.FAILED for site in faults.dropped)
            if attempt.plan is None and refused and Progress.PREPARING in still:
                return None
            return self._retry(self._counted(step, progress), faults)
        phases = {said.phase for said in progress.values()}
        if attempt.plan is None and phases == {Progress.READY}:
            return self._plan(step, attempt, progress)
        if attempt.plan and phases == {Progress.DONE}:
            return self._finish_stage(self._counted(step, progress), attempt, progress)
        return None

    def _enter(self, stage: Stage, sites: list[str], step: Step) -> Step:
        gone = [site for site in sites if site not in self.members and site not in step.run.missing]
        run = self._without(step.run, dict.fromkeys(gone, "removed")).changed(
            stage=stage, expected=sorted(site for site in sites if site in self.members), retries=0
        )
        return self._open(Step(run, step.draft))

    def _open(self, step: Step) -> Step:
        run = step.run
        sites = [site for site in run.expected if site not in run.missing]
        if run.stage != "assess":
            try:
                kept = reachable_sites(sites, run.expected, run.request.topology or self.topology, run.cut)
            except InputError as error:
                return self._fail(step, str(error), error.code)
            run = self._without(run, dict.fromkeys(sorted(set(sites) - set(kept)), "unreachable"))
            # The quorum is of those who made the model, and a removal is not a loss.
            counted = [s for s in run.expected if s not in run.newcomers and run.missing.get(s) != "removed"]
            sites, needed = kept, max(1, quorum(len(counted), run.request.quorum))
            if {run.missing.get(site) for site in counted} == {"no_readings"}:
                bounds = {"from": run.request.start, "up to": run.request.end}
                period = "".join(f" {word} {day}" for word, day in bounds.items() if day)
                text = f"No site has readings{period}. Choose another period."
                return self._fail(Step(run, step.draft), text, "no_readings")
            if (left := len(set(sites) & set(counted))) < needed:
                why = "".join(f" {site} {codes.reason(code)}." for site, code in run.missing.items())
                text = f"Only {left} of {len(counted)} sites can take part, and the quorum is {needed}.{why}"
                return self._fail(Step(run, step.draft), text, "no_quorum")
            if run.stage == "settle" and not set(sites) & set(run.newcomers):
                return self._fail(Step(run, step.draft), "No new site is left to join.", "not_joined")
        if run.retries > MAX_RETRIES or run.attempts >= MAX_ATTEMPTS:
            return self._fail(Step(run, step.draft), f"Gave up after {run.attempts} attempts.", "gave_up")
        attempt = Attempt(id=run.id * (MAX_ATTEMPTS + 1) + run.attempts + 1, sites=sites, opened_at=self.now)
        run = self._noting(
            run,
            f"Opened attempt {run.attempts + 1} ({run.stage}) with {len(sites)} of the sites",
            code="note" if run.attempts else "opened",
        )
        return Step(run.changed(attempt=attempt, attempts=run.attempts + 1), step.draft)

    def _plan(self, step: Step, attempt: Attempt, progress: Mapping[str, Progress]) -> Step:
        try:
            plan = make_plan(
                step.run, progress, self.members, self.contacts, step.run.request.topology or self.topology
            )
        except InputError as error:
            return self._fail(step, str(error), error.code)
        run = (
            self._noting(step.run, "Resumed from the last centres")
            if plan.resume
            else self._noting(step.run, "All sites are ready", code="ready")
        )
        return Step(run.changed(attempt=attempt.model_copy(update={"plan": plan})), step.draft)

    def _retry(self, step: Step, faults: Faults) -> Step:
        if faults.fatal:
            return self._fail(step, codes.RUN_FAULTS[faults.fatal], faults.fatal)
        run = self._without(step.run, faults.dropped)
        # A restart or a loss explains a dead link as well.
        cut = [] if faults.notes or faults.dropped else sorted(faults.cut)
        run = self._noting(run, *faults.notes, *(f"The link between {a} and {b} failed" for a, b in cut))
        run = run.changed(cut=[*run.cut, *cut], retries=run.retries + (not cut and not faults.dropped))
        return self._open(Step(run, step.draft))

    def _finish_stage(self, step: Step, attempt: Attempt, progress: Mapping[str, Progress]) -> Step:
        run, draft = step
        assert attempt.plan
        result = progress[attempt.plan.leader].result
        if run.stage == "reference":
            return self._transfer(run, Draft(draft.model, result))
        try:
            models = {text: Model.model_validate_json(text) for text in {said.result for said in progress.values()}}
        except ValidationError:
            models = {}
        if len({model.digest() for model in models.values()}) != 1:
            return self._retry(step, Faults(notes=["The sites' results differ"]))
        transferred = draft.model.transferred + run.newcomers if draft.model else []
        sites = {"sites": attempt.sites, "transferred": sorted(set(transferred) & set(attempt.sites))}
        model = models[result].model_copy(update=sites)
        run = run.changed(links=attempt.plan.links, steps_per_sum=len(attempt.plan.schedule))
        if run.stage == "fit":
            return self._transfer(run, Draft(model))
        assert draft.model
        moved = np.linalg.norm(model.centres - draft.model.centres, axis=1).round(5).tolist()
        joins = [
            join.model_copy(update={"joined": True, "centres_moved": moved}) if join.site in model.sites else join
            for join in run.joins
        ]
        return self._end(run.changed(joins=joins), Draft(model, draft.reference), "done")

    def _transfer(self, run: Run, draft: Draft) -> Step:
        assert draft.model
        if not any(site in self.members for site in run.newcomers):
            return self._end(run, draft if run.kind == "fit" else Draft(), "done")
        if draft.reference is None:
            founders = [site for site in draft.model.sites if site not in draft.model.transferred]
            return self._enter("reference", founders, Step(run, draft))
        return self._enter("assess", run.newcomers, Step(run, draft))

    def _assessed(self, step: Step, progress: Mapping[str, Progress], faults: Faults) -> Step:
        def figure(said: Progress, name: str) -> float | None:
            return round(value, 5) if said.HasField(name) and 0 <= (value := getattr(said, name)) < 1e6 else None

        joins = [
            Join(site=site, joined=False, mmd_before=figure(p, "mmd_before"), mmd_after=figure(p, "mmd_after"))
            for site, p in progress.items()
        ]
        run = self._without(step.run.changed(joins=joins), faults.dropped)
        if not (accepted := [site for site in progress if site not in run.missing]):
            why = " ".join(f"{site} {codes.reason(run.missing[site])}." for site in progress)
            return self._fail(Step(run, step.draft), why, "not_joined")
        assert step.draft.model
        return self._enter("settle", step.draft.model.sites + accepted, Step(run, step.draft))

    def _fail(self, step: Step, text: str, code: str) -> Step:
        """If the founders' fit is complete it stands, even though the transferred sites could not be joined."""
        run = self._noting(step.run, text)
        if run.kind == "fit" and step.draft.model:
            return self._end(run, step.draft, "done")
        return self._end(run.changed(error=text, error_code=code), step.draft, "failed")

    def _end(self, run: Run, draft: Draft, state: str) -> Step:
        joined = {join.site for join in run.joins if join.joined}
        fitted = run.stage != "fit" or state == "done"
        left_out = {site: "not_joined" for site in run.newcomers if fitted and site not in joined} | run.missing
        assessed = {join.site: join for join in run.joins}
        joins = [
            assessed.get(site, Join(site=site, joined=False)).model_copy(update={"stopped_by": left_out.get(site)})
            for site in run.newcomers
            if fitted
        ]
        return Step(run.changed(state=state, finished_at=self.now, attempt=None, missing=left_out, joins=joins), draft)

    def _counted(self, step: Step, progress: Mapping[str, Progress]) -> Step:
        run = step.run
        sums = max(said.sums for said in progress.values())
        sent = sum(said.bytes_sent for said in progress.values())
        return Step(run.changed(global_sums=run.global_sums + sums, bytes_sent=run.bytes_sent + sent), step.draft)

    def _without(self, run: Run, dropped: Mapping[str, str]) -> Run:
        notes = (f"{site} {codes.reason(code)}" for site, code in dropped.items())
        return self._noting(run, *notes).changed(missing=run.missing | dict(dropped))

    def _noting(self, run: Run, *texts: str, code: EventCode = "note") -> Run:
        return run.changed(events=[*run.events, *(Event(time=self.now, text=text, code=code) for text in texts)])
