"""Someone who sees every total tries to single out a customer by differencing."""

import itertools
from functools import cache

import numpy as np
import pytest

from loadmesh.features.profiles import PeriodProfiles, make_profiles, mean_day
from loadmesh.federation.cohorts import feature_bound
from loadmesh_node.snapshots import SnapshotStore
from tests.data import loads
from tests.in_memory import Federation, features_of, profiles_of


@cache
def swiss():
    return [profiles_of(load) for load in loads("swiss").values()]


def clusters_in(federation, model):
    """Every (count, sum of features) that the rounds made public."""
    unit = 2.0 ** -np.floor(np.log2((2**31 - 1024) / (feature_bound(model.basis) * model.customers)))
    seen = []
    for kind, words in federation.seen:
        if kind == "cluster counts and sums":
            counts, sums = np.split(words.view(np.int32), [len(words) // 13])
            seen.append(np.column_stack([counts, sums.reshape(-1, 12) * unit]))
    return np.concatenate(seen)


def isolated(clusters, features):
    """The customers whose features are the difference of two totals."""
    clusters, found = np.unique(clusters, axis=0), set()
    for count in np.unique(clusters[:, 0]):
        larger, smaller = clusters[clusters[:, 0] == count + 1, 1:], clusters[clusters[:, 0] == count, 1:]
        for difference in (larger[:, None] - smaller).reshape(-1, 12):
            found.update(np.flatnonzero(np.abs(features - difference).max(axis=1) < 1e-3))
    return found


def observed(floor, runs):
    federation, clusters = Federation.of(swiss(), floor), []
    for seed, k in runs:
        federation.seen.clear()
        model = federation.fit(seed=seed, k=k)
        clusters.append(clusters_in(federation, model))
    return np.concatenate(clusters), np.concatenate([features_of(model, site) for site in swiss()]), federation


def test_without_cohorts_the_rounds_of_one_run_give_customers_away():
    assert isolated(*observed(1, [(0, 4)])[:2])


def test_with_cohorts_no_rounds_of_any_runs_do():
    clusters, features, _ = observed(5, itertools.product(range(4), (3, 4, 6)))
    assert not isolated(clusters, features)


def test_cohorts_hold_whatever_the_plan():
    """If every total adds whole cohorts of five, so does any combination of totals."""
    sites = [PeriodProfiles(*(part[: len(part) // 5 * 5] for part in site)) for site in swiss()]
    federation = Federation.of(sites)
    for seed, k, solver, profile in [(0, 3, "kmeans", "week"), (1, 5, "deg", "day"), (2, 6, "minmax", "week")]:
        federation.fit(seed=seed, k=k, solver=solver, features={"profile": profile})
    totals = [(kind, words) for kind, words in federation.seen if kind.startswith(("cluster", "summary", "finer"))]
    counts = [words[: len(words) // 13 if kind.startswith("cluster") else 96] for kind, words in totals]
    assert len(counts) > 10 and not (np.concatenate(counts) % 5).any()


@pytest.mark.parametrize("floor", [1, 5])
def test_withdrawing_a_meter_shows_its_shape_only_without_cohorts(tmp_path, floor):
    def totals(first_site):
        # A new store on the same folder is a restarted node.
        ids = [str(number) for number in range(len(first_site.whole))][::-1]
        own = SnapshotStore(tmp_path, floor).snapshot_for(first_site, ids, len(ids))
        federation = Federation([own, *Federation.of(swiss()[1:], floor).snapshots])
        model = federation.fit(k=3)
        return [words.tolist() for _, words in federation.seen], model.basis.mean * model.customers, model

    before, sum_before, model = totals(swiss()[0])
    totals(swiss()[1])  # other data in between must not wipe the node's memory
    after, sum_after, _ = totals(PeriodProfiles(*(part[1:] for part in swiss()[0])))
    if floor == 1:
        guess = model.basis.project((sum_before - sum_after)[None])
        assert np.allclose(guess[0], features_of(model, swiss()[0])[0], atol=1e-3)
    else:
        assert after == before


def test_an_extreme_customer_does_not_show_between_the_curves_and_the_indices():
    load = loads("swiss")["swiss-1"]
    hourly = load.hourly.copy()
    hourly[0] = -1.0 * (abs(np.arange(24) - 12) < 4) + 0.01
    hourly[1] = 0.01 + 1.0 * (np.arange(24) == 18)
    model = Federation.of([make_profiles(hourly, load.first_day), *swiss()[1:]]).fit(k=3)
    for segment in model.segments:
        day = mean_day(segment.curve)
        assert np.allclose(
            [segment.indices["daytime"], segment.indices["evening"]], [day[8:17].mean(), day[17:22].mean()], atol=1e-4
        )
