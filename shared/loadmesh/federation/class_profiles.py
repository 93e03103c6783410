"""Class profiles, in three sums: the months of all customers, how each segment's differ, and single days.

Each sum is of what is left once the ones before it are taken off, in harmonics. A row starts with its customer's
weight in each month, so clipping only lowers that weight, and a gap counts for nothing.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple, get_args

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.site_calendar import Calendar, Hemisphere
from loadmesh.federation import shares
from loadmesh.federation.part import Part
from loadmesh.federation.residuals import Residuals, residuals
from loadmesh.model.expected_year import corrected, expected_table
from loadmesh.model.record import Model
from loadmesh.model.year import DAILY_WAVES, ClassProfiles, Year, harmonics, northern_months
from loadmesh.privacy.door import Door
from loadmesh.privacy.rows import LazyRows, Rows
from loadmesh.solvers.closeness import closeness

_SHARES = {"shared": 0.35, "segments": 0.17, "days": 0.48}
# Customers count by their energy, as they do in a sum of loads, up to this many times their segment's typical.
_FULL_WEIGHT = 2.0
_BOUND = 0.35  # of a row, where one of full weight and usual spread has length 1
_WEIGHTS_PART = 0.22  # of that length
# A month is spoken for if it has this share of the fullest month's readings.
_COVERED = 0.3
_CURVE_ERROR = 0.018
_CURVE_WAVES = {"shared": 8, "segments": 3}
_MOST_DAYS = 366


class _Waves(NamedTuple):
    """Round figures, in mean loads, for each coefficient's RMS. They divide up the budget, and need not be right."""

    spread: Floats  # in one customer
    signal: Floats  # in the mean of many
    band: Ints  # the signal's size is corrected from the totals, band by band


async def release(part: Part) -> Model:
    site, model, door = part.site, part.model, part.door
    assert model and site.year
    labels = await door.compute(lambda: closeness(site.points(model.basis), model.centres).labels)
    return model.model_copy(update={"class_profiles": await class_profiles(site.year, labels, model, door)})


async def class_profiles(site: Year, labels: Ints, model: Model, door: Door) -> ClassProfiles:
    # Slow to import, and every node loads this module.
    from scipy.fft import dct, idct

    segments, period = model.segments, model.period
    assert period
    first_day = max(period.first, period.last - timedelta(_MOST_DAYS - 1))
    days, k = (period.last - first_day).days + 1, len(segments)
    month = northern_months(site.calendar, first_day, days)
    cell, offset = 2 * month + site.calendar.is_off(first_day, days), (first_day - site.first_day).days
    full_kw = _FULL_WEIGHT * np.array([(segment.daily_kwh or 24) / 24 for segment in segments])
    found = ClassProfiles(table=expected_table(segments), months=[], first_day=first_day, last_day=period.last)
    forth = np.kron(np.kron(harmonics(12), harmonics(2)), harmonics(24))
    quick_forth, daily_waves = forth.astype(np.float32) / 24, harmonics(24)[:, :DAILY_WAVES].astype(np.float32)

    async def mean(
        kind: str, waves: _Waves, coefficients: Callable[[Residuals], Floats], groups: Ints, size: int
    ) -> tuple[Floats, Floats]:
        """For each group: the mean coefficients, and its weight in each month over that in the fullest."""
        expected = found.hourly(site.calendar, first_day, days).astype(np.float32, order="C")
        own_share = shares.PROFILES * _SHARES[kind]
        stretch = _stretch(waves, door.sigma(own_share) * (k if kind == "segments" else 1) / door.customers)

        def rows(chosen: slice) -> Floats:
            own = residuals(site.hourly[chosen], offset, expected, labels[chosen], cell)
            weights = np.minimum(own.level / full_kw[labels[chosen]], 1)[:, None]
            return weights * np.hstack([_WEIGHTS_PART / np.sqrt(12) * own.months, stretch * coefficients(own)])

        lazy = LazyRows(rows, (len(labels), 12 + len(stretch)), 24 * days)
        part = Rows(lazy, _BOUND, own_share, groups, size)
        (total,) = await door.sum(f"class profiles: {kind}", lambda: [part])
        monthly, sums = np.hsplit(total.values, [12])
        monthly, error = monthly * np.sqrt(12) / _WEIGHTS_PART, total.sigma[:, None] * np.sqrt(12) / _WEIGHTS_PART
        cover = _cover(monthly, error)
        weight = (monthly * cover).sum(axis=1, keepdims=True) / (np.square(cover).sum(axis=1, keepdims=True) + 1e-9)
        scale = np.maximum(weight, error + 1e-9) * stretch
        return _shrunk(sums / scale, total.sigma[:, None] / scale, waves), cover * (weight > error)

    def by_month(own: Residuals) -> Floats:
        # In proportion to the hours that were read, as the weights are.
        part = own.months.repeat(2, axis=1)[:, :, None]
        return (own.sums / own.counts.clip(min=1) * part).reshape(len(part), -1) @ quick_forth

    def by_day(own: Residuals) -> Floats:
        sizes = dct((own.off.reshape(-1, 24) @ daily_waves).reshape(-1, days, DAILY_WAVES), axis=1, norm="ortho")
        return sizes.reshape(len(sizes), -1) / np.sqrt(24 * days)

    covers = {}
    for kind, groups, size in (("shared", np.zeros_like(labels), 1), ("segments", labels, k)):
        moves, cover = await mean(kind, _monthly_waves(kind), by_month, groups, size)
        covers[kind] = cover
        moves = 24 * (moves @ forth.T).reshape(-1, 12, 2, 24) / cover.clip(min=_COVERED)[:, :, None, None]
        found = found.model_copy(update={"table": found.table + moves})
    table = corrected(found.table, segments)
    found = found.model_copy(
        update={"table": table, "months": (np.flatnonzero(covers["shared"][0] >= _COVERED) + 1).tolist()}
    )

    hemispheres = get_args(Hemisphere)
    own = np.full(len(labels), hemispheres.index(site.calendar.hemisphere))
    moves, each = await mean("days", _daily_waves(days), by_day, own, 2)
    daily = {}
    for hemisphere, sizes, cover in zip(hemispheres, moves, each, strict=True):
        if cover.any():
            read = cover[northern_months(Calendar(hemisphere=hemisphere), first_day, days)].clip(min=_COVERED)
            sizes = idct(sizes.reshape(days, -1), axis=0, norm="ortho") * np.sqrt(24 * days)
            daily[hemisphere] = (sizes / read[:, None]).round(3)
    return found.model_copy(update={"daily": daily})


