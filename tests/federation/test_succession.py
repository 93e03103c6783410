"""Someone who has learnt the sum of every cohort that a site ever contributed combines them."""

import itertools

import numpy as np
import pytest

from loadmesh.features.definition import FeatureSettings
from loadmesh.federation.contribution import contribute
from loadmesh.federation.snapshot import Snapshot, take_snapshot
from loadmesh_node.snapshots import SnapshotStore
from tests.in_memory import Federation
from tests.synthetic import hourly_load, profiles

LOAD, OTHER = hourly_load(80)[0], np.roll(hourly_load(80, 1)[0], 6, axis=2)


def contributed(folder, rows, load=LOAD, floor=5):
    return SnapshotStore(folder, floor).snapshot_for(profiles(load[rows]), [str(row) for row in rows])


def cohorts_of(snapshot):
    return {
        frozenset(row.tobytes() for row in cohort)
        for cohort in np.split(snapshot.profiles.whole.week, snapshot.starts[1:-1])
    }


def exposed(snapshots, size):
    """Whether some combination of the cohorts involves no more than `size` profiles."""
    cohorts = sorted(map(sorted, set().union(*map(cohorts_of, snapshots))))
    everyone = sorted(set().union(*cohorts))
    members = np.array([[one in cohort for one in everyone] for cohort in cohorts], float)
    # Such profiles are linearly dependent in what no combination can tell.
    noise = np.random.default_rng(0).normal(size=(len(everyone), size))
    hidden = noise - np.linalg.pinv(members) @ members @ noise
    return np.abs(np.linalg.det(hidden[np.array(list(itertools.combinations(range(len(hidden)), size)))])).min() < 1e-11


def test_two_fresh_splits_give_single_customers_away():
    assert exposed([take_snapshot(profiles(LOAD[:count]), 5) for count in (51, 45)], 1)


@pytest.mark.parametrize("counts", [(51, 45), (45, 51), (51, 30), (51, 45, 50, 39, 45)])
def test_withdrawn_and_added_meters_expose_no_set_under_the_floor(tmp_path, counts):
    snapshots = [contributed(tmp_path, range(count)) for count in counts]
    assert [snapshot.sizes.sum() for snapshot in snapshots[:2]] == list(counts[:2])
    assert not exposed(snapshots, 4)


@pytest.mark.parametrize("seed", range(20))
def test_nor_does_any_chain_of_customers_leaving_changing_and_coming_back(tmp_path, seed):
    rng, snapshots = np.random.default_rng(seed), []
    floor, present, changed = 3 + seed % 2, np.arange(50) < 40, np.zeros(50, bool)
    for _ in range(10):
        load = np.where(changed[:, None, None], OTHER[:50], LOAD[:50])
        snapshots.append(contributed(tmp_path, np.flatnonzero(present), load, floor))
        present ^= rng.random(50) < rng.choice([0.03, 0.1, 0.2])
        changed ^= rng.random(50) < rng.choice([0, 0.05])
    assert min(snapshot.sizes.min() for snapshot in snapshots) >= floor
    assert len({frozenset(cohorts_of(snapshot)) for snapshot in snapshots}) > 3
    assert not exposed(snapshots, floor - 1)


def test_cohorts_that_lost_nobody_stay(tmp_path):
    before, after = (cohorts_of(contributed(tmp_path, range(count))) for count in (80, 74))
    remaining = frozenset().union(*after)
    assert len(remaining) == 74 and {cohort for cohort in before if cohort <= remaining} <= after


def test_a_new_period_gets_a_fresh_split(tmp_path):
    contributed(tmp_path, range(80))
    assert cohorts_of(contributed(tmp_path, range(80), OTHER)) == cohorts_of(take_snapshot(profiles(OTHER), 5))


def test_slight_drift_does_not_pass_for_new_data(tmp_path):
    drifted = LOAD * np.random.default_rng(0).normal(1, 0.06, (80, 1, 24))
    before, after = contributed(tmp_path, range(51)), contributed(tmp_path, range(45), drifted)
    assert frozenset().union(*cohorts_of(after)) < frozenset().union(*cohorts_of(before))
    assert not exposed([before, after], 4)
    contributed(tmp_path, range(45), drifted)
    assert len(list(tmp_path.glob("*.npz"))) == 2


@pytest.mark.parametrize("count", [51, 50, 45])
def test_a_corrected_unit_is_contributed_in_the_same_cohorts(tmp_path, count):
    before, after = contributed(tmp_path, range(51), 1000 * LOAD), contributed(tmp_path, range(count))
    assert np.median(before.profiles.whole.level) > 500 * np.median(after.profiles.whole.level)
    assert not exposed([before, after], 4)


def test_a_cohort_of_remainders_pulls_no_harder_than_another():
    fresh = take_snapshot(profiles(LOAD), 5)
    joined = Snapshot(fresh.profiles, np.delete(fresh.starts, [1, 2, 3]))
    assert contribute(joined, FeatureSettings()).cohorts.weights.tolist() == [5] * 13
    model = Federation([joined, take_snapshot(profiles(hourly_load(80, 1)[0]), 5)]).fit(k=3)
    assert model.customers == 160 and all(abs(segment.curve.mean() - 1) < 0.15 for segment in model.segments)
