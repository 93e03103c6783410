"""What a site brings to a run, worked out before it talks to anyone."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.basis import Basis, Moments
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.extraction import own_basis
from loadmesh.features.profiles import Profiles
from loadmesh.features.tca import Adapter
from loadmesh.features.vectors import INDICES, vectors
from loadmesh.federation.census import Census
from loadmesh.federation.checks import Outline
from loadmesh.federation.cohorts import Cohorts, log_daily_kwh
from loadmesh.federation.snapshot import Snapshot
from loadmesh.limits import MAX_K
from loadmesh.solvers.peaks.counting import find_peaks
from loadmesh.solvers.points import count_distinct
from loadmesh.solvers.registry import solve

MAX_GROUPS = 64
_OUTLINE_SAMPLE = 20_000


T = TypeVar("T")


class Compute(Protocol):
    """Does work that grows with the site. A node takes it off its event loop, or it would seem dead meanwhile."""

    async def __call__(self, work: Callable[[], T], /) -> T: ...


async def inline(work: Callable[[], T], /) -> T:
    return work()


@dataclass(frozen=True)
class LocalClusters:
    groups: Ints  # one number for each cohort
    vote: int | None


@dataclass(frozen=True)
class Contribution:
    cohorts: Cohorts
    census: Callable[[Basis, Adapter | None], Census]
    source_bytes: int


class OwnFeatures(NamedTuple):
    """The customers' vectors and the site's own basis, for a caller that needs them twice."""

    vectors: Floats
    basis: Basis

    @classmethod
    def of(cls, snapshot: Snapshot, settings: FeatureSettings) -> "OwnFeatures":
        customer_vectors = vectors(snapshot.profiles.whole, settings)
        return cls(customer_vectors, own_basis(customer_vectors, settings))


def contribute(snapshot: Snapshot, settings: FeatureSettings, own: OwnFeatures | None = None) -> Contribution:
    own = own or OwnFeatures.of(snapshot, settings)

    def census(basis: Basis, adapter: Adapter | None) -> Census:
        return Census(snapshot.profiles, lambda profiles: to_features(profiles, settings, basis, adapter))

    usual = None if settings == FeatureSettings() else vectors(snapshot.profiles.whole, FeatureSettings())
    return Contribution(Cohorts.of(snapshot, own.vectors, own.basis, usual), census, snapshot.source_bytes)


def outline(profiles: Profiles) -> Outline:
    """For comparing a site's data with its own earlier data. It stays at the site."""
    some = profiles[:: len(profiles) // _OUTLINE_SAMPLE + 1]
    return Outline(Moments.of(vectors(some, FeatureSettings()), INDICES), float(log_daily_kwh(some.level).sum()))


def to_features(profiles: Profiles, settings: FeatureSettings, basis: Basis, adapter: Adapter | None) -> Floats:
    features = basis.project(vectors(profiles, settings))
    return adapter(features) if adapter else features


def cluster_locally(
    snapshot: Snapshot,
    settings: FeatureSettings,
    solver: str,
    k: int | None,
    rng: np.random.Generator,
    own: OwnFeatures | None = None,
) -> LocalClusters:
    """Cluster the customers with the site's solver. Cohorts follow their majority, and are then split finer."""
    own = own or OwnFeatures.of(snapshot, settings)
    points = own.basis.project(own.vectors)
    labels, vote = _labels_and_vote(points, solver, k, rng)
    cohort = np.repeat(np.arange(len(snapshot.sizes)), snapshot.sizes)
    pairs, votes = np.unique(cohort * (labels.max() + 1) + labels, return_counts=True)
    majority = np.zeros(len(snapshot.sizes), np.int64)
    # Later assignments win, so the most frequent label goes last.
    cohorts, choices = np.divmod(pairs[np.argsort(votes, kind="stable")], labels.max() + 1)
    majority[cohorts] = choices
    return LocalClusters(_bisect(snapshot.means(points), majority), vote if vote and vote <= MAX_K else None)


def _labels_and_vote(points: Floats, solver: str, k: int | None, rng: np.random.Generator) -> tuple[Ints, int | None]:
    needed = max(k or 0, 3)
    if count_distinct(points, needed) < needed:
        return np.zeros(len(points), np.int64), find_peaks(points, rng).count
    solution = solve(solver, points, k, rng)
    if solver == "kmeans" and k is None:  # it has just counted the peaks, to choose its own K
        return solution.labels, solution.k if solution.k_source == "density_peaks" else None
    return solution.labels, find_peaks(points, rng).count


def _bisect(points: Floats, labels: Ints) -> Ints:
    """Split the group with the most scatter across its main axis, until there are `MAX_GROUPS`."""

    def entry(rows: Ints) -> tuple[float, int, Ints, Floats]:
        centred = points[rows] - points[rows].mean(axis=0)
        return -float(np.vdot(centred, centred)), int(rows[0]), rows, centred

    heap = [entry(np.flatnonzero(labels == label)) for label in np.unique(labels)]
    heapq.heapify(heap)
    while len(heap) < MAX_GROUPS and heap[0][0] < -1e-12:
        _, _, rows, centred = heapq.heappop(heap)
        side = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
        heapq.heappush(heap, entry(rows[side]))
        heapq.heappush(heap, entry(rows[~side]))
    groups = np.empty(len(points), np.int64)
    for number, (_, _, rows, _) in enumerate(heap):
        groups[rows] = number
    return groups
