"""Agreeing on one basis: a global sum of moments, and a check of each founder against the rest."""

from collections.abc import Collection

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.consensus.totals import Quantity, Totals
from loadmesh.errors import InputError
from loadmesh.features.basis import Moments
from loadmesh.features.vectors import INDICES, SHAPE_BOUND, VECTOR_BOUND
from loadmesh.federation.checks import Check, Outline, check_against
from loadmesh.federation.cohorts import LOG_ENERGY_BOUND


def upper(matrix: Floats) -> Floats:
    return matrix[np.triu_indices(len(matrix))]


def from_upper(values: Floats, size: int) -> Floats:
    matrix = np.empty((size, size))
    rows, columns = np.triu_indices(size)
    matrix[rows, columns] = matrix[columns, rows] = values
    return matrix


async def pool_moments(site: Outline, confirmed: Collection[Check], totals: Totals) -> Moments:
    own = site.moments
    # The indices' wider range would cost the shapes' products three bits.
    narrow = np.append(np.ones(len(own.sums) - INDICES), np.full(INDICES, 0.25))
    narrow_products = upper(np.outer(narrow, narrow))
    sums, products, squares, log_energy = await totals.sum(
        "moments",
        Quantity(own.sums, VECTOR_BOUND),
        Quantity(upper(own.products) * narrow_products, max(SHAPE_BOUND, VECTOR_BOUND / 4) ** 2),
        Quantity(own.squares, VECTOR_BOUND * VECTOR_BOUND),
        Quantity(site.log_energy, LOG_ENERGY_BOUND),
    )
    pooled = Moments(totals.customers, sums, from_upper(products / narrow_products, len(sums)), squares)
    objection = None
    if others := pooled.customers - own.customers:
        rest = Moments(others, sums - own.sums, pooled.products - own.products, squares - own.squares)
        try:
            check_against(site, Outline(rest, float(log_energy) - site.log_energy), confirmed)
        except InputError as error:
            objection = error
    objects = objection is not None
    sites, objectors, theirs = await totals.sum(
        "objections", Quantity(1), Quantity(objects), Quantity(objects * own.customers)
    )
    if objection and sites == 2:
        raise InputError(f"{objection} With only two sites, the fault may be the other's.", code=objection.code)
    # A large site that is wrong makes the small ones look wrong too. They are checked again once it is out.
    if objection and own.customers * objectors >= theirs:
        raise objection
    return pooled
