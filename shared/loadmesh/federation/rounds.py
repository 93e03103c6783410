"""The federation's half of a Lloyd round: each cluster's count and sum through the door, and what to believe of them.

A customer sends its residual to the nearest centre, which is far shorter than its point, clipped at a radius that
each cluster adapts. A cluster's move is then shrunk by how much of it is likely to be noise. A large cluster thus
follows each round, and a small one averages over them. With no noise all of this is plain k-means.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints, sum_by
from loadmesh.model.record import Model, Summary
from loadmesh.privacy.door import Door, Total
from loadmesh.privacy.rows import Rows
from loadmesh.solvers.closeness import assigned, closeness
from loadmesh.solvers.kmeans.lloyd import Fit, lloyd

# Of a round's share; the rest goes to the residuals.
_COUNTS, _SQUARES = 0.08, 0.03
_MOST_ROUNDS = 200
_GROWTH = 1.15  # of the share, from one round to the next
_CHANGE = 0.04  # the share of a cluster that changes sides in a round
# Residuals are clipped at so many radii, and further out for each e-fold of signal over noise.
_LEAST_REACH, _MORE_REACH = 0.6, 0.3
_SOFT = 0.9  # how soon clipping bends the mean of about a dozen correlated features
# A move counts as the border's from so many standard deviations beyond the noise, and is then stretched so much.
_DOUBT, _OVERSHOOT = 1.5, 1.7
# A centre is expected to move on by this share of its last squared move, and by this share of its radius.
_RESTLESS, _STIR = 0.7, 0.05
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


def slope(reach: Floats | float, radius: Floats | float) -> Floats:
    """How much of a cluster's true offset is left in the mean of its residuals, once they are clipped at `reach`."""
    return np.asarray((1 + (_SOFT * radius / reach) ** 4) ** -0.25)


def blend(known: Floats, variance: Floats, seen: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Two estimates weighted by their variances, and the variance of the result."""
    gain = variance / np.maximum(variance + noise, 1e-300)
    return known + gain * (seen - known), gain * noise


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
    drift = np.square(_CHANGE * belief.counts) + np.square(counts - belief.counts)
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
        self.belief = belief
        self._points, self._prior, self._door = points, prior, door
        self._restless: Floats | float = 0.0
        # The last is the richest, as what it leaves stays.
        weights = _GROWTH ** np.arange(count)
        self._shares: list[float] = (share * weights / weights.sum()).tolist()
        variances, self._axes = np.linalg.eigh(covariance)
        self._profile = variances.clip(min=1e-3 * variances.max() + 1e-12) / max(variances.mean(), 1e-12)

    async def total(self, centres: Floats, running: Ints) -> tuple[Floats, Floats]:
        if self._door.exact:
            return await self._exact(centres[running])
        (now,), share, known = centres, self._shares.pop(0), self.belief
        # The loop moves the centre of a cluster that is too small, and little is known of it then.
        moved = np.abs(now - known.centres).max(axis=1) > 1e-6
        signal = known.counts.clip(min=1) / self._door.sigma(share)
        reach = known.radii * np.clip(_LEAST_REACH + _MORE_REACH * np.log(signal / 4), _LEAST_REACH, 2.5)

        def rows() -> list[Rows]:
            labels, distance, _ = assigned(self._points, now, self._prior)
            return [
                Rows.counting(labels, len(now), _COUNTS * share),
                Rows(self._points - now[labels], reach, (1 - _COUNTS - _SQUARES) * share, labels, len(now)),
                Rows(np.square(distance)[:, None], np.square(1.6 * known.radii), _SQUARES * share, labels, len(now)),
            ]

        counts, residuals, squares = await self._door.sum("cluster counts and sums", rows)
        drift = np.where(moved, 1e12, np.square(_CHANGE * known.counts))
        sizes, size_variances = blend(known.counts, known.count_variances + drift, counts.values[:, 0], counts.sigma**2)
        sizes = sizes.clip(min=1)
        moves, variances = self._moves(
            residuals,
            sizes * slope(reach, known.radii),
            np.where(moved, known.radii**2, known.centre_variances + self._restless),
        )
        squared, _ = blend(
            known.radii**2, (known.radii**2 / 4) ** 2, squares.values[:, 0] / sizes, (squares.sigma / sizes) ** 2
        )
        self._restless = _RESTLESS * np.square(moves).mean(axis=1) + (_STIR * known.radii) ** 2 / now.shape[1]
        # On a grid, so that the last bits of another CPU's eigenvectors do not show.
        found = (now + moves).round(6)
        self.belief = Belief(found, sizes, variances, size_variances, np.sqrt(squared.clip(min=known.radii**2 / 4)))
        return sizes[None], (sizes[:, None] * found)[None]

    def _moves(self, residuals: Total, sizes: Floats, variances: Floats) -> tuple[Floats, Floats]:
        seen, noise = residuals.values / sizes[:, None] @ self._axes, np.square(residuals.sigma / sizes)[:, None]
        expected = variances[:, None] * self._profile + noise
        # A move that neither the noise nor the centre's own error explains is the cluster's border moving on.
        weights = self._profile / expected**2
        excess = (weights * (seen**2 - expected)).sum(axis=1) - _DOUBT * np.sqrt(
            2 * (weights * self._profile).sum(axis=1)
        )
        travel = excess.clip(min=0) / (weights * self._profile).sum(axis=1)
        moves, left = blend(np.zeros_like(seen), (variances + travel)[:, None] * self._profile, seen, noise)
        if self._shares:
            # Where borders creep, as in a continuum, Lloyd's steps fall short by much the same factor every round.
            moves *= 1 + (_OVERSHOOT - 1) * (travel / (travel + variances + noise[:, 0]))[:, None]
        return moves @ self._axes.T, left.mean(axis=1)

    async def _exact(self, starts: Floats) -> tuple[Floats, Floats]:
        def rows() -> list[Rows]:
            each = [assigned(self._points, centres, self._prior).labels for centres in starts]
            k = starts.shape[1]
            return [
                part for labels in each for part in (Rows.counting(labels, k, 0), Rows(self._points, 1, 0, labels, k))
            ]

        totals = [total.values for total in await self._door.sum("cluster counts and sums", rows)]
        return np.array(totals[::2])[..., 0].copy(), np.array(totals[1::2])
