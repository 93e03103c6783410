"""Cohorts for data that shares customers with what the site has contributed before.

A fresh split would cut across the old one: cohorts abcde and abcdef differ by f. So a cohort that is all still
there stays, what remains of another is never split, and each new cohort needs a cover of `floor`.

Cover counts customers who show in any combination of a new cohort with the earlier ones. A profile that was never
contributed is one. So is a pair who have always shared their cohorts, if one is in the new cohort and the other
is gone: earlier sums weigh the two alike, so they cannot cancel both. This holds after any number of changes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.features.profiles import Profiles
from loadmesh.federation.cohorts import sum_by
from loadmesh.federation.snapshot import cohort_space, form_cohorts
from loadmesh.solvers.kmeans.assignment import nearest


class Earlier(NamedTuple):
    """A data set that was contributed."""

    shapes: Ints  # the hash of each of its rows
    starts: Ints
    rows: Ints  # for each of today's customers, its unchanged row here or -1

    @property
    def cohorts(self) -> Ints:
        return _numbered(self.starts)

    @property
    def differences(self) -> float:
        """Infinite if it has none of today's customers."""
        shared = int((self.rows >= 0).sum())
        return len(self.shapes) + len(self.rows) - 2 * shared if shared else np.inf


class Succession(NamedTuple):
    order: Ints
    starts: Ints
    sources: Ints  # for each of today's customers, the data set whose profile stands in for it, or -1


def succeed(history: Sequence[Earlier], profiles: Profiles, floor: int) -> Succession | None:
    """A customer comes from the first data set that has it, so the nearest go first.

    None if the change is too small to be covered.
    """
    if not history[0].differences:
        return None
    sources, pieces = np.full((2, len(profiles)), -1)
    for number, earlier in enumerate(history):
        sources[(sources < 0) & (earlier.rows >= 0)] = number
    present = np.concatenate([earlier.shapes[earlier.rows[sources == i]] for i, earlier in enumerate(history)])
    whole, cover = np.zeros(0, bool), np.zeros(0, np.int64)
    for number in np.unique(sources[sources >= 0]):
        earlier, found = history[number], sources == number
        rows = earlier.rows[found]
        cohorts, piece, sizes = np.unique(earlier.cohorts[rows], return_inverse=True, return_counts=True)
        pieces[found] = len(cover) + piece
        whole = np.append(whole, sizes == np.diff(earlier.starts)[cohorts])
        cover = np.append(cover, _cover(earlier, rows, ~np.isin(earlier.shapes, present), history)[cohorts])
    arrivals = np.flatnonzero(sources < 0)
    pieces[arrivals] = len(cover) + np.arange(len(arrivals))
    labels = np.append(np.where(whole, np.arange(len(whole)), -1), np.full(len(arrivals), -1))
    if (labels < 0).any():
        if max(len(arrivals), cover.sum()) < floor:
            return None
        means = sum_by(pieces, cohort_space(profiles), len(labels)) / np.bincount(pieces)[:, None]
        # Apart, or a changed customer would count twice: for its old profile and for its new one.
        _gather(labels, means, np.append(np.zeros_like(cover), np.ones_like(arrivals)), floor)
        _gather(labels, means, np.append(cover, np.zeros_like(arrivals)), floor)
        _attach_the_rest(labels, means, np.flatnonzero(labels >= len(labels)))
    order = np.argsort(labels[pieces], kind="stable")
    return Succession(order, np.append(0, np.unique(labels[pieces], return_counts=True)[1].cumsum()), sources)


def _cover(earlier: Earlier, rows: Ints, gone: Bools, history: Sequence[Earlier]) -> Ints:
    """For each cohort, the pairs that have always been together, of whom one is among `rows` and the other gone."""
    company = earlier.cohorts
    for other in history:
        _, here, there = np.intersect1d(earlier.shapes, other.shapes, assume_unique=True, return_indices=True)
        company = company * len(other.starts)
        company[here] += 1 + other.cohorts[there]
        _, first, company = np.unique(company, return_index=True, return_inverse=True)
    pairs = np.minimum(*(np.bincount(company[side], minlength=len(first)) for side in (rows, gone)))
    return np.bincount(earlier.cohorts[first], pairs).astype(np.int64)


def _gather(labels: Ints, means: Floats, cover: Ints, floor: int) -> None:
    """Give similar pieces a label in common once they have a cover of `floor`. New labels start at `len(labels)`."""
    while len(copies := np.repeat(np.arange(len(labels)), np.minimum(cover, floor) * (labels < 0))) >= floor:
        order, starts = form_cohorts(means[copies], floor)
        waiting, first = np.unique(copies[order], return_index=True)
        # A piece goes where its first copy went. That leaves some groups short, but never all of them.
        groups = _numbered(starts)[first]
        covered = np.bincount(groups, cover[waiting])[groups] >= floor
        labels[waiting[covered]] = max(labels.max() + 1, len(labels)) + groups[covered]


def _attach_the_rest(labels: Ints, means: Floats, covered: Ints) -> None:
    """A cohort keeps its cover whoever else joins it."""
    if (rest := labels < 0).any():
        labels[rest] = labels[covered[nearest(means[rest], means[covered])]]


def _numbered(starts: Ints) -> Ints:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))
