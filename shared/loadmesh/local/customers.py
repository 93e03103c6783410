"""Customers as points: the features of a federated run, on the site's own basis."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from loadmesh.arrays import Ints
from loadmesh.features.extraction import load_vectors, own_basis
from loadmesh.features.profiles import make_profiles
from loadmesh.federation.cohorts import Cohorts
from loadmesh.federation.segments import describe, segment_sums
from loadmesh.federation.snapshot import Snapshot, require_enough
from loadmesh.local.points import SitePoints
from loadmesh.model import Segment
from loadmesh.readings.load import Load
from loadmesh.settings import FeatureSettings, Weekday


def customer_points(load: Load, settings: FeatureSettings, weekend: Sequence[Weekday]) -> SitePoints:
    require_enough(len(load.meter_ids))
    profiles = make_profiles(load.hourly, load.first_day, weekend)
    vectors = load_vectors(load, profiles.whole, settings, weekend)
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
        meter_ids=load.meter_ids,
        vectors=vectors,
        basis=basis,
        describe=segments,
        excluded=load.excluded,
        remembered={"weekend": tuple(weekend), "raw_from": load.first_day if is_raw else None},
        load=load,
        profiles=None if is_raw else profiles,
    )
