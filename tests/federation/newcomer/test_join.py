import numpy as np
import pytest

from loadmesh.errors import LoadmeshError
from loadmesh.federation.newcomer.transfer import Newcomer
from tests.in_memory import Federation, features_of, labels_of
from tests.synthetic import hourly_load, profiles

FOUNDERS = [profiles(hourly_load(100, seed)[0]) for seed in range(3)]


def solar(load):
    sun = np.clip(np.cos((np.arange(24) - 12.5) * np.pi / 11), 0, None)
    return load - 3 * load.mean(axis=(1, 2), keepdims=True) * sun


def joined(load):
    """The models before and after, and the share of each of the city's customers that is matched."""
    model, city = Federation(FOUNDERS).fit(k=5, epsilon="off"), profiles(load)
    adapter = Newcomer(city.whole, model).fit_adapter()
    carry = {"carry": adapter or (lambda points: points)}
    assessed = Federation([city]).stage("assess", model, lambda _: carry)
    after = Federation([*FOUNDERS, city]).stage("settle", assessed, lambda index: carry if index == 3 else {})
    distances = np.linalg.norm(features_of(after, profiles(load), adapter)[:, None] - after.centres, axis=2)
    return model, after, distances.min(axis=1) <= model.reach.radius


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
    model = Federation([*FOUNDERS, profiles(solar(load[types == 0]))]).fit(k=6, epsilon="off")
    with pytest.raises(LoadmeshError, match="Bring back any missing sites"):
        Federation(FOUNDERS).stage("settle", model)


def test_a_city_shifted_far_is_not_shrunk_onto_one_segment():
    founders = Federation(profiles(hourly_load(200, seed)[0]) for seed in (45, 46, 47))
    model, load = founders.fit(k=5, epsilon="off"), hourly_load(300, 104)[0]
    heated = profiles(load + 1.5 * load.mean(axis=(1, 2), keepdims=True) * (np.arange(24) < 5))
    adapter = Newcomer(heated.whole, model).fit_adapter()
    assert (labels_of(model, heated, adapter) == labels_of(model, profiles(load))).mean() >= 0.9


@pytest.mark.parametrize("noise", range(3))
def test_a_private_join_adds_the_newcomers_counts_to_the_published_ones(noise):
    before = Federation([profiles(hourly_load(400, seed)[0]) for seed in range(3)], noise).fit(k=5)
    city = profiles(hourly_load(400, 9)[0])
    after = Federation([city], noise + 10, members=4).stage("assess", before)
    added = np.array([new.customers - old.customers for new, old in zip(after.segments, before.segments, strict=True)])
    errors = np.array([segment.customers_error for segment in after.segments])
    assert (np.abs(added - np.bincount(labels_of(before, city))) < 4 * errors).all()
    assert [segment.name for segment in after.segments] == [segment.name for segment in before.segments]
    assert all(np.array_equal(labels_of(before, site), labels_of(after, site)) for site in FOUNDERS)
