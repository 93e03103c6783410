import numpy as np
import pytest

from loadmesh.analysis.labels import label_load, label_vectors
from loadmesh.analysis.steady import Memory
from loadmesh.errors import LoadmeshError
from loadmesh.features.vectors import vectors
from loadmesh.federation.customers import shifting
from loadmesh.federation.newcomer.transfer import Newcomer
from loadmesh.model.record import Model
from loadmesh.readings.load import Load
from loadmesh_cli.simulation.synthetic import FIRST_DAY
from tests.federation.newcomer.held_out import held_out
from tests.in_memory import Federation, labels_of
from tests.synthetic import hourly_load, profiles

FOUNDERS = [profiles(hourly_load(100, seed)[0]) for seed in range(3)]


def solar(load):
    sun = np.clip(np.cos((np.arange(24) - 12.5) * np.pi / 11), 0, None)
    return load - 3 * load.mean(axis=(1, 2), keepdims=True) * sun


def joined(load):
    """The models before and after, and the city's labels."""
    model, city = Federation(FOUNDERS).fit(k=5, epsilon="off"), profiles(load)
    adapter = Newcomer(city.whole, model).fit_adapter()
    carry = {"carry": adapter or (lambda points: points)}
    assessed = Federation([city]).stage("assess", model, lambda _: carry)
    after = Federation([*FOUNDERS, city]).stage("settle", assessed, lambda index: carry if index == 3 else {})
    own = after.model_copy(update={"adapter": adapter, "radius": after.reach.radius})
    return model, after, label_vectors(own, [""] * len(load), vectors(city.whole, own.settings.features), {})


@pytest.mark.parametrize("new_type", [60, 300, 400])
def test_a_crowd_of_a_new_type_gets_a_segment_and_takes_over_none(new_type):
    load, types = hourly_load(2000, 9)
    before, after, labels = joined(np.concatenate([solar(load[types == 0][:new_type]), load[: 400 - new_type]]))
    assert all(np.array_equal(labels_of(before, site), labels_of(after, site)) for site in FOUNDERS)
    assert np.array_equal(labels.segments == 5, np.arange(400) < new_type) and not labels.unmatched.any()
    assert [segment.curve.min() > 0 for segment in after.segments] == [True] * 5 + [False]


def test_a_few_of_a_new_type_are_unmatched_and_get_no_segment():
    load, types = hourly_load(200, 9)
    _, after, labels = joined(np.concatenate([solar(load[types == 0][:10]), load]))
    assert after.k == 5 and np.array_equal(labels.unmatched, np.arange(210) < 10)


@pytest.mark.parametrize("epsilon", ["off", None])
def test_offices_among_homes_get_a_segment_and_another_mix_gets_none(epsilon):
    city = held_out(0, epsilon)
    model, adapter = city.joined(np.concatenate([city.homes[:800], offices := city.offices(200)]))
    assert [segment.name for segment in model.segments[:-1]] == [segment.name for segment in city.model.segments]
    assert np.allclose(model.centres[:-1], city.model.centres, atol=1e-6)
    assert (labels_of(model, city.profiles(offices), adapter) == 4).mean() >= 0.9
    assert abs(model.segments[4].customers - 200) < 40 and Model.model_validate(dict(model)).founded == 4
    assert np.concatenate([labels_of(model, s) == labels_of(city.model, s) for s in city.founders]).mean() >= 0.97
    assert all(city.joined(city.homes[city.mostly(segment)])[0].k == 4 for segment in (0, 3))


def test_a_private_join_shifts_for_a_habit_and_not_for_a_mix():
    city = held_out(0, None)
    mixed, heated = (
        Federation([city.profiles(hourly)], members=7).stage("assess", city.model).transfers["0"]
        for hourly in (city.homes[city.mostly(1)], city.with_added(0.5, 0, 5))
    )
    assert not mixed.shift.any() and mixed.mmd_after == mixed.mmd_before > 0.15
    labels = labels_of(city.model, city.profiles(city.with_added(0.5, 0, 5)), shifting(heated.shift, heated.scale))
    assert (labels == city.segments).mean() >= 0.8 and (heated.mmd_after or 0) < heated.mmd_before / 2


def test_a_small_city_like_the_members_reports_no_noise_as_a_distance():
    city = held_out(0, None)
    transfer = Federation([city.profiles(city.homes[::15])], members=7).stage("assess", city.model).transfers["0"]
    assert transfer.mmd_before is transfer.mmd_after is None


def test_a_city_with_less_spread_is_not_stretched_out_of_its_segments():
    load, types = hourly_load(200, 9)
    usual = load / load.mean(axis=(1, 2), keepdims=True)
    for kind in range(5):
        typical = usual[types == kind][
            np.argsort(np.ptp(usual[types == kind], axis=(1, 2)))[(types == kind).sum() // 2]
        ]
        usual[types == kind] = 0.7 * typical + 0.3 * usual[types == kind]
    assert joined(usual)[2].unmatched.mean() < 0.05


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


def test_steady_labels_outlive_the_rollback_of_a_new_segment(tmp_path):
    load, types = hourly_load(300, 9, days=28)
    load = np.concatenate([solar(load[types == 0][:40]), load])
    before, after, _ = joined(load[:, :14])
    memory, ids = Memory(tmp_path), [f"m{number:03}" for number in range(len(load))]
    memory.keep(after, ids, profiles(load[:, :14]).whole, labels_of(after, profiles(load[:, :14])))
    later = Load(ids, FIRST_DAY, np.ascontiguousarray(load, np.float32), {}, None)
    assert before.lineage == after.lineage and (label_load(after, later, memory=memory).segments[:40] == 5).all()
    assert np.array_equal(label_load(before, later, memory=memory).segments, labels_of(before, profiles(load)))
