import numpy as np
import pytest

from loadmesh.errors import LoadmeshError
from loadmesh.federation.snapshot import take_snapshot
from loadmesh.federation.transfer import Newcomer
from tests.in_memory import Federation, features_of, labels_of
from tests.synthetic import hourly_load, profiles

FOUNDERS = [profiles(hourly_load(100, seed)[0]) for seed in range(3)]


def solar(load):
    sun = np.clip(np.cos((np.arange(24) - 12.5) * np.pi / 11), 0, None)
    return load - 3 * load.mean(axis=(1, 2), keepdims=True) * sun


def joined(load):
    """The models before and after, and the share of each of the city's customers that is matched."""
    founders = Federation.of(FOUNDERS)
    model = founders.fit(k=5)
    reference, city = founders.reference(model), take_snapshot(profiles(load), 5)
    adapter = Newcomer(city, model, reference).fit_adapter()
    after = Federation([*founders.snapshots, city]).join(model, reference, adapter)
    distances = np.linalg.norm(features_of(after, profiles(load), adapter)[:, None] - after.centres, axis=2)
    return model, after, distances.min(axis=1) <= reference.radius


@pytest.mark.parametrize("new_type", [300, 400])
def test_a_crowd_of_a_new_type_does_not_take_over_a_segment(new_type):
    load, types = hourly_load(2000, 9)
    before, after, matched = joined(np.concatenate([solar(load[types == 0][:new_type]), load[: 400 - new_type]]))
    assert all(np.array_equal(labels_of(before, site), labels_of(after, site)) for site in FOUNDERS)
    if new_type < 400:
        assert not matched[:new_type].any() and matched[new_type:].mean() > 0.85
        assert all(segment.curve.min() > 0 for segment in after.segments)


def test_a_city_with_less_spread_is_not_stretched_out_of_its_segments():
    load, types = hourly_load(200, 9)
    usual = load / load.mean(axis=(1, 2), keepdims=True)
    for kind in range(5):
        typical = usual[types == kind][
            np.argsort(np.ptp(usual[types == kind], axis=(1, 2)))[(types == kind).sum() // 2]
        ]
        usual[types == kind] = 0.7 * typical + 0.3 * usual[types == kind]
    assert joined(usual)[2].mean() > 0.7


def test_a_join_fails_rather_than_give_a_lost_sites_segment_to_others():
    load, types = hourly_load(300, 9)
    model = Federation.of([*FOUNDERS, profiles(solar(load[types == 0]))]).fit(k=6)
    with pytest.raises(LoadmeshError, match="Without the missing sites"):
        Federation.of(FOUNDERS).join(model)


def test_a_city_shifted_far_is_not_shrunk_onto_one_segment():
    founders = Federation.of(profiles(hourly_load(200, seed)[0]) for seed in (45, 46, 47))
    model, load = founders.fit(k=5), hourly_load(300, 104)[0]
    heated = profiles(load + 1.5 * load.mean(axis=(1, 2), keepdims=True) * (np.arange(24) < 5))
    adapter = Newcomer(take_snapshot(heated, 5), model, founders.reference(model)).fit_adapter()
    assert (labels_of(model, heated, adapter) == labels_of(model, profiles(load))).mean() >= 0.9
