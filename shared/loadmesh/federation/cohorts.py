"""Cohorts: the only form in which load reaches the code that builds a message."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.features.basis import Basis, Moments
from loadmesh.features.tca import Adapter
from loadmesh.features.vectors import INDEX_HIGH, INDEX_LOW, INDICES, VECTOR_BOUND
from loadmesh.federation.snapshot import Snapshot

# All of a week's load in one weekend hour, over its mean.
CURVE_BOUND = 24 * 7 / 2 + 1
LOG_ENERGY_BOUND = 32.0


class Points(NamedTuple):
    """Cohorts in feature space. `scatter` is the members' sum of squares about their mean."""

    means: Floats
    weights: Floats
    scatter: Floats
    bound: float

    @property
    def squares(self) -> Floats:
        return self.weights * np.einsum("ij,ij->i", self.means, self.means) + self.scatter

    @property
    def squares_bound(self) -> float:
        return 2 * self.means.shape[1] * self.bound * self.bound


@dataclass(frozen=True)
class Cohorts:
    """One row for each cohort. All but `vectors`, which are means, are sums over its members."""

    counts: Floats
    vectors: Floats
    index_squares: Floats
    shape_scatter: Floats
    curves: Floats
    curve_squares: Floats
    log_energy: Floats

    @classmethod
    def of(cls, snapshot: Snapshot, customer_vectors: Floats, own: Basis) -> "Cohorts":
        """Scatter is measured on the site's `own` components. Sums of squares on the shared ones, which vary
        from run to run, would add up to the members' cross-products."""
        profiles = snapshot.profiles.whole
        on_own = customer_vectors[:, :-INDICES] @ own.components.T
        scatter = snapshot.sums(on_own**2) - snapshot.sizes[:, None] * snapshot.means(on_own) ** 2
        return cls(
            counts=snapshot.sizes.astype(np.float64),
            vectors=snapshot.means(customer_vectors),
            index_squares=snapshot.sums(customer_vectors[:, -INDICES:] ** 2),
            shape_scatter=scatter.sum(axis=1).clip(min=0),
            curves=snapshot.sums(profiles.week),
            curve_squares=snapshot.sums(profiles.week**2),
            log_energy=snapshot.sums(log_daily_kwh(profiles.level)),
        )

    @property
    def customers(self) -> int:
        return int(self.counts.sum())

    def moments(self) -> Moments:
        weighted = self.vectors * self.counts[:, None]
        return Moments(self.customers, weighted.sum(0), self.vectors.T @ weighted, self.index_squares.sum(0))

    def project(self, basis: Basis, adapter: Adapter | None = None) -> Points:
        means = basis.project(self.vectors)
        index_scatter = self.index_squares - self.counts[:, None] * self.vectors[:, -INDICES:] ** 2
        scatter = self.shape_scatter * basis.shape_scale**2 + index_scatter.clip(min=0) @ basis.column_scales**2
        return Points(adapter(means) if adapter else means, self.counts, scatter, feature_bound(basis))


def log_daily_kwh(level: Floats) -> Floats:
    return np.clip(np.log(24 * level.astype(np.float64)), -LOG_ENERGY_BOUND, LOG_ENERGY_BOUND)


def feature_bound(basis: Basis) -> float:
    """No feature on this basis is larger, whatever the load."""
    return max(2 * VECTOR_BOUND * basis.shape_scale, float((basis.column_scales * (INDEX_HIGH - INDEX_LOW)).max()))


def sum_by(labels: np.ndarray, values: Floats, groups: int) -> Floats:
    """The rows of `values`, added up for each label."""
    columns = values.reshape(len(values), -1)
    cells = (labels.astype(np.int64)[:, None] * columns.shape[1] + np.arange(columns.shape[1])).ravel()
    sums = np.bincount(cells, columns.ravel(), groups * columns.shape[1]).astype(np.float64, copy=False)
    return sums.reshape(groups, *values.shape[1:])
