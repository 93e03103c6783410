"""Meter-days as points.

A normal, a reduced and a shut-down day differ in level more than in shape, and a day of zeros has no shape. So by
default a day keeps its level, relative to a full day of the same meter.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from loadmesh.analysis.points.site_points import SitePoints, distinct_names, require_meters
from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError, option
from loadmesh.features.basis import Moments, fit_basis
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.names import Shape, name_segments
from loadmesh.model.flows import EXPORT, IMPORT, daily_flows
from loadmesh.model.record import DayLevel, Segment
from loadmesh.readings.load import Load

MIN_DAYS = 7
MAX_DAYS = 5_000_000
# Above the median, so that it is a working day even at a plant that stands still half of the time.
_FULL_DAY_QUANTILE = 0.75
# No hour counts for more than this many times the load that it is measured against.
_HIGHEST = 24.0
_SOME_EXPORT = 0.02
# Names by a segment's load over that of a full day.
_NAMES = ((0.25, "Shut-down days"), (0.75, "Reduced days"), (1.35, "Normal days"), (np.inf, "High days"))


@dataclass(frozen=True)
class MeterDays:
    """One row for each complete day."""

    meter_ids: list[str]
    days: list[str]
    kw: Floats  # (rows, 24)
    meter: Ints  # each row's place in `full_day_kw`
    full_day_kw: dict[str, float]
    excluded: list[tuple[str, str, str]]

    @property
    def full(self) -> Floats:
        return np.array(list(self.full_day_kw.values()))[self.meter]

    def vectors(self, level: DayLevel) -> Floats:
        """The signed square root keeps one tall hour from outweighing the rest of the day."""
        curves = self.kw
        if level != "absolute":
            scale = self.full if level == "relative" else np.abs(self.kw).mean(axis=1).clip(min=1e-300)
            curves = (self.kw / scale[:, None]).clip(-_HIGHEST, _HIGHEST)
        return np.copysign(np.sqrt(np.abs(curves)), curves)


def meter_days(load: Load, known_kw: Mapping[str, float]) -> MeterDays:
    """A meter in `known_kw` keeps that full day: measured against itself, a week of standstill would look normal."""
    require_meters(load.meter_ids, load.excluded)
    hours = 24 - np.isnan(hourly := load.hourly[:]).sum(axis=2)
    meter, day = np.nonzero(hours == 24)
    if not len(meter):
        raise InputError("No day has readings in all of its 24 hours. `loadmesh inspect` shows the gaps.")
    if len(meter) > MAX_DAYS:
        raise InputError(
            f"There are {len(meter):,} meter-days and the limit is {MAX_DAYS:,}. "
            f"Choose a period with {option('start')} and {option('end')}."
        )
    ids = np.array(load.meter_ids, object)
    dates = (np.datetime64(load.first_day) + np.arange(hours.shape[1])).astype(str).astype(object)
    seen = hours > 0
    begun, not_ended = seen.cumsum(axis=1) > 0, seen[:, ::-1].cumsum(axis=1)[:, ::-1] > 0
    excluded = [
        (ids[m], dates[d], f"incomplete: readings in {hours[m, d]} of 24 hours")
        for m, d in zip(*np.nonzero((hours < 24) & begun & not_ended), strict=True)
    ]
    full = {name: known_kw.get(name, kw) for name, kw in zip(load.meter_ids, _full_days(hourly).tolist(), strict=True)}
    kw = hourly[meter, day].astype(np.float64)
    return MeterDays(ids[meter].tolist(), dates[day].tolist(), kw, meter, full, excluded)


def _full_days(hourly: Floats) -> Floats:
    """For each meter, a high quantile of the mean absolute load of its complete days that have any."""
    levels = np.abs(hourly).mean(axis=2, dtype=np.float64)
    levels = np.sort(np.where(levels > 0, levels, np.inf), axis=1)
    counts = np.isfinite(levels).sum(axis=1)
    full = levels[np.arange(len(levels)), (counts * _FULL_DAY_QUANTILE).astype(int)]
    return np.where(counts > 0, full, 1.0)


def day_points(load: Load, settings: FeatureSettings, level: DayLevel) -> SitePoints:
    found = meter_days(load, {})
    if len(found.days) < MIN_DAYS:
        raise InputError(
            f"There are {len(found.days)} complete days, and {option('by', 'day')} needs at least {MIN_DAYS}."
        )
    vectors = found.vectors(level)
    return SitePoints(
        kind="days",
        meter_ids=found.meter_ids,
        vectors=vectors,
        basis=fit_basis(Moments.of(vectors, 0), settings.components, 1.0),
        describe=lambda labels, k: _segments(found, labels, k, level),
        excluded=load.excluded,
        remembered={"day_level": level, "full_day_kw": found.full_day_kw if level == "relative" else {}},
        load=load,
        days=found.days,
        excluded_days=found.excluded,
    )


def _segments(found: MeterDays, labels: Ints, k: int, level: DayLevel) -> list[Segment]:
    size, sent = np.abs(found.kw).mean(axis=1), -found.kw.clip(max=0).mean(axis=1)
    scale = size.clip(min=1e-300) if level == "ignore" else found.full
    generates = (np.bincount(found.meter, sent) > _SOME_EXPORT * np.bincount(found.meter, size))[found.meter]
    segments, kinds = [], []
    for rows in (labels == number for number in range(k)):
        curves = (found.kw[rows] / scale[rows, None]).clip(-_HIGHEST, _HIGHEST)
        flow, export = 24 * size[rows].mean(), 24 * sent[rows].mean()
        indices = {"level": (size / found.full)[rows].mean(), IMPORT: flow - export, EXPORT: export}
        segments.append(
            Segment(
                name="",
                customers=len(curves),
                curve=curves.mean(axis=0).round(5),
                spread=curves.std(axis=0).round(5),
                daily_kwh=float(f"{flow:.6g}"),
                indices={name: float(f"{value:.6g}") for name, value in indices.items()},
            )
        )
        # Behind a generator, the meter's level follows the weather and says nothing of use.
        is_masked = generates[rows].mean() > 0.25 or Shape.of(segments[-1].curve).exports
        kinds.append("" if is_masked else _kind(segments[-1], level, len(found.full_day_kw)))
    return [s.model_copy(update={"name": name}) for s, name in zip(segments, _names(segments, kinds), strict=True)]


def _kind(segment: Segment, level: DayLevel, meters: int) -> str:
    """From the figures that a report shows. Empty if the days' shape is all that can be named."""
    if level == "ignore":
        return "" if segment.curve.any() else "Days with no load"
    if level == "absolute" and meters > 1:
        return f"Days of about {float(f'{daily_flows(segment).net:.2g}'):,g} kWh"
    return next(name for limit, name in _NAMES if segment.curve.mean() < limit)


def _names(segments: list[Segment], kinds: list[str]) -> list[str]:
    """Days of one kind are told apart by their shape, and then by their level."""
    names = list(kinds)
    for kind in set(kinds):
        group = [i for i, other in enumerate(kinds) if other == kind]
        if len(group) > 1 or not kind:
            for i, shape in zip(group, name_segments([segments[i].curve for i in group]), strict=True):
                unnumbered = shape.partition(" (")[0]
                names[i] = f"{kind}: {unnumbered.lower()}" if kind else unnumbered
    levels = [
        f"{name} ({segment.indices['level']:.0%} of a full day)" for name, segment in zip(names, segments, strict=True)
    ]
    return distinct_names(names, levels)
