"""How a run moves through the stages of its kind. Each function takes a run as it stands and returns what it becomes.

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
from loadmesh.features.seasons import is_year
from loadmesh.federation.period import period_of
from loadmesh.federation.stages import KINDS, STAGES
from loadmesh.model import codes
from loadmesh.model.expected_year import carried_over
from loadmesh.model.record import Model
from loadmesh.model.run_summary import Join
from loadmesh.privacy.accounting import Terms
from loadmesh.wire.v1.control_pb2 import Progress
from loadmesh_coordinator.records import Attempt, Event, EventCode, Member, Run
from loadmesh_coordinator.roster import Contact, Roster
from loadmesh_coordinator.runs.budgets import Budgets
from loadmesh_coordinator.runs.faults import Faults, diagnose, progress_of
from loadmesh_coordinator.runs.planning import make_plan, reachable_sites
from loadmesh_coordinator.runs.quotes import quote

MAX_RETRIES = 4
MAX_ATTEMPTS = 999
FEW_SITES = {
    1: "With one site the model describes that site alone, and whoever reads it sees that site's totals.",
    2: "With two sites each can work out the other's totals, by taking its own from the model's.",
}


class Step(NamedTuple):
    """`model` is what the run has made so far. A run that is `done` commits it, unless there is none."""

    run: Run
    model: Model | None


def quorum(sites: int, setting: int | None) -> int:
    return min(sites, setting or max(3, sites // 2 + 1))


@dataclass(frozen=True)
class Stages:
    roster: Roster
    budgets: Budgets
    current: Model | None  # the model in force, without the sites that have left
    topology: Topology
    now: datetime
    awake_since: datetime
    patience: timedelta

    def begin(self, run: Run) -> Step:
        run = run.changed(state="running", started_at=self.now, stage=None, attempt=None, joins=[])
        if run.kind == "join":
            assert self.current
            newcomers = [site for site in run.newcomers if site not in self.current.sites]
            return self._onward(Step(run.changed(newcomers=newcomers), self.current))
        quoted = quote(run.request, self.current, self.roster, self.budgets)
        newcomers = sorted(set(self.members) - set(quoted.sites)) if quoted.kind == "fit" else []
        run = run.changed(kind=quoted.kind, newcomers=newcomers)
        if quoted.obstacle:
            return self._fail(Step(run, None), quoted.obstacle, "over_limits")
        if caution := FEW_SITES.get(len(quoted.sites)):
            run = self._noting(run, caution)
        return self._enter(quoted.kind, quoted.sites, quoted.terms, Step(self._without(run, quoted.refusals), None))

    @property
    def members(self) -> Mapping[str, Member]:
        return self.roster.members

    @property
    def contacts(self) -> Mapping[str, Contact]:
        return self.roster.contacts

    def advance(self, step: Step) -> Step | None:
        """None while there is nothing to do but wait."""
        attempt = step.run.attempt
        assert attempt
        progress = {site: progress_of(self.contacts.get(site), attempt) for site in attempt.sites}
        overdue = self.now - max(attempt.opened_at, self.awake_since) > self.patience
        faults = diagnose(attempt, self.contacts, overdue=overdue, interrupted=attempt.opened_at < self.awake_since)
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
        asked = {f"Waiting for the consent of {site}" for site, said in progress.items() if said.asking}
        news = sorted(asked - {event.text for event in step.run.events}) if attempt.plan is None else []
        return Step(self._noting(step.run, *news), step.model) if news else None

    def _onward(self, step: Step) -> Step:
        """To the next stage of the run's kind that has anything to do, or to the end."""
        run, model = step
        assert model
        accepted = [join.site for join in run.joins if not join.joined and join.site not in run.missing]
        for name in (name for name in KINDS[run.kind] if STAGES[name].joins):
            if STAGES[name].sites == "newcomer":
                for site in sorted(set(run.newcomers) - {join.site for join in run.joins} - set(run.missing)):
                    code = self.budgets.refusal_to_join(model, site) if site in self.members else "removed"
                    if not code:
                        return self._enter(name, [site], self.budgets.terms_to_join(model, site), Step(run, model))
                    run = self._without(run, {site: code})
            elif accepted and STAGES[name].exact_only:
                return self._enter(name, model.sites + accepted, Terms.of("off"), Step(run, model))
        if run.kind != "join" or any(join.joined for join in run.joins):
            return self._end(run, model, "done")
        if why := " ".join(f"{site} {codes.reason(run.missing[site])}." for site in run.newcomers):
            return self._fail(Step(run, model), why, "not_joined")
        return self._end(run, None, "done")

    def _enter(self, stage: str, sites: list[str], terms: Terms, step: Step) -> Step:
        gone = [site for site in sites if site not in self.members and site not in step.run.missing]
        run = self._without(step.run, dict.fromkeys(gone, "removed")).changed(
            stage=stage, terms=terms, expected=sorted(site for site in sites if site in self.members), retries=0
        )
        return self._open(Step(run, step.model))

    def _open(self, step: Step) -> Step:
        run = step.run
        sites = [site for site in run.expected if site not in run.missing]
        if _is_alone(run):
            if not sites or run.retries > MAX_RETRIES:
                return self._onward(Step(self._without(run, dict.fromkeys(sites, "not_joined")), step.model))
        else:
            try:
                kept = reachable_sites(sites, run.expected, run.request.topology or self.topology, run.cut)
            except InputError as error:
                return self._fail(step, str(error), error.code)
            run = self._without(run, dict.fromkeys(sorted(set(sites) - set(kept)), "unreachable"))
            sites = kept
            if shortfall := _shortfall(run, sites):
                return self._fail(Step(run, step.model), *shortfall)
        if run.retries > MAX_RETRIES or run.attempts >= MAX_ATTEMPTS:
            return self._fail(Step(run, step.model), f"Gave up after {run.attempts} attempts.", "gave_up")
        attempt = Attempt(id=run.id * (MAX_ATTEMPTS + 1) + run.attempts + 1, sites=sites, opened_at=self.now)
        run = self._noting(
            run,
            f"Opened attempt {run.attempts + 1} ({run.stage}) with {len(sites)} of the sites",
            code="note" if run.attempts else "opened",
        )
        return Step(run.changed(attempt=attempt, attempts=run.attempts + 1), step.model)

    def _plan(self, step: Step, attempt: Attempt, progress: Mapping[str, Progress]) -> Step:
        topology = "complete" if _is_alone(step.run) else step.run.request.topology or self.topology
        try:
            plan = make_plan(step.run, progress, self.members, self.contacts, topology, self.current)
        except InputError as error:
            return self._fail(step, str(error), error.code)
        run = (
            self._noting(step.run, "Going on from the published basis and summary")
            if plan.resume
            else self._noting(step.run, "All sites are ready", code="ready")
        )
        return Step(run.changed(attempt=attempt.model_copy(update={"plan": plan})), step.model)

    def _retry(self, step: Step, faults: Faults) -> Step:
        if faults.fatal and _is_alone(step.run):
            faults.dropped = dict.fromkeys(step.run.expected, "not_joined")
        elif faults.fatal:
            return self._fail(step, codes.RUN_FAULTS[faults.fatal], faults.fatal)
        run = self._without(step.run, faults.dropped)
        # A restart or a loss explains a dead link as well.
        cut = [] if faults.notes or faults.dropped else sorted(faults.cut)
        run = self._noting(run, *faults.notes, *(f"The link between {a} and {b} failed" for a, b in cut))
        run = run.changed(cut=[*run.cut, *cut], retries=run.retries + (not cut and not faults.dropped))
        return self._open(Step(run, step.model))

    def _finish_stage(self, step: Step, attempt: Attempt, progress: Mapping[str, Progress]) -> Step:
        run, before, plan = step.run, step.model, attempt.plan
        assert plan and run.stage
        try:
            models = {text: Model.model_validate_json(text) for text in {said.result for said in progress.values()}}
        except ValidationError:
            models = {}
        if len({model.digest() for model in models.values()}) != 1:
            return self._retry(step, Faults(notes=["The sites' results differ"]))
        model, sites = models[progress[plan.leader].result], attempt.sites
        if not _is_alone(run):
            run = run.changed(links=plan.links, steps_per_sum=len(plan.schedule))
        if before is None:
            months = {month for member in plan.members.values() for month in member.months}
            model = model.model_copy(update={"period": period_of(months, run.request.start, run.request.end)})
            on_a_year = is_year(member.months for member in plan.members.values() if member.months)
            if on_a_year and run.stage == "fit":
                model = model.model_copy(update={"sites": sites, "class_profiles": carried_over(self.current, model)})
                if not model.class_profiles:
                    terms = Terms(model.privacy.epsilon if model.privacy else None, STAGES["profiles"].fraction)
                    return self._enter("profiles", sites, terms, Step(run, model))
            elif on_a_year and not model.class_profiles:
                run = self._noting(run, "A year of readings has gathered. A refit would add seasons and class profiles")
        elif run.stage == "profiles":
            sites = before.sites
        else:
            if _is_alone(run):
                figures = model.transfers[sites[0]].model_dump(include={"mmd_before", "mmd_after"})
                run = run.changed(joins=[*run.joins, Join(site=sites[0], joined=False, **figures)])
                # With no noise a newcomer is in only once all have settled the centres with it.
                sites = sorted(before.sites + sites) if model.privacy else before.sites
            moved = np.linalg.norm(model.centres[: before.k] - before.centres, axis=1).round(5).tolist()
            entered = {"joined": True, "centres_moved": moved}
            run = run.changed(
                joins=[j.model_copy(update=entered) if j.site in sites and not j.joined else j for j in run.joins]
            )
        transferred = sorted(set(sites) & set(model.transfers))
        return self._onward(Step(run, model.model_copy(update={"sites": sites, "transferred": transferred})))

    def _fail(self, step: Step, text: str, code: str) -> Step:
        """If the founders' fit is complete it stands, even though the transferred sites could not be joined."""
        run = self._noting(step.run, text)
        if run.kind == "fit" and step.model:
            return self._end(run, step.model, "done")
        return self._end(run.changed(error=text, error_code=code), step.model, "failed")

    def _end(self, run: Run, model: Model | None, state: str) -> Step:
        joined = {join.site for join in run.joins if join.joined}
        fitted = run.kind == "join" or state == "done"
        if model:
            kept = {site: each for site, each in model.transfers.items() if site in joined or site not in run.newcomers}
            model = model.model_copy(update={"transfers": kept})
        left_out = {site: "not_joined" for site in run.newcomers if fitted and site not in joined} | run.missing
        assessed = {join.site: join for join in run.joins}
        joins = [
            assessed.get(site, Join(site=site, joined=False)).model_copy(update={"stopped_by": left_out.get(site)})
            for site in run.newcomers
            if fitted
        ]
        return Step(run.changed(state=state, finished_at=self.now, attempt=None, missing=left_out, joins=joins), model)

    def _counted(self, step: Step, progress: Mapping[str, Progress]) -> Step:
        run = step.run
        sums = max(said.sums for said in progress.values())
        sent = sum(said.bytes_sent for said in progress.values())
        return Step(run.changed(global_sums=run.global_sums + sums, bytes_sent=run.bytes_sent + sent), step.model)

    def _without(self, run: Run, dropped: Mapping[str, str]) -> Run:
        notes = (f"{site} {codes.reason(code)}" for site, code in dropped.items())
        return self._noting(run, *notes).changed(missing=run.missing | dict(dropped))

    def _noting(self, run: Run, *texts: str, code: EventCode = "note") -> Run:
        return run.changed(events=[*run.events, *(Event(time=self.now, text=text, code=code) for text in texts)])


