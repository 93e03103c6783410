"""A small noisy picture of all customers, on which K and the starts are searched at no further cost.

Customers go into the nearest of some public slots, and then once more into slots laid over those that held any.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints, sum_by
from loadmesh.features.archetypes import archetypes
from loadmesh.features.definition import FeatureSettings
from loadmesh.federation import shares
from loadmesh.federation.estimates import blend, slope
from loadmesh.federation.pooling import Pooled, main_axes
from loadmesh.model.record import Summary
from loadmesh.privacy.door import Door
from loadmesh.privacy.rows import Rows
from loadmesh.solvers.closeness import closeness

_MOST_SLOTS = 96
_SLOTS_FOR_EACH_SEGMENT = 8
_FIRST_RADIUS = 0.8  # the features have a total variance of about 1
_FIRST_SPREAD = 0.7
# A coarse and a fine slot stay if their counts are so many standard deviations above zero.
_MAYBE, _CLEAR = 0.5, 1.7
# The counts' part of the coarse and of the fine sum's share.
_COARSE_COUNTS, _FINE_COUNTS = 0.5, 0.4
_LEAK = 0.1  # the share of a slot's customers that end up in another's parts
_WIDENING = 0.8
_REACH = 0.8  # residuals are clipped at so many radii
_JITTER = 0.6  # a slot's parts lie so many radii from it
_SIGNAL_FOR_A_SLOT = 12.0  # customers, in standard deviations of the noise


async def summarise(
    points: Floats, pooled: Pooled, settings: FeatureSettings, k: int | None, rng: np.random.Generator, door: Door
) -> Summary:
    most = max(_MOST_SLOTS, _SLOTS_FOR_EACH_SEGMENT * (k or 0))
    affordable = pooled.customers / max(door.sigma(shares.FINER_SUMMARY), 1e-9) / _SIGNAL_FOR_A_SLOT
    wanted = int(min(max(affordable, 8, (k or 0) + 2), most))
    root = np.linalg.cholesky(pooled.covariance + 1e-4 * np.eye(points.shape[1]))
    drawn = _FIRST_SPREAD * rng.standard_normal(((wanted + 3) // 4, len(root))) @ root.T
    slots = np.concatenate([drawn, -drawn[: len(drawn) // 2], pooled.basis.project(archetypes(settings))])
    coarse = await _fill("summary", points, slots, _FIRST_RADIUS, shares.SUMMARY, pooled, door, _COARSE_COUNTS)
    coarse = _above(coarse, _MAYBE)
    parents, slots = _subdivided(coarse, wanted, root, rng)
    fine = await _fill("finer summary", points, slots, coarse.radius, shares.FINER_SUMMARY, pooled, door, _FINE_COUNTS)
    # A slot's parts hold much the same customers as it did, so both counts bear on them.
    parts, sums = np.bincount(parents), sum_by(parents, fine.counts, len(coarse.counts))
    before = np.square(coarse.count_errors) + np.square(_LEAK * coarse.counts)
    blended, left = blend(coarse.counts, before, sums, sum_by(parents, np.square(fine.count_errors), len(parts)))
    errors = np.sqrt(np.square(fine.count_errors) * (1 - 1 / parts)[parents] + (left / parts**2)[parents])
    counts = fine.counts + ((blended - sums) / parts)[parents]
    return _above(fine.model_copy(update={"counts": counts, "count_errors": errors}), _CLEAR)


def slot_radii(summary: Summary) -> Floats:
    """Customers thin out away from their mean, so a slot out there holds a wider spread of them."""
    widths = 1 + _WIDENING * np.square(summary.means).sum(axis=1).clip(max=4)
    return summary.radius * np.sqrt(widths / np.average(widths, weights=summary.counts))


def _above(summary: Summary, deviations: float) -> Summary:
    """Without the slots that are so near to empty."""
    kept = (summary.counts > deviations * summary.count_errors) | (summary.counts == summary.counts.max())
    arrays = {name: getattr(summary, name)[kept] for name in ("means", "counts", "errors", "count_errors")}
    return summary.model_copy(update=arrays | {"counts": arrays["counts"].clip(min=1)})


async def _fill(
    kind: str, points: Floats, slots: Floats, radius: float, share: float, pooled: Pooled, door: Door, counting: float
) -> Summary:
    reach, axes = _REACH * radius, main_axes(pooled.covariance, door)

    def rows() -> list[Rows]:
        slot, distance, _ = closeness(points, slots)
        return [
            Rows.counting(slot, len(slots), counting * share),
            Rows((points - slots[slot]) @ axes, reach, (0.97 - counting) * share, slot, len(slots)),
            Rows(np.square(distance)[:, None], 3 * radius**2, 0.03 * share),
        ]

    counts, residuals, squares = await door.sum(kind, rows)
    sizes = np.maximum(counts.values[:, 0], np.maximum(counts.sigma, 1))
    seen = sizes * slope(reach, radius)
    moves, noise = residuals.values / seen[:, None], np.square(residuals.sigma / seen)
    # A slot's customers lie about half of its radius from it, mostly along the main axes.
    variances = np.diag(axes.T @ pooled.covariance @ axes).clip(min=1e-9)
    signal = radius**2 / 2 * variances / variances.sum()
    gain = signal / (signal + noise[:, None])
    moves = (moves * gain) @ axes.T
    within = (squares.values.item() - sizes @ np.square(moves).sum(axis=1)) / pooled.customers
    return Summary(
        means=slots + moves,
        counts=counts.values[:, 0],
        count_errors=counts.sigma,
        errors=np.sqrt((gain * noise[:, None]).mean(axis=1)),
        radius=np.sqrt(max(within, squares.sigma[0] / pooled.customers, 1e-3)),
        covariance=pooled.covariance,
        daily_kwh=pooled.daily_kwh,
    )


def _subdivided(coarse: Summary, slots: int, root: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Every occupied slot stays, and the free ones go near those with the most scatter."""
    parts = np.ones(len(coarse.counts), np.int64)
    radii = slot_radii(coarse)
    scatter = coarse.counts * radii**2
    for _ in range(slots - len(parts)):
        parts[np.argmax(scatter / parts)] += 1
    steps = [rng.standard_normal((count, len(root))) @ root.T for count in parts]
    parents = np.repeat(np.arange(len(parts)), parts)
    return parents, coarse.means[parents] + _JITTER * radii[parents, None] * np.concatenate(
        [s - s.mean(axis=0) for s in steps]
    )