def _stretch(waves: _Waves, noise: float) -> Floats:
    """Factors that give a usual row length 1, and leave least error: what would drown in `noise` gets next to none."""
    levels = np.geomspace(1e-3, 1e3, 200)[:, None] / waves.spread.sum()
    powers = (levels / waves.spread - np.square(noise / waves.signal)).clip(min=1e-4)
    lengths = powers @ np.square(waves.spread)
    best = np.abs(np.log(lengths)).argmin()
    return np.sqrt(powers[best] / lengths[best])


def _cover(monthly: Floats, error: Floats) -> Floats:
    """Each month's weight over the fullest's. Months that the noise cannot tell from full ones count as full."""
    usual = np.quantile(monthly, 0.6, axis=1, keepdims=True).clip(min=1e-9)
    return np.where(monthly > usual - 3 * error, 1, monthly / usual).clip(min=0)


def _shrunk(seen: Floats, noise: Floats, waves: _Waves) -> Floats:
    """Each coefficient, by the share of it that is signal."""
    signal, squares = np.square(waves.signal), np.square(noise) + 1e-18
    sizes = np.ones(waves.band.max() + 1)
    for _ in range(3):
        trust = signal / np.square(sizes[waves.band] * signal + squares)
        above = np.bincount(waves.band, (trust * (np.square(seen) - squares)).sum(axis=0))
        # The round figures count as a few observations.
        sizes = ((above + 4) / (np.bincount(waves.band, (trust * signal).sum(axis=0)) + 4)).clip(min=0.05)
    signal = sizes[waves.band] * signal
    return seen * signal / (signal + squares)


def _monthly_waves(kind: str) -> _Waves:
    yearly, day_off, daily = ((np.indices((12, 2, 24)).reshape(3, -1) + 1) // 2).astype(np.float64)
    spread = 0.008 + 0.17 / (1 + 0.9 * yearly) / (1 + 0.4 * daily) / (1 + day_off)
    if kind == "segments":
        signal = 0.05 / (1 + np.square(yearly) / 2) / (1 + 0.5 * daily) ** 1.5 / (1 + 3 * day_off)
    else:
        signal = 0.05 / (1 + np.square(yearly) / 4) ** 0.75 / (1 + np.square(daily) / 4) / (1 + 2 * day_off)
    # A published curve is smooth, so its error lies in quick waves and in the day off as much as in slow ones.
    signal = np.where(yearly == 0, _CURVE_ERROR / (1 + np.square(daily / _CURVE_WAVES[kind])), signal)
    band = np.minimum(yearly, 2) + 3 * day_off + 6 * np.minimum(daily // 2, 3)
    return _Waves(spread, signal, band.astype(np.int64))


def _daily_waves(days: int) -> _Waves:
    """A day's harmonics, over cosines of the period from the slowest to the quickest."""
    pace, wave = np.indices((days, DAILY_WAVES)).reshape(2, -1)
    daily, slow = (wave + 1) // 2, 1 / (0.06 + pace / days)
    spread = 0.25 / (1 + 0.3 * daily) * np.sqrt((0.4 + 0.25 * slow) / days)
    signal = 0.03 / (1 + daily) ** 1.2 * np.sqrt(slow / days)
    band = 4 * np.searchsorted([0.07, 0.2, 0.5], pace / days) + daily
    return _Waves(spread, signal, band)
