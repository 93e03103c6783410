"""Meters that are no customers, but the sum of others: a feeder's column, a subtotal, rows with the id TOTAL.

This is the one rule that compares meters. It never changes a meter's load, and it needs a total's name or an exact sum.
"""

from functools import cache

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints, MeterRows
from loadmesh.readings.clean import columns as account
from loadmesh.readings.clean.hourly import Hourly
from loadmesh.readings.vocabulary import TOTAL, plain

A_TOTAL = "the sum of other meters"
_MOST_NAMED, _MOST_SOLVED, _SPARE_HOURS = 256, 300, 48
_CHUNK_METERS = 256
_ZEROS = str.maketrans("123456789", "0" * 9)
# What the rounding of each part, and of the sum, may explain.
_ROUNDING_KW, _TOLERANCE = 0.008, 0.005


def find_totals(ids: list[str], hourly: Hourly) -> Bools:
    energy = hourly.accounts[:, account.IMPORTED]
    is_total = np.zeros(len(ids), np.bool_)
    by_size = np.argsort(energy, kind="stable")
    by_size = by_size[energy[by_size] > 0]
    # An id is slow to put into plain words, and most differ only in their digits.
    is_named = cache(lambda letters: TOTAL(plain(letters)))
    named = [row for row in by_size[-_MOST_NAMED:].tolist() if is_named(ids[row].translate(_ZEROS))]
    # A gym may be called Total Fitness, but does not use as much as all the others.
    if named and energy[named].sum() >= 0.9 * (rest := energy.sum() - energy[named].sum()) > 0:
        is_total[[row for row in named if energy[row] > rest / (len(ids) - len(named)) * 0.99]] = True
    rows = by_size[~is_total[by_size] & (hourly.accounts[by_size, account.HOURS] >= _SPARE_HOURS)]
    # Among many meters, only the sum of them all is looked for.
    if 2 < len(rows) <= _MOST_SOLVED or (len(rows) > 2 and 3 * energy[rows[-1]] > energy[rows].sum()):
        is_total[_sums(rows, hourly.load)] = True
    return is_total


def _sums(rows: Ints, load: MeterRows) -> list[int]:
    """Of the rows, in rising order of energy, those that add up some of the ones before."""
    hours = np.flatnonzero(~np.isnan(largest := load[rows[-1:]][0]))
    is_solvable = len(rows) <= min(_MOST_SOLVED, len(hours) - _SPARE_HOURS // 2)
    hours = hours[:: max(1, len(hours) // (_SPARE_HOURS + 2 * len(rows) * is_solvable))]
    if not is_solvable:
        chunks = np.array_split(np.sort(rows[:-1]), 1 + len(rows) // _CHUNK_METERS)
        others = np.sum([np.nansum(load[chunk][:, hours], axis=0, dtype=np.float64) for chunk in chunks], axis=0)
        return [rows[-1]] if _agree(largest[hours], others, len(rows)) else []
    values = load[rows][:, hours].astype(np.float64)
    # A total may have made up for a part's gap, or kept its spike.
    is_whole = ~np.isnan(values[np.isnan(values).mean(axis=1) < 0.1]).any(axis=0)
    values = np.nan_to_num(values[:, is_whole] if is_whole.sum() >= len(rows) + _SPARE_HOURS // 2 else values)
    products = values @ values.T
    products[np.diag_indices(len(rows))] *= 1 + 1e-9
    products[np.diag_indices(len(rows))] += 1e-9
    # The diagonal of Cholesky's factor is what the rows before each one leave unexplained.
    unexplained = np.diag(np.linalg.cholesky(products)) / np.sqrt(np.diag(products))
    is_free = unexplained > 4 * _TOLERANCE
    sums = []
    for place in np.flatnonzero(~is_free).tolist():
        before = np.flatnonzero(is_free[:place])
        weights = np.linalg.solve(products[np.ix_(before, before)], products[before, place])
        parts = before[weights > 0.5]
        if len(parts) > 1 and _agree(values[place], values[parts].sum(axis=0), len(parts)):
            sums.append(rows[place])
    return sums


def _agree(whole: Floats, added: Floats, parts: int) -> bool:
    margin = _ROUNDING_KW * np.sqrt(parts) + _TOLERANCE * np.abs(whole)
    # Loads that hardly vary add up by chance.
    return bool((np.abs(whole - added) < np.minimum(margin, 0.05 * whole.std())).mean() >= 0.9)
