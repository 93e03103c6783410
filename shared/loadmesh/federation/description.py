"""Describing the segments: counts, curves, sizes, covariances, and how far they can be trusted.

What is already published says much of this. So each customer sends its residual to what is expected, and the
expectation is corrected by as much as the noise allows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.features.basis import Basis
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profiles import mean_day
from loadmesh.features.smooth import ALL_HARMONICS, waves
from loadmesh.features.vectors import log_daily_kwh, window_hours
from loadmesh.federation.customers import Customers
from loadmesh.federation.estimates import blend
from loadmesh.federation.pooling import denoised, main_axes
from loadmesh.federation.rounds import Belief
from loadmesh.model.record import Changes, Evidence, Model, Reach, Segment
from loadmesh.model.segments import segments_of
from loadmesh.privacy.door import Door, Total
from loadmesh.privacy.rows import Rows
from loadmesh.solvers.closeness import MARGIN_BINS, assigned, closeness

MATCHED_SHARE = 0.95
# In RMS distances from a centre.
_DISTANCE_EDGES = np.array([0, 0.4, 0.6, 0.75, 0.9, 1.05, 1.25, 1.45, 1.7, 2, 2.5, 3.5, 6])
_CLIPPING = 1.25  # a clipped residual corrects less than it seems to
_CROSSING = 0.05  # of a mean segment, between the last round and the count
_IN_WAVES = 0.9  # of a curve's error; the rest is fine detail of the weekend
_SHARES = {
    "counts": 0.16,
    "curves": 0.32,
    "spreads": 0.04,
    "energy": 0.07,
    "covariances": 0.25,
    "repeats": 0.07,
    "margins": 0.03,
    "distances": 0.05,
    "errors": 0.03,
}
# Against an earlier model these come on top.
_COMPARING = {"counts": 0.3, "moves": 0.2, "movers": 0.12}


class Description(NamedTuple):
    segments: list[Segment]
    matched: Floats  # how many of each segment's customers its curve comes from
    evidence: Evidence
    reach: Reach
    changes: Changes | None


def implied_segments(
    centres: Floats, counts: Floats, basis: Basis, settings: FeatureSettings, daily_kwh: float
) -> list[Segment]:
    """What the centres alone say of their segments."""
    shapes, indices = np.hsplit(basis.restore(centres), [-len(basis.column_scales)])
    # The pull towards flat lowers a tall peak or a deep export, but the windows' indices still have its height.
    windows = np.array([np.isin(np.arange(24), hours) / len(hours) for hours in window_hours(settings)])
    roots = 1 + np.linspace(1, 3, 41)[:, None, None] * shapes
    unpulled = np.tile(roots * np.abs(roots), 48 // shapes.shape[1])
    unpulled /= mean_day(np.abs(unpulled)).mean(axis=2, keepdims=True)
    misses = np.square(mean_day(unpulled) @ windows.T - indices[:, 2:5]).sum(axis=2)
    exports = indices[:, 2:5].min(axis=1) < 0
    curves = unpulled[misses.argmin(axis=0) * exports, np.arange(len(centres))]
    for curve, wanted in zip(curves, indices[:, 2:5], strict=True):
        bends = np.square(curve) * np.tile(windows @ waves(24, 4, 0) @ waves(24, 4, 0).T, 2)
        pulls = mean_day(bends) @ windows.T
        curve += np.linalg.solve(pulls.T + 0.01 * np.eye(3), wanted - windows @ mean_day(curve)) @ bends
    spreads = 0.15 + 0.3 * np.abs(curves)
    errors = 0.03 + 0.12 * curves.var(axis=1)
    return segments_of(
        settings, counts, curves, spreads, np.full(len(centres), np.log(daily_kwh)), indices, curve_error=errors
    )


async def describe(
    site: Customers,
    basis: Basis,
    belief: Belief,
    expected: Sequence[Segment],
    share: float,
    door: Door,
    matched: Bools | None = None,
    earlier: Model | None = None,
) -> Description:
    """Customers who are not `matched` are counted, and stay out of the rest. All sites give it, or none does.

    `earlier` is the model that the site's baseline is from, if movers are to be counted.
    """
    centres, k, parts = belief.centres, len(belief.centres), _SHARES | (_COMPARING if earlier else {})
    shares = {name: share * part / sum(parts.values()) for name, part in parts.items()}
    curves, spreads = np.array([s.curve for s in expected]), np.array([s.spread for s in expected])
    log_kwh, spreads = np.log([s.daily_kwh or 1 for s in expected]), spreads.clip(min=0.05)
    signal = door.customers / k / max(door.sigma(shares["curves"]), 1e-9)
    # Noise on one wave does not grow with their number, and switched heating gives a curve sharp edges.
    fine = waves(48, ALL_HARMONICS, ALL_HARMONICS if signal > 1000 else 2)
    coarse = fine if door.exact else waves(48, 3, 0)
    # A covariance is sent on axes along which it is expected to be nearly round, so that noise spares the narrow ones.
    assumed = np.array([_rounded(s.covariance, radius) for s, radius in zip(expected, belief.radii, strict=True)])
    axes = main_axes(np.average(assumed, axis=0, weights=belief.counts + 1), door)
    widths = np.linalg.cholesky(axes.T @ assumed @ axes)
    typical = float(np.sqrt(np.average(belief.radii**2, weights=belief.counts + 1)))

    def rows() -> list[Rows]:
        points, profiles = site.points(basis), site.profiles.whole
        near = assigned(points, centres, site.prior)
        labels = near.labels if matched is None else np.where(matched, near.labels, -1)
        off, whitened = profiles.week - curves[near.labels], (points - centres[near.labels]) @ axes
        for j in range(k):
            whitened[labels == j] = whitened[labels == j] @ np.linalg.inv(widths[j]).T
        sides = 1 if matched is None else 2
        distances = np.searchsorted(_DISTANCE_EDGES[1:-1] * typical, near.distance)
        return [
            Rows.counting(near.labels + k * (labels < 0), sides * k, shares["counts"]),
            Rows(off @ fine, 1.1 * np.linalg.norm(spreads, axis=1), shares["curves"], labels, k),
            Rows((np.square(off / spreads[near.labels]) - 1) @ coarse, 16, shares["spreads"], labels, k),
            Rows((log_daily_kwh(profiles.level) - log_kwh[near.labels])[:, None], 2, shares["energy"], labels, k),
            Rows(whitened, 1.4 * np.sqrt(axes.shape[1]), shares["covariances"], labels, k, products=True),
            Rows.counting(
                site.halves(basis, k, lambda half: closeness(half, centres).labels), k * k, shares["repeats"]
            ),
            Rows.counting(near.margin_bins, MARGIN_BINS, shares["margins"]),
            Rows.counting(distances, len(_DISTANCE_EDGES) - 1, shares["distances"]),
            Rows(np.square(near.distance)[:, None], 4 * typical**2, shares["errors"], np.minimum(labels, 0)),
            *(_moving(site, near.labels, earlier.k, k, shares) if earlier else []),
        ]

    totals = await door.sum("segment curves and counts", rows)
    counts, offs, squares, energy, products, repeats, margins, distances, errors, *moved = totals
    sides = counts.values.reshape(-1, k)
    # When a border moves, a small segment changes by as many customers as its large neighbour does.
    doubt = belief.count_variances + np.square(_CROSSING * belief.counts.mean())
    surprise = np.square(sides[0] - belief.counts) - counts.sigma[:k] ** 2
    inside, variances = blend(belief.counts, np.maximum(doubt, surprise), sides[0], counts.sigma[:k] ** 2)
    outside = _clear(counts).reshape(-1, k)[1:].sum(axis=0)

    def mean(total: Total, expected_variance: Floats | float) -> tuple[Floats, Floats]:
        """Each segment's mean row, shrunk towards zero, and the variance left in one of its values."""
        sizes = inside.clip(min=1)
        seen, noise = total.values.reshape(k, -1) / sizes[:, None], np.square(total.sigma / sizes)
        excess, chance = np.square(seen).mean(axis=1) - noise, noise * np.sqrt(2 / seen.shape[1])
        # In a tiny segment a chance excess dwarfs any true one, so only one beyond doubt counts in full.
        beyond_noise = np.maximum(np.minimum(excess - chance, 4 * expected_variance), excess - 5 * chance)
        means, left = blend(
            np.zeros_like(seen), np.maximum(expected_variance, beyond_noise)[:, None], seen, noise[:, None]
        )
        return means, left[:, 0]

    wave_share = fine.shape[1] / len(fine)
    doubts = np.square([s.curve_error for s in expected]) + 1e-4
    moves, left = mean(offs, doubts * _IN_WAVES * len(fine) / fine.shape[1])
    moves = moves @ fine.T
    curves, curve_errors = (
        curves + moves,
        _CLIPPING * np.sqrt(left * wave_share + doubts * (1 - _IN_WAVES) * (wave_share < 1)),
    )
    variance = np.square(spreads) * (1 + mean(squares, 0.3)[0] @ coarse.T) - np.square(moves)
    round_ones = inside.clip(min=1)[:, None, None] * np.eye(axes.shape[1])
    departures, unsure = mean(products._replace(values=products.values - round_ones), 0.02)
    whitened = [
        denoised(np.eye(len(each)) + each, 0) + (np.sqrt(v) + 1e-6) * np.eye(len(each))
        for each, v in zip(departures.reshape(widths.shape), unsure, strict=True)
    ]
    rest = np.eye(len(axes)) - axes @ axes.T
    segments = segments_of(
        site.settings,
        (inside + outside).clip(min=0),
        # Noise must not make a segment export.
        np.where((curves < 0) & (curves > -2 * curve_errors[:, None]), 0, curves),
        np.sqrt(variance.clip(min=0 if door.exact else np.square(spreads) / 9)),
        log_kwh + mean(energy, 0.25)[0][:, 0],
        basis.restore(centres)[:, -len(basis.column_scales) :],
        customers_error=np.sqrt(variances + (outside > 0) * counts.sigma[:k] ** 2),
        curve_error=curve_errors,
        centre_error=np.sqrt(belief.centre_variances),
        covariance=rest @ assumed @ rest + (axes @ widths) @ np.array(whitened) @ (axes @ widths).transpose(0, 2, 1),
    )
    evidence = Evidence(
        repeats=_clear(repeats).reshape(k, k).round().astype(int).tolist(),
        margins=_clear(margins).round().astype(int).tolist(),
    )
    within = np.append(0, np.cumsum(_clear(distances) + 1e-6))
    median, radius = np.interp(np.array([0.5, 1]) * MATCHED_SHARE * within[-1], within, _DISTANCE_EDGES * typical)
    mean_square = max(errors.values.item(), errors.sigma[0], 1e-6) / max(inside.sum(), 1)
    reach = Reach(radius=radius, median=median, mean_square=mean_square)
    changes = _changes(earlier, *moved) if earlier else None
    return Description(segments, inside.clip(min=0), evidence, reach, changes)


