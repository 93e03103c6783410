"""Agreeing on one basis: the pooled means, then spreads to clip by, then the covariance, which the leader solves."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.errors import LoadmeshError
from loadmesh.features.basis import Basis, Moments, fit_basis
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.smooth import waves_for
from loadmesh.features.vectors import plain_columns
from loadmesh.federation import shares
from loadmesh.federation.checks import ENERGY_EDGES, Check, Outline, energy_bins, stand_checks
from loadmesh.federation.customers import Customers
from loadmesh.privacy.door import Door, Total
from loadmesh.privacy.rows import Rows

# Round figures for a mixed customer base. They only set where rows are clipped, and need not be right.
_TYPICAL_INDICES = np.array([0.55, 0.7, 1.25, 1.0, 0.8, 1.3, 0.55])
_INDEX_SPREADS = np.array([0.15, 0.15, 0.35, 0.3, 0.4, 0.6, 0.2])
_EXTRAS = {"size": (2.5, 1.0), "swing": (0.2, 0.25)}  # typical value and spread
_SHAPE_RMS = 0.45
_INDEX_LENGTH = 4.5
_INDEX_WEIGHT = 0.45
_REACH = 1.5
# About so much of the variance is left after clipping at that many mean lengths.
_LEFT = 0.8
_CORRELATION = 0.3  # usual between two waves or indices
_MAIN_SHARE = 0.975


class Pooled(NamedTuple):
    basis: Basis
    covariance: Floats  # of the features
    customers: float
    daily_kwh: float  # a typical customer's


async def agree_on_basis(site: Customers, confirmed: Collection[Check], door: Door) -> Pooled:
    extras, plain = (
        np.array([_EXTRAS[name] for name in site.settings.extras]).reshape(-1, 2),
        len(plain_columns(site.settings)),
    )
    width = site.vectors.shape[1] - plain
    longest = np.array([_SHAPE_RMS * np.sqrt(width), _INDEX_LENGTH])
    typical, spreads = (
        np.r_[np.zeros(width), _TYPICAL_INDICES, extras[:, 0]],
        np.r_[np.ones(width), _INDEX_SPREADS, extras[:, 1]],
    )
    own: list[Rows] = []

    def halves(origin: Floats) -> list[Floats]:
        return np.hsplit(np.nan_to_num(site.vectors - origin, copy=False) / spreads, [width])

    def means() -> list[Rows]:
        shapes, indices = halves(typical)
        own[:] = [
            Rows.counting(np.zeros(len(site), np.int64), 1, 0.15 * shares.MEANS),
            Rows(shapes, longest[0], 0.4 * shares.MEANS),
            Rows(indices, longest[1], 0.2 * shares.MEANS),
            Rows.counting(energy_bins(site.profiles.whole), len(ENERGY_EDGES) - 1, 0.25 * shares.MEANS),
        ]
        return own

    count, shapes, indices, energy = await door.sum("means", means)
    customers = max(count.values.item(), 1.0)
    mean = typical + spreads * np.append(shapes.values, indices.values) / customers

    def lengths() -> list[Rows]:
        each = np.column_stack([np.linalg.norm(half, axis=1) for half in halves(mean)])
        return [Rows(each / longest, 1.2, shares.SPREADS)]

    (length,) = await door.sum("spreads", lengths)
    usual = longest * np.maximum(length.values[0] / customers, max(2 * length.sigma[0] / customers, 0.02))
    smooth = waves_for(width, customers / max(door.sigma(shares.COVARIANCE), 1e-9))
    # Columns that take a centred vector to the row that is sent, and rows that take that back.
    forth = np.zeros((len(mean), smooth.shape[1] + plain))
    forth[:width, :-plain], forth[width:, -plain:] = (
        smooth / usual[0],
        np.diag(_INDEX_WEIGHT / usual[1] / spreads[width:]),
    )
    back = (forth / np.square(forth).sum(axis=0)).T

    def products() -> list[Rows]:
        own.append(
            Rows(
                np.nan_to_num(site.vectors - mean, copy=False) @ forth,
                _REACH * np.hypot(1, _INDEX_WEIGHT),
                shares.COVARIANCE,
                products=True,
            )
        )
        return own[-1:]

    (scatter,) = await door.sum("covariance", products)
    covariance = back.T @ _sharpened(scatter.values[0] / customers, scatter.sigma[0] / customers) @ back
    covariance /= 1 if door.exact else _LEFT

    def outlines() -> tuple[Outline, Outline]:
        """This site's and all the others'. They stay here."""
        mine = [rows.in_own_units(rows.added(door.longest)) for rows in own]
        totals: list[Total] = [count, shapes, indices, energy, scatter]
        rest = [total.values - part for total, part in zip(totals, mine, strict=True)]

        def outline(sums: Sequence[Floats], noise: float) -> Outline:
            size = max(sums[0].item(), 1.0)
            centre = sums[1][0] / size
            about_pooled = (back.T @ denoised(sums[4][0] / size, 0) @ back)[:width, :width]
            spread = denoised(about_pooled - np.outer(centre - mean[:width], centre - mean[:width]), 0)
            errors = np.array([shapes.sigma[0] / size, scatter.sigma[0] / size * usual[0] ** 2, energy.sigma[0]])
            return Outline(size, centre, spread, sums[3][:, 0], *(noise * errors))

        return outline(mine, 0), outline(rest, 1)

    await stand_checks(*await door.compute(outlines), confirmed, door)
    moments = Moments(1, mean, covariance + np.outer(mean, mean), (np.diag(covariance) + mean**2)[width:])
    basis = await _shared(moments, site.settings, door)
    everyone = Outline(customers, mean[:width], covariance, energy.values[:, 0], energy_noise=energy.sigma[0])
    return Pooled(basis, basis.matrix.T @ covariance @ basis.matrix, customers, everyone.daily_kwh)


def _sharpened(covariance: Floats, noise: float) -> Floats:
    """Two waves that each vary little cannot vary much together, so what is seen of that is mostly noise."""
    variances = np.diag(denoised(covariance, noise))
    likely = _CORRELATION**2 * np.outer(variances, variances)
    gain = likely / np.maximum(likely + noise**2 / 2, 1e-300)
    np.fill_diagonal(gain, 1)
    return denoised(gain * covariance, noise * np.sqrt(np.square(gain).mean()))


def denoised(covariance: Floats, noise: float) -> Floats:
    """Without what `noise` on its entries adds to its variances, and with none of them negative."""
    seen, axes = np.linalg.eigh(covariance)
    # Noise alone spreads eigenvalues up to this edge, and lifts a true λ beyond it to λ + edge² / 4λ.
    edge = noise * np.sqrt(2 * len(seen))
    variances = np.where(
        seen > edge,
        (seen + np.sqrt((seen**2 - edge**2).clip(min=0))) / 2,
        ((seen + edge) / 4).clip(min=0) ** 2 / (edge / 2 + 1e-300),
    )
    return (axes * variances) @ axes.T


def main_axes(covariance: Floats, door: Door) -> Floats:
    """Columns along which a private run sends residuals. The features are so correlated that the rest hold little."""
    if door.exact:
        return np.eye(len(covariance))
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(covariance))
    axes = axes[:, : np.searchsorted(np.cumsum(variances), _MAIN_SHARE * variances.sum()) + 1]
    # Every CPU must give each the same sign.
    return axes * np.sign(np.cos(np.arange(len(axes))) @ axes)


async def _shared(moments: Moments, settings: FeatureSettings, door: Door) -> Basis:
    """Eigenvectors differ from CPU to CPU, so all take the leader's. Beside the noise, a byte a weight is ample."""
    kind, width = np.dtype("<f4" if door.exact else "<f2"), len(moments.sums) - len(moments.squares)
    weight, ends = kind if door.exact else np.dtype("i1"), np.cumsum([len(moments.sums), len(moments.squares), 1, 1])
    size = int(ends[-1]) * kind.itemsize

    def packed() -> bytes:
        found = fit_basis(moments, settings.components, settings.shape_weight, settings.extras.values())
        axes = found.components
        axes = axes if door.exact else np.rint(127 * axes / np.abs(axes).max(axis=1, keepdims=True))
        parts = found.mean, found.column_scales, found.shape_scale, found.explained
        return np.concatenate(parts, axis=None).astype(kind).tobytes() + axes.astype(weight).tobytes()

    sent = await door.share("basis", packed, size + settings.components * width * weight.itemsize)
    mean, scales, (scale,), (explained,) = np.split(np.frombuffer(sent[:size], kind).astype(np.float64), ends[:-1])
    axes = np.frombuffer(sent[size:], weight).astype(np.float64).reshape(-1, width)
    # The squares of whole numbers add up exactly, in any order.
    axes = axes if door.exact else axes / np.sqrt(np.square(axes).sum(axis=1, keepdims=True)).clip(min=1)
    try:
        return Basis(mean=mean, components=axes, shape_scale=scale, column_scales=scales, explained=explained)
    except ValueError as error:
        raise LoadmeshError(f"The leading site shared a malformed basis: {error}", code="bad_sum") from None
