"""Agreeing on one basis: a global sum of moments, and a check of each founder against the rest."""

from collections.abc import Collection

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.consensus.totals import Quantity, Totals
from loadmesh.features.basis import Moments
from loadmesh.features.vectors import INDICES, VECTOR_BOUND
from loadmesh.federation.checks import Check, check_clock, check_unit
from loadmesh.federation.cohorts import LOG_ENERGY_BOUND, Cohorts


def upper(matrix: Floats) -> Floats:
    return matrix[np.triu_indices(len(matrix))]


def from_upper(values: Floats, size: int) -> Floats:
    matrix = np.empty((size, size))
    rows, columns = np.triu_indices(size)
    matrix[rows, columns] = matrix[columns, rows] = values
    return matrix


async def pool_moments(cohorts: Cohorts, confirmed: Collection[Check], totals: Totals) -> Moments:
    own = cohorts.moments()
    sums, products, squares, log_energy = await totals.sum(
        "moments",
        Quantity(own.sums, VECTOR_BOUND),
        Quantity(upper(own.products), VECTOR_BOUND * VECTOR_BOUND),
        Quantity(own.squares, VECTOR_BOUND * VECTOR_BOUND),
        Quantity(cohorts.log_energy.sum(), LOG_ENERGY_BOUND),
    )
    pooled = Moments(totals.customers, sums, from_upper(products, len(sums)), squares)
    if others := pooled.customers - own.customers:
        own_energy = cohorts.log_energy.sum()
        check_unit(own_energy / own.customers, float(log_energy - own_energy) / others, confirmed)
        days, rest = (mean[:-INDICES].reshape(-1, 24) for mean in (own.mean, (sums - own.sums) / others))
        # Three standard errors of the difference of the means, were all customers drawn alike.
        variance = max(np.trace(pooled.covariance[:-INDICES, :-INDICES]), 0)
        noise = 3 * np.sqrt(variance * (1 / own.customers + 1 / others)) + 1e-3
        check_clock(lambda hours: float(np.linalg.norm(np.roll(days, hours, axis=1) - rest)), noise, confirmed)
    return pooled
