"""What the founders publish, once for each fit, so that a new city can be carried into their range."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from loadmesh.arrays import Floats
from loadmesh.consensus.totals import Quantity, Totals
from loadmesh.features.basis import Basis
from loadmesh.features.tca import Adapter, FourierMap, Scatter
from loadmesh.federation.census import DISTANCE_EDGES
from loadmesh.federation.cohorts import LOG_ENERGY_BOUND, Cohorts, sum_by
from loadmesh.federation.contribution import Compute, Contribution, inline
from loadmesh.federation.pooling import from_upper, upper
from loadmesh.model.record import Model
from loadmesh.solvers.kmeans.assignment import nearest
from loadmesh.stored import Array, Record

_MATCHED_SHARE = 0.95


class Reference(Record):
    """Totals over the founders' cohort means, mapped by `kernel`."""

    kernel: FourierMap
    centres: Array
    counts: Array
    sums: Array
    products: Array
    radius: float = Field(description="95% of the founders' customers are this close to a centre")
    spread: float = Field(description="The median distance of those customers")
    log_energy: float

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        k, width = self.counts.size, self.kernel.width
        shapes = self.centres.shape, self.counts.shape, self.sums.shape, self.products.shape
        if shapes != ((k, self.kernel.features), (k,), (k, width), (width * (width + 1) // 2,)):
            raise ValueError("the reference's arrays do not fit together")
        return self

    @property
    def scatter(self) -> Scatter:
        return Scatter(self.counts.sum(), self.sums.sum(axis=0), from_upper(self.products, self.kernel.width))

    @property
    def segment_means(self) -> Floats:
        return self.sums / np.maximum(self.counts, 1)[:, None]

    def matching(self, cohorts: Cohorts, basis: Basis, adapter: Adapter | None) -> Cohorts:
        means = cohorts.project(basis, adapter).means
        return cohorts.only(np.linalg.norm(means - self.centres[nearest(means, self.centres)], axis=1) <= self.radius)


async def publish_reference(site: Contribution, model: Model, totals: Totals, compute: Compute = inline) -> Reference:
    # A basis scales the total variance to 1, so this is γ = 1 / (2 · total variance).
    kernel = FourierMap.draw(model.basis.width, 0.5, np.random.default_rng(model.settings.seed))

    def quantities() -> list[Quantity]:
        points = site.cohorts.project(model.basis)
        labels, bound = nearest(points.means, model.centres), max(points.bound, 1.0)
        return [
            Quantity(sum_by(labels, points.weights, model.k)),
            Quantity(sum_by(labels, kernel(points.means) * points.weights[:, None], model.k), bound),
            Quantity(upper(kernel.scatter(points.means, points.weights).products), bound * bound),
            Quantity(site.census(model.basis, None).distances(model.centres)),
            Quantity(site.cohorts.log_energy.sum(), LOG_ENERGY_BOUND),
        ]

    own = await compute(quantities)
    counts, sums, products, distances, log_energy = await totals.sum("reference for transfer", *own)
    shares = np.append(0, distances.cumsum()) / totals.customers
    spread, radius = np.interp([_MATCHED_SHARE / 2, _MATCHED_SHARE], shares, DISTANCE_EDGES)
    return Reference(
        kernel=kernel,
        centres=model.centres,
        counts=counts,
        sums=sums,
        products=products,
        radius=radius,
        spread=spread,
        log_energy=float(log_energy) / totals.customers,
    )
