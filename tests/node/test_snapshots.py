import numpy as np
import pytest

from loadmesh_node.snapshots import KEPT, SnapshotStore
from tests.in_memory import Federation
from tests.synthetic import hourly_load, profiles

LOAD = hourly_load(60)[0]


def contributed(folder, load, floor=5, first_id=0):
    """A new store on the same folder is a restarted node."""
    ids = [f"meter {number}" for number in range(first_id, first_id + len(load))]
    return SnapshotStore(folder, floor).snapshot_for(profiles(load), ids)


def same(a, b):
    return np.array_equal(a.profiles.whole.values, b.profiles.whole.values)


def test_cohorts_are_rebuilt_once_small_changes_add_up_to_the_floor(tmp_path):
    sizes = [contributed(tmp_path, LOAD[gone:], first_id=gone).sizes.sum() for gone in range(7)]
    assert sizes == [60, 60, 60, 60, 60, 55, 55]


def test_renaming_every_meter_changes_nothing(tmp_path):
    assert same(contributed(tmp_path, LOAD), contributed(tmp_path, LOAD[:0:-1], first_id=1000))


@pytest.mark.parametrize("corrected", [4, 59])
def test_trivial_corrections_do_not_unmask_a_withdrawn_meter(tmp_path, corrected):
    later = LOAD[1:].copy()
    later[:corrected, 3, 7] += 0.01
    assert same(contributed(tmp_path, LOAD), contributed(tmp_path, later, first_id=1))


@pytest.mark.parametrize("change", [lambda load: 1000 * load, lambda load: np.roll(load, 1, axis=2)])
def test_a_real_correction_is_contributed(tmp_path, change):
    assert not same(contributed(tmp_path, LOAD), contributed(tmp_path, change(LOAD)))


@pytest.mark.parametrize("floor", [3, 6, 11, 25, 40])
def test_another_floor_never_cuts_across_the_old_cohorts(tmp_path, floor):
    before, after = contributed(tmp_path, LOAD), contributed(tmp_path, LOAD, floor)
    assert same(before, after) and set(after.starts) <= set(before.starts)
    assert after.sizes.min() >= floor and after.sizes.sum() == 60


def test_what_went_into_a_model_outlasts_any_number_of_failed_runs(tmp_path):
    first = contributed(tmp_path, LOAD)
    model = Federation([first]).fit(k=2)
    SnapshotStore(tmp_path, 5).note_fit(model, last_used=True)
    for seed in range(1, KEPT + 3):
        contributed(tmp_path, hourly_load(30, seed)[0])
    assert same(SnapshotStore(tmp_path, 5).used_for(model), first)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("*.npz")] == [0o600] * (KEPT + 1)
