import numpy as np

from loadmesh_node.snapshots import KEPT, SnapshotStore
from tests.synthetic import hourly_load, profiles


def test_cohorts_are_rebuilt_once_small_changes_add_up_to_the_floor(tmp_path):
    load, store = hourly_load(50)[0], SnapshotStore(tmp_path, 5)
    sizes = [store.snapshot_for(profiles(load[withdrawn:]), 0).sizes.sum() for withdrawn in range(7)]
    assert sizes == [50, 50, 50, 50, 50, 45, 45]


def test_a_raised_floor_applies_at_once(tmp_path):
    site = profiles(hourly_load(50)[0])
    SnapshotStore(tmp_path, 5).snapshot_for(site, 0)
    stricter = SnapshotStore(tmp_path, 10)
    assert stricter.last() is None and stricter.snapshot_for(site, 0).sizes.min() == 10


def test_the_last_used_snapshots_are_kept_for_their_owner_alone(tmp_path):
    store = SnapshotStore(tmp_path, 5)
    for seed in [*range(KEPT + 3), 7]:
        used = store.snapshot_for(profiles(hourly_load(20, seed)[0]), 0)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * KEPT
    assert np.array_equal(SnapshotStore(tmp_path, 5).last().profiles.whole.values, used.profiles.whole.values)
