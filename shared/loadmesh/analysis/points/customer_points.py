"""Customers as points: the features of a federated run, on the site's own basis."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from loadmesh.analysis.points.site_points import SitePoints
from loadmesh.arrays import Floats, Ints, sum_by
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.extraction import load_vectors, own_basis
from loadmesh.features.profiles import PeriodProfiles, Profiles, make_profiles
from loadmesh.features.seasons import is_year
from loadmesh.features.site_calendar import Calendar
from loadmesh.features.vectors import log_daily_kwh, plain_columns
from loadmesh.model.record import Segment
from loadmesh.model.segments import segments_of
from loadmesh.readings.load import Load


def customer_points(loads: Sequence[Load], settings: FeatureSettings, calendar: Calendar) -> SitePoints:
    """The customers of one site, or of several pooled in their order."""
    settings = settings.settled(is_year([month.month - 1 for month in load.months] for load in loads))
    each = [make_profiles(load.hourly, load.first_day, calendar) for load in loads]
    profiles = PeriodProfiles(*(Profiles(_stacked([p.values for p in part])) for part in zip(*each, strict=True)))
    vectors = _stacked([load_vectors(load, p.whole, settings, calendar) for load, p in zip(loads, each, strict=True)])
    basis = own_basis(vectors, settings)

    is_raw = settings.profile == "raw"
    return SitePoints(
        kind="customers",
        meter_ids=[meter for load in loads for meter in load.meter_ids],
        vectors=vectors,
        basis=basis,
        describe=partial(exact_segments, settings, profiles.whole, vectors),
        excluded={meter: reason for load in loads for meter, reason in load.excluded.items()},
        remembered=dict(calendar) | {"raw_from": loads[0].first_day if is_raw else None},
        load=loads[0] if len(loads) == 1 else None,
        profiles=None if is_raw else profiles,
        dates=profiles.whole,
        settings=settings,
    )


def exact_segments(
    settings: FeatureSettings, profiles: Profiles, vectors: Floats, labels: Ints, k: int
) -> list[Segment]:
    sizes = np.bincount(labels, minlength=k).astype(np.float64)

    def mean(values: Floats) -> Floats:
        return sum_by(labels, values, k) / sizes[:, None]

    curves = mean(profiles.week)
    spreads = np.sqrt((mean(np.square(profiles.week, dtype=np.float64)) - curves**2).clip(min=0))
    log_kwh = mean(log_daily_kwh(profiles.level)[:, None])[:, 0]
    plain = vectors[:, -len(plain_columns(settings)) :]
    indices = mean(np.nan_to_num(plain)) / mean(1.0 * ~np.isnan(plain)).clip(min=1e-9)
    return segments_of(settings, sizes, curves, spreads, log_kwh, indices)


def _stacked(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
