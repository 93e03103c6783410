"""Offering a join to each site outside the model, once for each state of things that could change the outcome."""

from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh_coordinator.records import Run
from loadmesh_coordinator.roster import Roster
from loadmesh_coordinator.runs.budgets import Budgets
from loadmesh_coordinator.store import Store

# Joins that cost a site something and failed. After so many it waits for the operator's next run.
_MOST_WASTED = 2


class Offers:
    def __init__(self, store: Store, roster: Roster, budgets: Budgets) -> None:
        self._store, self._roster, self._budgets = store, roster, budgets
        self._offered: dict[str, object] = {}

    def due(self, model: Model, topology: object) -> tuple[str, object] | None:
        """A site, and the circumstances to give to `made`."""
        contacts = self._roster.contacts
        online = frozenset(site for site, contact in contacts.items() if contact.online)
        for site, member in self._roster.members.items():
            status = contacts[site].status
            outside = not (member.founder or member.join_cancelled or site in model.sites or site in model.transfers)
            if outside and site in online and status.data_epoch and not status.problem:
                refused = status.data_epoch, model.fit_version
                # A private join needs no other site.
                circumstances = (
                    refused,
                    model.version,
                    None if model.privacy else (online & set(model.sites), str(topology)),
                )
                is_new = self._offered.get(site) not in (refused, circumstances)
                if is_new and not self._budgets.refusal_to_join(model, site):
                    if self._wasted(site) < _MOST_WASTED:
                        return site, circumstances
                    self.made(site, circumstances)
        return None

    def made(self, site: str, circumstances: object) -> None:
        self._offered[site] = circumstances

    def ended(self, run: Run, model: Model) -> None:
        """A site that was refused, or said no, is left in peace until its data changes."""
        for site in run.newcomers:
            if (
                run.missing.get(site) in (*codes.SUSPECT_DATA, "declined", "no_answer")
                and site in self._roster.contacts
            ):
                self._offered[site] = self._roster.contacts[site].status.data_epoch, model.fit_version

    def _wasted(self, site: str) -> int:
        ledger, wasted = self._store.ledger(site), 0
        for run in self._store.runs(100):
            if run.kind != "join":
                break
            wasted += site in run.newcomers and not run.version and ledger.of_run(run.id, 0) > 0
        return wasted
