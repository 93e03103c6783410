"""Every method on the same points, measured in the same feature space."""

import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from loadmesh.analysis.clustering import check_k
from loadmesh.analysis.compare.methods import Method, Methods, View
from loadmesh.analysis.fitting import fit
from loadmesh.analysis.points.site_points import SitePoints
from loadmesh.arrays import Ints
from loadmesh.errors import LoadmeshError
from loadmesh.features.vectors import vectors
from loadmesh.model.fit_settings import FitSettings
from loadmesh.solvers.metrics import agreement, quality, separation
from loadmesh.stored import Record

_WARM_UP_ROWS = 100
_FAILURES = (LoadmeshError, ArithmeticError, MemoryError, ValueError)


class Row(Record):
    """A measure is None where it has no meaning, and all are if the method failed."""

    method: str
    variant: str
    k: int | None = None
    smallest: int | None = None
    largest_share: float | None = None
    noise_share: float | None = None
    squared_error: float | None = None
    silhouette: float | None = None
    davies_bouldin: float | None = None
    calinski_harabasz: float | None = None
    dunn: float | None = None
    separation: float | None = None
    repeatability: float | None = None
    ari: float | None = None
    fowlkes_mallows: float | None = None
    jaccard: float | None = None
    seconds: float | None = None
    error: str | None = None


class Comparison:
    """`known` has a class number for each point, or −1. Unless `own_k`, all methods get the same K."""

    def __init__(self, points: SitePoints, settings: FitSettings, known: Ints | None, *, own_k: bool) -> None:
        check_k(points, settings.k or 2)
        choice = fit(points.features, points.kind, settings.solver, settings.k, settings.seed)
        self.note = "Each method that can chose its own K." if own_k else choice.k_note
        settings = settings.model_copy(update={"k": None if own_k else settings.k or choice.k})
        self._methods = Methods(settings, settings.k or choice.k, points.kind, list(points.sites))
        self._known, self._seed = known, settings.seed
        sizes = list(points.sites.values()) or [len(points.vectors)]
        site, profiles = np.repeat(np.arange(len(sizes)), sizes), points.profiles
        self._whole = View(points.features, site, profiles.whole if profiles else None)
        place = np.arange(len(site)) - np.searchsorted(site, site)
        self._few = self._whole.rows(place < _WARM_UP_ROWS)
        self._halves = []
        if profiles and (both := profiles.first_half.usable & profiles.second_half.usable).any():
            for half in (profiles.first_half[both], profiles.second_half[both]):
                self._halves.append(View(points.basis.project(vectors(half, settings.features)), site[both], half))

    def __iter__(self) -> Iterator[Row]:
        for method in self._methods:
            try:
                yield self._measure(method)
            except _FAILURES as error:
                yield Row(method=method.name, variant=method.variant, error=str(error) or type(error).__name__)

    def _measure(self, method: Method) -> Row:
        # These runs come first, so that the timed one finds its kernels compiled and loaded.
        repeatability = self._repeatability(method)
        if repeatability is None:
            with suppress(*_FAILURES):
                method.run(self._few)
        started = time.perf_counter()
        labels, mixture = method.run(self._whole)
        seconds = time.perf_counter() - started
        features = self._whole.features
        measures = quality(features, labels, np.random.default_rng(self._seed))._asdict()
        if self._known is not None:
            measures |= agreement(self._known[self._known >= 0], labels[self._known >= 0])._asdict()
        return Row(
            method=method.name,
            variant=method.variant,
            k=measures.pop("clusters"),
            separation=separation(mixture.memberships(features)) if mixture else None,
            repeatability=repeatability,
            seconds=seconds,
            **measures,
        )

    def _repeatability(self, method: Method) -> float | None:
        """The ARI between a fit to the first half of the period and one to the second."""
        with suppress(*_FAILURES):
            fits = [method.run(half).labels for half in self._halves]
            # One cluster for everyone would repeat perfectly.
            if fits and min(labels.max() for labels in fits) > 0:
                return agreement(*fits).ari
        return None
