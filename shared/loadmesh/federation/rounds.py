"""The federation's half of a Lloyd round: each cluster's count and sum through the door, and what to believe of them.

A customer sends its residual to the nearest centre, which is far shorter than its point, clipped at a radius that
each cluster adapts. A cluster's move is then shrunk by how much of it is likely to be noise. A large cluster thus
follows each round, and a small one averages over them. With no noise all of this is plain k-means.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints, sum_by
from loadmesh.federation.estimates import CHANGE, COUNT, FACTS, RADIUS, REACH, believe, blend, set_reach
from loadmesh.model.record import Model, Summary
from loadmesh.privacy.door import Door
from loadmesh.privacy.rows import Rows
from loadmesh.solvers.closeness import assigned, closeness
from loadmesh.solvers.kmeans.lloyd import Fit, lloyd

# Of a round's share; the rest goes to the residuals.
_COUNTS, _SQUARES = 0.08, 0.03
_MOST_ROUNDS = 200
_GROWTH = 1.15  # of the share, from one round to the next
_SLOT_BIAS = 0.4  # slots move whole, so a centre found on them is off by this share of its radius


class Belief(NamedTuple):
    """What is known of each cluster. Variances are of these estimates, for one feature."""

    centres: Floats
    counts: Floats
    centre_variances: Floats
    count_variances: Floats
    radii: Floats  # RMS distance from the centre

    @classmethod
    def from_summary(cls, centres: Floats, summary: Summary) -> "Belief":
        labels, distance, _ = closeness(summary.means, centres)

        def added(values: Floats) -> Floats:
            return sum_by(labels, summary.counts * values, len(centres))

        counts = added(np.ones(len(labels))).clip(min=1)
        radii = np.sqrt(summary.radius**2 + added(distance**2) / counts)
        variances = added(summary.counts * summary.errors**2) / counts**2 + (_SLOT_BIAS * radii) ** 2 / centres.shape[1]
        count_variances = np.bincount(labels, summary.count_errors**2, len(centres)) + np.square(0.15 * counts + 5)
        return cls(centres, counts, variances, count_variances, radii)

    @classmethod
    def from_model(cls, model: Model, door: Door, moved: float, changed: float) -> "Belief":
        """For other customers, or later ones, whose centres may be off by `moved` radii and counts by `changed`."""
        radii = np.sqrt(np.trace(model.covariances, axis1=1, axis2=2))
        counts = np.array([segment.customers + 1.0 for segment in model.segments])
        # The door's count is rough, and is believed only as far as it clearly differs.
        surprise = (door.customers - counts.sum()) ** 2
        customers, doubt = blend(counts.sum(), surprise + 1, np.asarray(door.customers), np.square(door.count_error))
        counts *= customers / counts.sum()
        errors = np.square([(segment.centre_error, segment.customers_error) for segment in model.segments])
        variances = errors[:, 0] + np.square(moved * radii) / model.basis.width
        count_variances = errors[:, 1] + changed**2 * counts * (counts + customers / model.k) + doubt / model.k
        return cls(model.centres, counts, variances, count_variances, radii)

    def only(self, kept: Bools) -> "Belief":
        """The customers of the other clusters will turn up in these, so their counts are that much less sure."""
        left = Belief(*(values[kept] for values in self))
        return left._replace(count_variances=left.count_variances + np.square(self.counts[~kept].sum() + 10))


async def settle(
    points: Floats,
    starts: Sequence[Belief],
    covariance: Floats,
    share: float,
    count: int,
    door: Door,
    tolerance: float,
    *,
    min_size: float | None = None,
    prior: Ints | None = None,
) -> tuple[Belief, Fit]:
    """`count` rounds from the first start or, with no noise, all starts until they settle.

    `covariance` is that of all customers. With no `min_size`, no centre is ever moved to another cluster.
    Customers hold on to their `prior` labels.
    """
    rounds = _Rounds(points, prior, starts[0], covariance, share, count, door)
    fit = await lloyd(
        rounds,
        np.array([start.centres for start in starts]),
        total_squares=door.customers * float(np.trace(covariance).round(3)),
        tol=tolerance if door.exact else 0,
        max_rounds=_MOST_ROUNDS if door.exact else count,
        min_size=min_size or 1,
        repair=min_size is not None,
    )
    centres, counts, belief = fit.centres[fit.best], fit.counts[fit.best], rounds.belief
    if door.exact:
        return Belief(centres, counts, 0 * counts, counts + 1, starts[fit.best].radii), fit
    # Between a round and the next, customers change sides.
    drift = np.square(CHANGE * belief.counts) + np.square(counts - belief.counts)
    return belief._replace(centres=centres.round(6), counts=counts, count_variances=belief.count_variances + drift), fit


class _Rounds:
    """Tallies for `lloyd`. A private run has one start, whose `count` rounds divide `share` between them."""

    def __init__(
        self,
        points: Floats,
        prior: Ints | None,
        belief: Belief,
        covariance: Floats,
        share: float,
        count: int,
        door: Door,
    ) -> None:
        self._centres, self._known = belief.centres.astype(np.float64, order="C"), np.zeros((FACTS, len(belief.counts)))
        self._known[: RADIUS + 1] = belief[1:]
        self._points, self._prior, self._door = points, prior, door
        # The last is the richest, as what it leaves stays.
        weights = _GROWTH ** np.arange(count)
        self._shares: list[float] = (share * weights / weights.sum()).tolist()
        variances, axes = np.linalg.eigh(covariance)
        self._axes = np.ascontiguousarray(axes)
        self._profile = variances.clip(min=1e-3 * variances.max() + 1e-12) / max(variances.mean(), 1e-12)

    @property
    def belief(self) -> Belief:
        return Belief(self._centres, *self._known[: RADIUS + 1])

    async def total(self, centres: Floats, running: Ints) -> tuple[Floats, Floats]:
        if self._door.exact:
            return await self._exact(centres[running])
        now, share, known = centres[0], self._shares.pop(0), self._known
        set_reach(known, self._door.sigma(share))

        def rows() -> list[Rows]:
            labels, distance, _ = assigned(self._points, now, self._prior)
            residuals, k = self._points - now.take(labels, axis=0), len(now)
            return [
                Rows.counting(labels, k, _COUNTS * share),
                Rows(residuals, known[REACH], (1 - _COUNTS - _SQUARES) * share, labels, k),
                Rows(np.square(distance)[:, None], np.square(1.6 * known[RADIUS]), _SQUARES * share, labels, k),
            ]

        values, sigmas = zip(*await self._door.sum("cluster counts and sums", rows), strict=True)
        believe(known, self._centres, now, *values, *sigmas, self._axes, self._profile, bool(self._shares))
        return known[None, COUNT].copy(), (known[COUNT, :, None] * self._centres)[None]

    async def _exact(self, starts: Floats) -> tuple[Floats, Floats]:
        def rows() -> list[Rows]:
            each = [assigned(self._points, centres, self._prior).labels for centres in starts]
            k = starts.shape[1]
            return [
                part for labels in each for part in (Rows.counting(labels, k, 0), Rows(self._points, 1, 0, labels, k))
            ]

        totals = [total.values for total in await self._door.sum("cluster counts and sums", rows)]
        return np.array(totals[::2])[..., 0].copy(), np.array(totals[1::2])