def _moving(site: Customers, labels: Ints, earlier_k: int, k: int, shares: dict[str, float]) -> list[Rows]:
    was = np.full(len(labels), -1) if site.baseline is None else site.baseline
    return [
        Rows.counting(np.where(was < 0, -1, k * was + labels), earlier_k * k, shares["moves"]),
        Rows.counting(np.where(was < 0, -1, was != labels), 2, shares["movers"]),
    ]


def _changes(earlier: Model, moves: Total, movers: Total) -> Changes:
    """Small moves drown in the noise one by one, so they are also counted together."""
    counted = max(movers.values.sum(), 3 * movers.sigma[0], 1)
    return Changes(
        since=earlier.fit_version,
        moves=_clear(moves).round().astype(int).reshape(earlier.k, -1).tolist(),
        moves_error=moves.sigma[0].round(1),
        moved=np.clip(movers.values[1, 0] / counted, 0, 1).round(4),
        moved_error=np.round(movers.sigma[0] / counted, 4),
    )


def _clear(counts: Total) -> Floats:
    """Counts, without those that may be noise alone: cutting off only the negative ones would add customers."""
    return np.where(counts.values[:, 0] > 1.5 * counts.sigma, counts.values[:, 0], 0)


def _rounded(covariance: Floats | None, radius: float) -> Floats:
    """With the given RMS radius, and no axis so narrow that a few customers would be far out along it."""
    assert covariance is not None
    wider = (
        covariance
        + 0.02 * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
        + 1e-6 * np.eye(len(covariance))
    )
    return wider * radius**2 / np.trace(wider)
