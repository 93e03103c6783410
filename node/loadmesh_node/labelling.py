"""The site's own copy of a model, its labels and its result files. None of it leaves the site."""

import contextlib
import logging
import shutil
from dataclasses import replace

import numpy as np

from loadmesh.analysis.labels import Labels, label_load
from loadmesh.analysis.local_segments import LocalSegments, local_segments
from loadmesh.analysis.steady import Memory
from loadmesh.errors import InputError
from loadmesh.features.tca import Adapter
from loadmesh.features.vectors import vectors
from loadmesh.federation.checks import Outline, check_against
from loadmesh.federation.newcomer.transfer import Newcomer
from loadmesh.files import replacing
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Model
from loadmesh.report.site_files import SITE_FILES, write_site_files
from loadmesh_node.budget import Budget
from loadmesh_node.data import Readings, SiteData
from loadmesh_node.label_sink import LabelSink
from loadmesh_node.settings import NodeSettings
from loadmesh_node.state import Held, NodeState
from loadmesh_node.task import Publication

log = logging.getLogger(__name__)

_USUAL_UNMATCHED = 0.25


class Labelling:
    def __init__(self, settings: NodeSettings, state: NodeState, data: SiteData, budget: Budget) -> None:
        self.site = ""
        self.held = state.held()
        self.memory = Memory(state.folder / "steady")
        self._settings, self._state, self._data, self._budget = settings, state, data, budget
        self._draft: Held | None = None
        self._table = LabelSink(settings)
        self._labelled: str | None = ""  # the fingerprint of the data behind the results
        self._fitted: tuple[object, Adapter | None] | None = None
        self._local: tuple[object, object, LocalSegments] | None = None

    def keep_current(self, fingerprint: str | None) -> None:
        """Write the results again if the data has changed, or if one of them is gone."""
        for held, is_draft in ((self.held, False), (self._draft, True)):
            folder = self._settings.results / ("draft" * is_draft)
            if held and (self._labelled != fingerprint or not all((folder / name).exists() for name in SITE_FILES)):
                self.check_new_data(held.outline, self._data.get(held.model.settings))
                self._write(held, is_draft)
        self._labelled = fingerprint
        self._table.retry()

    def adopt(self, publication: Publication) -> None:
        last = self.held.model if self.held else None
        if last and self._state.baseline(last, []) is None:
            # The outgoing model is still at hand, and so may be the readings of its period.
            with contextlib.suppress(InputError):
                self._state.save_baseline(self._label(last, self._data.get(last.settings)))
                log.warning("Rebuilt %s", self._state.folder / "labels" / f"{last.fit_version}.npz")
        held = self._own_copy(publication)
        labels = self._write(held, is_draft=False)
        if not last or _numbering(last) != _numbering(held.model):
            self._state.save_baseline(labels)
        past = self._state.folder / "history" / f"labels-{held.model.version}.parquet"
        # After a rollback a version labels later readings.
        if past.exists() and labels.period:
            past = past.with_stem(f"{past.stem}-{labels.period.last}")
        with (
            (self._settings.results / "labels.parquet").open("rb") as source,
            replacing(past, private=True) as copy,
        ):
            shutil.copyfileobj(source, copy)
        self._state.save_held(held)
        self.held, self._labelled = held, self._data.get(held.model.settings).fingerprint

    def preview(self, draft: Publication | None) -> None:
        self._draft = None
        if draft:
            self._write(held := self._own_copy(draft), is_draft=True)
            self._draft = held
        else:
            shutil.rmtree(self._settings.results / "draft", ignore_errors=True)

    def check_new_data(self, outline: dict[str, np.ndarray], readings: Readings) -> None:
        """An export on another clock or in another unit must not replace good labels, nor go into an update."""
        if outline:
            before = Outline(outline["energy"].sum(), outline["mean"], outline["covariance"], outline["energy"])
            where = "in the data behind the last model"
            check_against(Outline.of(readings.profiles.whole), before, self._settings.confirm, where)

    def newcomer(self, model: Model, readings: Readings) -> Newcomer:
        """Raises if the data is more likely wrong than different."""
        newcomer = Newcomer(readings.profiles.whole, model)
        newcomer.check(self._settings.confirm)
        return newcomer

    def adapter(self, model: Model, readings: Readings, *, afresh: bool = False) -> Adapter | None:
        """A site keeps its adapter for the generation, or its labels would not be steady."""
        key, held = model.basis.model_dump_json(), self.held.model if self.held else None
        if held and held.radius and held.lineage == model.lineage and not afresh:
            return held.adapter if self._settings.adapter == "auto" else None
        if model.reach and (afresh or not self._fitted or self._fitted[0] != key):
            newcomer = self.newcomer(model, readings)
            self._fitted = key, newcomer.fit_adapter() if self._settings.adapter == "auto" else None
        return self._fitted[1] if self._fitted and self._fitted[0] == key else None

    def local_segments(self, settings: FitSettings, readings: Readings) -> LocalSegments:
        solver, profiles = self._settings.solver or settings.solver, readings.profiles.whole
        key = solver, settings.features, settings.seed
        if not self._local or self._local[0] is not profiles or self._local[1] != key:
            own = local_segments(vectors(profiles, settings.features), settings, solver, self._settings.local_k)
            self._local = profiles, key, own
            log.info("Clustered locally with %s", solver)
        return self._local[2]

    def _own_copy(self, publication: Publication) -> Held:
        model, summary, founder = publication
        readings, last = self._data.get(model.settings), self.held
        # A new fit has checked the data of those who took part against each other.
        if last and (last.model.lineage == model.lineage or self.site not in model.sites):
            self.check_new_data(last.outline, readings)
        if not founder:
            kept = last.model.radius if last and last.model.lineage == model.lineage else None
            own = {"adapter": self.adapter(model, readings), "radius": model.reach.radius if model.reach else kept}
            model = model.model_copy(update=own)
        now = Outline.of(readings.profiles.whole)
        outline = {"mean": now.mean, "covariance": now.covariance, "energy": now.energy}
        return Held(model=model, summary=summary, outline=outline)

    def _label(self, model: Model, readings: Readings) -> Labels:
        own = dict(self._data.calendar) | ({"adapter": None} if self._settings.adapter == "off" else {})
        return label_load(model.model_copy(update=own), readings.load, readings.profiles, self.memory)

    def _write(self, held: Held, is_draft: bool) -> Labels:
        model, folder = held.model, self._settings.results / ("draft" * is_draft)
        readings = self._data.get(model.settings)
        labels = self._label(model, readings)
        in_force = self.held.model if self.held and is_draft else None
        previous = (
            self._state.baseline(in_force, labels.meter_ids) if in_force else self._state.previous_segments(labels)
        )
        local = self.local_segments(model.settings, readings).labels
        labels = replace(labels, previous=previous, local=local, standing=self._budget.standing)
        write_site_files(
            folder, self.site, labels, readings.load, held.summary, self._settings.attributes, self._settings.reading
        )
        if not is_draft:
            self.memory.keep(model, labels.meter_ids, readings.profiles.whole, labels.segments)
            self._table.write(self.site, labels)
        log.info("Labelled %s customers with model %s, in %s", f"{len(labels.segments):,}", model.version, folder)
        if labels.unmatched is not None and (unmatched := labels.unmatched.mean()) > _USUAL_UNMATCHED:
            note = (
                f"{unmatched:.0%} of the customers fit no segment, and are marked unmatched. They form no one "
                "new type. To give them segments of their own, make this site a founder."
            )
            log.warning("%s", note, extra={"note": note})
        return labels


def _numbering(model: Model) -> tuple[int, str, int]:
    """Labels are kept to count later moves from whenever this changes. A join does so only with a new segment."""
    return model.fit_version, model.lineage, model.k
