"""Cohorts: the only form in which load reaches the code that builds a message."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats
from loadmesh.features.basis import Basis, Moments
from loadmesh.features.tca import Adapter
from loadmesh.features.vectors import INDEX_HIGH, INDEX_LOW, INDICES, SHAPE_BOUND
from loadmesh.federation.checks import Outline
from loadmesh.federation.snapshot import Snapshot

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
    index_scatter: Floats
    shape_scatter: Floats
    curves: Floats
    curve_squares: Floats
    log_energy: Floats

    @classmethod
    def of(cls, snapshot: Snapshot, customer_vectors: Floats, own: Basis, usual: Floats | None = None) -> "Cohorts":
        """Scatter is measured on the site's `own` components, and on the `usual` vectors, of the default windows.

        On axes that vary from run to run, sums of squares would add up to the members' cross-products.
        """

        def scatter(values: Floats) -> Floats:
            return (snapshot.sums(values**2) - snapshot.sizes[:, None] * snapshot.means(values) ** 2).clip(min=0)

        profiles = snapshot.profiles.whole
        return cls(
            counts=snapshot.sizes.astype(np.float64),
            vectors=snapshot.means(customer_vectors),
            index_squares=snapshot.sums(customer_vectors[:, -INDICES:] ** 2),
            index_scatter=scatter((customer_vectors if usual is None else usual)[:, -INDICES:]),
            shape_scatter=scatter(customer_vectors[:, :-INDICES] @ own.components.T).sum(axis=1),
            curves=snapshot.sums(profiles.week),
            curve_squares=snapshot.sums(profiles.week**2),
            log_energy=snapshot.sums(log_daily_kwh(profiles.level)),
        )

    @property
    def customers(self) -> int:
        return int(self.counts.sum())

    @property
    def weights(self) -> Floats:
        """A fresh split makes no cohort twice the smallest. One that large was joined from what remained of others,
        and its members are too unlike to pull a centre or a curve with their full weight.
        """
        smallest = self.counts.min(initial=np.inf)
        return np.where(self.counts < 2 * smallest, self.counts, smallest)

    def outline(self) -> Outline:
        weighted = self.vectors * self.counts[:, None]
        moments = Moments(self.customers, weighted.sum(0), self.vectors.T @ weighted, self.index_squares.sum(0))
        return Outline(moments, float(self.log_energy.sum()))

    def only(self, chosen: Bools) -> "Cohorts":
        return Cohorts(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def project(self, basis: Basis, adapter: Adapter | None = None) -> Points:
        means = basis.project(self.vectors)
        scatter = self.shape_scatter * basis.shape_scale**2 + self.index_scatter @ basis.column_scales**2
        means = adapter(means) if adapter and len(means) else means
        return Points(means, self.weights, scatter * (self.weights / self.counts), feature_bound(basis))


def log_daily_kwh(level: Floats) -> Floats:
    return np.clip(np.log(24 * level.astype(np.float64)), -LOG_ENERGY_BOUND, LOG_ENERGY_BOUND)


def feature_bound(basis: Basis) -> float:
    """No feature on this basis is larger, whatever the load."""
    return max(2 * SHAPE_BOUND * basis.shape_scale, float((basis.column_scales * (INDEX_HIGH - INDEX_LOW)).max()))


def sum_by(labels: np.ndarray, values: Floats, groups: int) -> Floats:
    """The rows of `values`, added up for each label."""
    columns = values if values.ndim == 2 else values[:, None]
    cells = (labels.astype(np.int64)[:, None] * columns.shape[1] + np.arange(columns.shape[1])).ravel()
    sums = np.bincount(cells, columns.ravel(), groups * columns.shape[1]).astype(np.float64, copy=False)
    return sums.reshape(groups, *values.shape[1:])
