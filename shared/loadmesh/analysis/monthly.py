"""One site alone, from month to month: `cluster` with a state folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from loadmesh.analysis.clustering import cluster, margin_counts
from loadmesh.analysis.kept import Kept
from loadmesh.analysis.labels import Labels, label_load, require_steady
from loadmesh.analysis.points.customer_points import exact_segments
from loadmesh.analysis.points.site_points import SitePoints
from loadmesh.analysis.steady import Memory
from loadmesh.arrays import sum_by
from loadmesh.features.vectors import vectors
from loadmesh.files import write_text
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Changes, Model
from loadmesh.model.unseen_seasons import with_swings
from loadmesh.solvers.rules import NearestCentre


class Monthly:
    def __init__(self, folder: Path) -> None:
        self._folder, self._memory, path = folder, Memory(folder / "steady"), folder / "model.json"
        self.last = Model.parse(path.read_bytes(), path, "Restore it from a backup.") if path.exists() else None

    def cluster(self, points: SitePoints, settings: FitSettings, options: Mapping[str, Any], refit: bool) -> Labels:
        """An update, unless there is no model yet or the way to make one has changed."""
        require_steady(points.kind, settings.features)
        if (last := self.last) is None:
            return cluster(points, settings, options)
        options = options or (last.solver_options if settings.solver == last.settings.solver else {})
        wanted = settings.k or last.k, settings.solver, settings.features, options
        if refit or wanted != (last.k, last.settings.solver, last.settings.features, last.solver_options):
            labels = cluster(points, settings.model_copy(update={"k": settings.k or last.k}), options, last)
        else:
            labels = self._updated(points, last.model_copy(update=points.remembered | {"settings": settings}))
        assert labels.period
        # Labelling the same period again must not compare it with itself.
        earlier = sorted(path for path in self._folder.glob("labels/*.npz") if path.stem < str(labels.period.last))
        if not (earlier and (kept := Kept.read(earlier[-1]))):
            return labels
        previous, k = kept.of("segments", labels.meter_ids), labels.model.k
        rows = max(previous.max() + 1, last.k)
        moves = np.bincount((k * previous + labels.segments)[previous >= 0], minlength=rows * k).reshape(-1, k)
        model = labels.model.model_copy(
            update={
                "changes": Changes(
                    since=0, moves=moves.tolist(), moved=1 - moves.trace() / moves.sum() if moves.sum() else 0
                )
            }
        )
        return replace(labels, model=model, previous=previous)

    def keep(self, points: SitePoints, labels: Labels) -> None:
        assert points.dates and labels.period
        self._memory.keep(labels.model, labels.meter_ids, points.dates, labels.segments)
        Kept(labels.meter_ids, {"segments": labels.segments}).write(
            self._folder / "labels" / f"{labels.period.last}.npz"
        )
        # Every update sets out from the fit, which makes it repeatable.
        if not self.last or self.last.lineage != labels.model.lineage:
            write_text(self._folder / "model.json", labels.model.model_dump_json(), private=True)

    def _updated(self, points: SitePoints, model: Model) -> Labels:
        assert points.load and points.profiles
        steady, prior, _ = self._memory.recall(model, points.meter_ids, points.profiles)
        own = vectors(with_swings(steady, model), model.settings.features)
        if isinstance(model.rule, NearestCentre):
            # The customers' last labels say where the segments are now, however far they have come since the fit.
            features, known = model.basis.project(own)[prior >= 0], prior[prior >= 0]
            sizes = np.bincount(known, minlength=model.k)[:, None]
            centres = np.where(sizes > 0, sum_by(known, features, model.k) / sizes.clip(min=1), model.centres)
            model = model.model_copy(update={"centres": centres, "rule": NearestCentre(centres=centres)})
        labels = label_load(model, points.load, points.profiles, self._memory)
        held, numbers = np.unique(labels.segments, return_inverse=True)
        found = dict(
            zip(held.tolist(), exact_segments(model.settings.features, steady, own, numbers, len(held)), strict=True)
        )
        segments = [
            found[number].model_copy(update={"name": old.name})
            if number in found
            else old.model_copy(update={"customers": 0})
            for number, old in enumerate(model.segments)
        ]
        evidence = model.evidence.model_copy(update={"margins": margin_counts(labels), "repeats": [], "neighbours": {}})
        model = model.model_copy(update={"segments": segments, "evidence": evidence, "period": labels.period})
        return replace(labels, model=model, local=labels.segments, notes=points.notes)
