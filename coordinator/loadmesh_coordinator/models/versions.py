"""Which version is in force, and which awaits approval. A version never changes: a new name makes a new one."""

from datetime import datetime
from typing import NamedTuple

from loadmesh.model.record import Model
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.models.history import summarise
from loadmesh_coordinator.records import ModelVersion, Run
from loadmesh_coordinator.roster import Conflict
from loadmesh_coordinator.store import LAST, Store

_IN_FORCE, _DRAFT = "in force", "draft"


class Published(NamedTuple):
    model: Model
    digest: str
    made_at: datetime  # when the run behind it ended
    message: pb.Publication


class Versions:
    """Changes go to the store. Call `load` once their transaction has been committed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.load()

    def load(self) -> None:
        self.in_force, self.draft = self._published(_IN_FORCE), self._published(_DRAFT)

    def sites_in_store(self) -> set[str]:
        """Of the model in force and the draft, as they stand within a transaction."""
        versions = filter(None, map(self._store.setting, (_IN_FORCE, _DRAFT)))
        return {site for version in versions for site in self._store.model_version(int(version)).sites}

    def commit(self, model: Model, run: Run) -> int:
        """The run's model as the next version, naming whoever is not in it. It takes the place of any draft."""
        last, version = self.in_force.model if self.in_force else None, self._next_version()
        joined = last if run.kind == "join" else None
        absent = (dict.fromkeys(joined.sites, "removed") | joined.missing if joined else {}) | run.missing
        newest = (
            max((entry.generation for entry in self._store.model_versions(LAST)), default=0) if run.kind == "fit" else 0
        )
        fields = {
            "version": version,
            "fit_version": joined.fit_version if joined else version,
            "generation": newest + 1 if run.kind == "fit" else model.generation,
            "missing": {site: code for site, code in sorted(absent.items()) if site not in model.sites},
        }
        # Only the operator adds a segment. One that a city brings again after a refit keeps its name.
        names = {old.brought_by: old.name for old in last.segments[last.founded :]} if last else {}
        brought = model.segments[model.founded :]
        is_new = bool(last and any(segment.brought_by not in names for segment in brought))
        is_draft = model.k != joined.k if joined else run.request.draft or is_new
        if run.kind == "fit":
            again = (each.model_copy(update={"name": names.get(each.brought_by, each.name)}) for each in brought)
            model = model.model_copy(update={"segments": [*model.segments[: model.founded], *again]})
        self._store.set_setting(_DRAFT, "")
        self._add(model.model_copy(update=fields), run.id, last.version if last else None, is_draft)
        return version

    def approve(self, version: int) -> None:
        self.discard(version)
        self._store.mark_approved(version)
        self._store.set_setting(_IN_FORCE, str(version))

    def discard(self, version: int) -> None:
        if not self.draft or self.draft.model.version != version:
            waiting = f"The draft is model {self.draft.model.version}." if self.draft else "No draft is waiting."
            raise Conflict(f"Model {version} does not await approval. {waiting}")
        self._store.set_setting(_DRAFT, "")

    def roll_back(self, version: int) -> None:
        """A draft was made from the model that is given up, and goes with it."""
        if not self._store.model_version(version).approved:
            raise Conflict(f"Model {version} has never been in force. Approve it, if it is the draft.")
        if self.in_force and self.in_force.model.version == version:
            raise Conflict(f"Model {version} is in force already.")
        self._store.set_setting(_IN_FORCE, str(version))
        self._store.set_setting(_DRAFT, "")

    def rename(self, version: int, number: int, name: str) -> int:
        """In the model in force, and then in a draft that has the old name too; or in the draft alone."""
        target = next(
            (each.model for each in (self.in_force, self.draft) if each and each.model.version == version), None
        )
        if target is None:
            raise Conflict(f"Model {version} is neither in force nor the draft.")
        if number >= target.k:
            raise Conflict(f"Model {version} has the segments 0 to {target.k - 1}.")
        if target.segments[number].name == name:
            raise Conflict(f"Segment {number} is called {name} already.")
        draft = self.draft.model if self.draft else None
        renamed = self._renamed(target, number, name, is_draft=target is draft)
        names = [segment.name for segment in draft.segments] if draft and target is not draft else []
        if draft and (old := target.segments[number].name) in names:
            self._renamed(draft, names.index(old), name, is_draft=True)
        return renamed

    def _renamed(self, model: Model, number: int, name: str, is_draft: bool) -> int:
        if any(segment.name.casefold() == name.casefold() for i, segment in enumerate(model.segments) if i != number):
            raise Conflict(f"Another segment of model {model.version} is called {name}.")
        segments, version = list(model.segments), self._next_version()
        segments[number] = segments[number].model_copy(update={"name": name})
        run = self._store.model_version(model.version).run
        self._add(model.model_copy(update={"version": version, "segments": segments}), run, model.version, is_draft)
        return version

    def _next_version(self) -> int:
        return max((entry.version for entry in self._store.model_versions(1)), default=0) + 1

    def _add(self, model: Model, run: int, parent: int | None, is_draft: bool) -> None:
        entry = ModelVersion(
            **{
                name: getattr(model, name)
                for name in ("version", "k", "customers", "sites", "missing", "generation", "period")
            },
            run=run,
            created_at=self._store.now(),
            parent=parent,
            approved=not is_draft,
            epsilon=model.privacy.epsilon if model.privacy else None,
            refit_advised=bool(model.changes and model.changes.refit_advised),
        )
        self._store.add_model(entry, model)
        self._store.set_setting(_DRAFT if is_draft else _IN_FORCE, str(model.version))

    def _published(self, which: str) -> Published | None:
        if not (version := self._store.setting(which)) or not (model := self._store.model(int(version))):
            return None
        run = self._store.run(self._store.model_version(model.version).run)
        assert run and run.finished_at
        message = pb.Publication(model=model.model_dump_json(), summary=summarise(self._store, model).model_dump_json())
        return Published(model, model.digest(), run.finished_at, message)
