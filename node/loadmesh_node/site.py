"""The work that a node does on its own data. It runs on one thread, in order, away from the event loop."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from loadmesh.analysis.labels import Labels, label_load
from loadmesh.errors import InputError
from loadmesh.features.profiles import Profiles
from loadmesh.features.tca import Adapter
from loadmesh.federation.checks import check_against
from loadmesh.federation.contribution import OwnFeatures, cluster_locally, contribute, outline
from loadmesh.federation.reference import Reference
from loadmesh.federation.snapshot import Snapshot
from loadmesh.federation.transfer import Newcomer
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Model
from loadmesh.readings.sources.paths import fingerprint
from loadmesh.report.site_files import write_site_files
from loadmesh.wire.v1.control_pb2 import Attempt
from loadmesh_node.data import SiteData
from loadmesh_node.settings import NodeSettings
from loadmesh_node.snapshots import SnapshotStore
from loadmesh_node.state import Held, NodeState
from loadmesh_node.task import Assessment, Prepared, Publication, Task

log = logging.getLogger(__name__)
T = TypeVar("T")

_USUAL_UNMATCHED = 0.25


class Site:
    def __init__(self, settings: NodeSettings, state: NodeState) -> None:
        self.name = ""
        self.held = state.held()
        self._settings = settings
        self._state = state
        self._data = SiteData(settings)
        self._snapshots = SnapshotStore(state.folder / "cohorts", settings.min_cohort)
        self._worker = ThreadPoolExecutor(1, "loadmesh-site")
        self._labelled: str | None = ""  # the fingerprint of the data behind the results
        self._watched: str | None = ""  # and of the data when it was last found good
        self._adapter: tuple[Snapshot, str, Adapter | None] | None = None

    async def refresh(self) -> bool:
        """Read the data if it has changed, and label it with the last model. Says whether it had changed."""
        return await self._off_loop(self._refresh)

    async def prepare(self, task: Task) -> Prepared:
        return await self._off_loop(lambda: self._prepare(task))

    async def assess(self, model: Model, reference: Reference) -> Assessment:
        return await self._off_loop(lambda: self._assess(model, reference))

    async def contributed(self, model: Model) -> None:
        await self._off_loop(lambda: self._snapshots.note_fit(model, last_used=True))

    async def compute(self, work: Callable[[], T], /) -> T:
        """On a thread of its own, since the neighbours wait for it and the worker may be deep in a file."""
        return await asyncio.to_thread(work)

    async def adopt(self, publication: Publication) -> None:
        await self._off_loop(lambda: self._adopt(publication))

    def disclose(self, task: Task, kind: str, values: int, smallest_cohort: int | None) -> None:
        self._state.disclose(task.run, task.attempt, kind, values, smallest_cohort)

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    async def _off_loop(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._worker, work)

    def _refresh(self) -> bool:
        mark = fingerprint(self._settings.data)
        if changed := mark != self._watched:
            settings = self.held.model.settings if self.held else FitSettings()
            self._data.fresh((settings.start, settings.end))
        if self.held and self._labelled != mark:
            self._write_results(self.held)
        self._watched = mark
        return changed

    def _check_new_data(self, model: Model, now: Profiles) -> None:
        """An export on another clock or in another unit must not replace good labels."""
        if before := self._snapshots.used_for(model):
            where = "in the data behind the last model"
            check_against(outline(now), outline(before.profiles.whole), self._settings.confirm, where)

    def _prepare(self, task: Task) -> Prepared:
        features = task.settings.features
        if task.stage == Attempt.FIT:
            snapshot = self._fresh_snapshot(task.settings)
            solver, rng = (
                self._settings.solver or task.settings.solver,
                np.random.default_rng(task.settings.seed),
            )
            own = OwnFeatures.of(snapshot, features)
            local = cluster_locally(snapshot, features, solver, self._settings.local_k, rng, own)
            log.info("Clustered locally with %s", solver, extra={"run": task.run})
            return Prepared(contribute(snapshot, features, own), local, confirmed=self._settings.confirm)
        assert task.model
        contribution = contribute(self._snapshot_in(task.model), features)
        return Prepared(contribution, adapter=self._adapter_for(task.model, task.reference))

    def _assess(self, model: Model, reference: Reference) -> Assessment:
        newcomer = Newcomer(self._fresh_snapshot(model.settings), model, reference)
        try:
            newcomer.check(self._settings.confirm)
        except InputError as objection:
            return Assessment(newcomer.mmd(), None, objection)
        self._snapshots.note_fit(model, last_used=True)
        return Assessment(newcomer.mmd(), newcomer.mmd(self._adapter_for(model, reference)), None)

    def _adopt(self, publication: Publication) -> None:
        model, reference, summary = publication
        own = {
            "adapter": self._adapter_for(model, reference),
            "radius": reference.radius if reference else None,
        }
        held = Held(model=model.model_copy(update=own), summary=summary)
        if self.held and not self._state.has_baseline(self.held.model):
            self._rebuild_baseline(self.held.model)
        self._state.save_baseline(self._write_results(held))
        self._state.save_held(held)
        self._snapshots.note_fit(model, last_used=False)
        self.held = held

    def _rebuild_baseline(self, model: Model) -> None:
        """The outgoing model is still at hand, and so may be the readings of its period."""
        with contextlib.suppress(InputError):
            readings = self._data.get((model.settings.start, model.settings.end))
            self._state.save_baseline(label_load(model, readings.load, readings.profiles.whole))
            log.warning("Rebuilt %s, which was damaged", self._state.folder / "labels" / f"{model.fit_version}.npz")

    def _write_results(self, held: Held) -> Labels:
        model = held.model.model_copy(update={"weekend": self._settings.weekend})
        readings = self._data.get((model.settings.start, model.settings.end))
        self._check_new_data(model, readings.profiles.whole)
        labels = label_load(model, readings.load, readings.profiles.whole)
        labels = replace(labels, previous=self._state.previous_segments(labels))
        folder, attributes = self._settings.results, self._settings.attributes
        write_site_files(folder, self.name, labels, readings.load, held.summary, attributes, self._settings.reading)
        self._labelled = readings.fingerprint
        log.info("Labelled %s customers with model %s, in %s", f"{len(labels.segments):,}", model.version, folder)
        if model.radius and (unmatched := (labels.distance > model.radius).mean()) > _USUAL_UNMATCHED:
            note = (
                f"{unmatched:.0%} of the customers fit no segment, and are marked unmatched. If they are of a type "
                "that the founders lack, make this site a founder."
            )
            log.warning("%s", note, extra={"note": note})
        return labels

    def _fresh_snapshot(self, settings: FitSettings) -> Snapshot:
        load, profiles, *_ = self._data.fresh((settings.start, settings.end))
        return self._snapshots.snapshot_for(profiles, load.meter_ids, load.inspection.source_bytes)

    def _snapshot_in(self, model: Model) -> Snapshot:
        """A join uses what the member brought to that model: it reads no file and discloses nothing new."""
        return self._snapshots.used_for(model) or self._fresh_snapshot(model.settings)

    def _adapter_for(self, model: Model, reference: Reference | None) -> Adapter | None:
        if reference is None:
            return None
        snapshot, key = self._snapshot_in(model), reference.model_dump_json()
        if not self._adapter or self._adapter[0] is not snapshot or self._adapter[1] != key:
            self._adapter = snapshot, key, Newcomer(snapshot, model, reference).fit_adapter()
        return self._adapter[2]
