"""Customers as points: the features of a federated run, on the site's own basis."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from loadmesh.analysis.points.site_points import SitePoints
from loadmesh.arrays import Floats, Ints
from loadmesh.features.definition import FeatureSettings, Weekday
from loadmesh.features.extraction import load_vectors, own_basis
from loadmesh.features.profiles import PeriodProfiles, Profiles, make_profiles
from loadmesh.federation.cohorts import Cohorts
from loadmesh.federation.segments import describe, segment_sums
from loadmesh.federation.snapshot import Snapshot
from loadmesh.model.record import Segment
from loadmesh.readings.load import Load


def customer_points(loads: Sequence[Load], settings: FeatureSettings, weekend: Sequence[Weekday]) -> SitePoints:
    """The customers of one site, or of several pooled in their order."""
    each = [make_profiles(load.hourly, load.first_day, weekend) for load in loads]
    profiles = PeriodProfiles(*(Profiles(_stacked([p.values for p in part])) for part in zip(*each, strict=True)))
    vectors = _stacked([load_vectors(load, p.whole, settings, weekend) for load, p in zip(loads, each, strict=True)])
    basis = own_basis(vectors, settings)

    @cache
    def singly() -> Cohorts:
        """Nothing is sent, so each customer is a cohort."""
        return Cohorts.of(Snapshot(profiles, np.arange(len(vectors) + 1)), vectors, basis)

    def segments(labels: Ints, k: int) -> list[Segment]:
        sums = segment_sums(singly(), labels, np.bincount(labels, minlength=k))
        return describe([np.asarray(quantity.values) for quantity in sums], 1) or []

    is_raw = settings.profile == "raw"
    return SitePoints(
        kind="customers",
        meter_ids=[meter for load in loads for meter in load.meter_ids],
        vectors=vectors,
        basis=basis,
        describe=segments,
        excluded={meter: reason for load in loads for meter, reason in load.excluded.items()},
        remembered={"weekend": tuple(weekend), "raw_from": loads[0].first_day if is_raw else None},
        load=loads[0] if len(loads) == 1 else None,
        profiles=None if is_raw else profiles,
    )


def _stacked(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
