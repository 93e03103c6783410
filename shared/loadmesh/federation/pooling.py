"""Agreeing on one basis: a global sum of moments, and a check of each founder against the rest."""

from collections.abc import Collection

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.consensus.totals import Quantity, Totals
from loadmesh.features.basis import Moments
from loadmesh.features.vectors import INDICES, VECTOR_BOUND
from loadmesh.federation.checks import Check, check_clock, check_unit
from loadmesh.federation.cohorts import LOG_ENERGY_BOUND, Cohorts

_RIDGE = 0.02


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
        rest = Moments(others, sums - own.sums, pooled.products - own.products, squares - own.squares)
        _check_founders_clock(own, rest, confirmed)
    return pooled


def _check_founders_clock(own: Moments, rest: Moments, confirmed: Collection[Check]) -> None:
    width = len(own.sums) - INDICES
    own_covariance, covariance = own.covariance[:width, :width], rest.covariance[:width, :width]
    variance = max(np.trace(covariance), 1e-4)

    def rotation(hours: int) -> Ints:
        return np.roll(np.arange(width).reshape(-1, 24), hours, axis=1).ravel()

    def gap(hours: int) -> Floats:
        return own.mean[rotation(hours)] - rest.mean[:width]

    # Three standard errors of the difference of the means, were all customers drawn alike.
    noise = 3 * np.sqrt(variance * (1 / own.customers + 1 / rest.customers))
    check_clock(lambda hours: float(np.linalg.norm(gap(hours))), noise, confirmed)

    # With another mix of customers the means differ on any clock, but the shapes still lie among the others'.
    precision = np.linalg.inv(covariance + _RIDGE * variance / width * np.eye(width))

    def mahalanobis(hours: int) -> float:
        spread = own_covariance[np.ix_(rotation(hours), rotation(hours))] + np.outer(gap(hours), gap(hours))
        return float(np.sqrt(max(np.vdot(precision, spread), 0)))

    check_clock(mahalanobis, np.sqrt(width), confirmed)
