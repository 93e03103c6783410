"""Where each site stands towards the model in force and the draft."""

from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.models.versions import Published, Versions
from loadmesh_coordinator.roster import Roster
from loadmesh_coordinator.runs.budgets import Budgets
from loadmesh_coordinator.store import Store


class Standings:
    def __init__(self, store: Store, roster: Roster, versions: Versions, budgets: Budgets) -> None:
        self._store, self._roster, self._versions, self._budgets = store, roster, versions, budgets

    def current(self) -> Model | None:
        """The model in force, without the sites that have left."""
        if not (published := self._versions.in_force):
            return None
        model, known = published.model, {site for site in self._roster.members if self._knows(published, site)}
        lists = {name: [site for site in getattr(model, name) if site in known] for name in ("sites", "transferred")}
        return model.model_copy(update=lists | {"transfers": {s: t for s, t in model.transfers.items() if s in known}})

    def in_model(self, site: str) -> bool:
        published = self._versions.in_force
        return bool(published and site in published.model.sites and self._knows(published, site))

    def owed(self, site: str) -> Published | None:
        """The model in force, if the site should label with it and does not yet."""
        published, status = self._versions.in_force, self._roster.contacts[site].status
        if not published or (status.model_version, status.model_digest) == (published.model.version, published.digest):
            return None
        return published if self._is_for(published, site) else None

    def draft(self, site: str) -> Published | None:
        draft = self._versions.draft
        return draft if draft and self._is_for(draft, site) else None

    def is_behind(self, site: str) -> bool:
        draft = self.draft(site)
        return bool(self.owed(site)) or self._roster.contacts[site].status.draft_version != (
            draft.model.version if draft else 0
        )

    def message(self, site: str, published: Published) -> pb.Publication:
        message = pb.Publication(founder=self._roster.members[site].founder and site not in published.model.transferred)
        message.MergeFrom(published.message)
        return message

    def left_out(self, site: str) -> str | None:
        """Why the site was not in the last run that it should have been in, as a failure code that still holds."""
        if self.in_model(site):
            return None
        model = self._versions.in_force.model if self._versions.in_force else None
        ended = (run for run in self._store.runs(20) if run.finished and site in run.expected + run.newcomers)
        # A period that no site has is the request's fault.
        code = next((run.missing.get(site) for run in ended if run.error_code != "no_readings"), None)
        if model and not code:
            code = model.missing.get(site) or self._cannot_join(model, site)
        return None if code == "lost" and self._roster.contacts[site].online else code

    def _knows(self, published: Published, site: str) -> bool:
        """A name that was removed and given again belongs to a site that the model has never seen."""
        return site in self._roster.members and self._roster.members[site].enrolled_at <= published.made_at

    def _is_for(self, published: Published, site: str) -> bool:
        """A site that was away gets it too. So does one that cannot join, or whose join was undone."""
        model, member = published.model, self._roster.members[site]
        if model.missing.get(site) in codes.SUSPECT_DATA and not self._cannot_join(model, site):
            return False
        if member.join_cancelled and self._roster.contacts[site].status.model_version:
            return True
        absent = site in model.missing and (member.founder or site in model.transfers)
        return ((site in model.sites or absent) and self._knows(published, site)) or bool(
            self._cannot_join(model, site)
        )

    def _cannot_join(self, model: Model, site: str) -> str | None:
        return None if self._roster.members[site].founder else self._budgets.refusal_to_join(model, site)