def _is_alone(run: Run) -> bool:
    return STAGES[str(run.stage)].sites == "newcomer"


def _shortfall(run: Run, sites: list[str]) -> tuple[str, str] | None:
    """Why these sites are too few to go on, and its code."""
    # The quorum is of those who made the model, and a removal is not a loss.
    counted = [site for site in run.expected if site not in run.newcomers and run.missing.get(site) != "removed"]
    needed, why = max(1, quorum(len(counted), run.request.quorum)), {run.missing.get(site) for site in counted}
    reasons = "".join(f" {site} {codes.reason(code)}." for site, code in run.missing.items())
    if why == {"no_readings"}:
        bounds = {"from": run.request.start, "up to": run.request.end}
        period = "".join(f" {word} {day}" for word, day in bounds.items() if day)
        return f"No site has readings{period}. Choose another period.", "no_readings"
    if "not_private" in why:
        return f"An exact run needs every site's consent.{reasons}", "over_limits"
    if (left := len(set(sites) & set(counted))) < needed:
        return f"Only {left} of {len(counted)} sites can take part, and the quorum is {needed}.{reasons}", "no_quorum"
    if STAGES[str(run.stage)].joins and not set(sites) & set(run.newcomers):
        return "No new site is left to join.", "not_joined"
    return None
