import re
import tracemalloc

import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.federation.newcomer.transfer import Newcomer
from tests.federation.newcomer.held_out import added, held_out
from tests.in_memory import Federation, features_of, labels_of
from tests.synthetic import hourly_load, profiles


@pytest.fixture(params=[(0, None), (1, "off")], ids=["private", "off"])
def city(request):
    return held_out(*request.param)


@pytest.mark.parametrize("hours", [(0, 24), (11, 17), (0, 5)])
def test_shifted_homes_get_the_segment_that_they_would_have_had(city, hours):
    assert (city.transferred(city.with_added(0.5, *hours)) == city.segments).mean() >= 0.9


@pytest.mark.parametrize("segment", range(4))
def test_another_mix_of_segments_is_left_alone(city, segment):
    rows = city.mostly(segment)
    assert (city.transferred(city.homes[rows]) == city.segments[rows]).mean() >= 0.97


@pytest.mark.parametrize("segment", range(3))
def test_a_small_shift_is_not_taken_for_the_mix_of_a_one_sided_city(city, segment):
    homes = city.homes[rows := city.mostly(segment)[-400:]]
    shifted, truth = added(homes, *[(0.15, 0, 24), (0.3, 5, 8), (0.4, 12, 16)][segment]), city.segments[rows]
    kept = (labels_of(city.model, city.profiles(shifted)) == truth).mean()
    assert (city.transferred(shifted) == truth).mean() >= kept - 0.02


def test_an_adapter_says_what_it_corrects_and_how_sure_it_is(city):
    evidence = city.newcomer(city.with_added(0.5, 11, 17)).fit_adapter().evidence
    assert re.match("more load from 1[012] to 1[678] h", evidence.corrects) and evidence.sure >= 0.9


@pytest.mark.parametrize("noise", range(6))
def test_a_small_private_model_tells_a_wrong_clock_from_a_right_one(noise):
    model = Federation([profiles(hourly_load(100, seed)[0]) for seed in range(4)], noise).fit()
    load = hourly_load(100, 9 + noise, cooling=0.5 * (noise % 2))[0]
    Newcomer(profiles(load).whole, model).check(())
    for hours in (8, -5, 3):
        with pytest.raises(InputError, match=f"{abs(hours)} hours"):
            Newcomer(profiles(np.roll(load, hours, axis=2)).whole, model).check(())


def test_twenty_times_the_load_changes_no_label(city):
    city.newcomer(20 * city.homes).check(())
    assert np.array_equal(city.transferred(20 * city.homes), city.segments)


@pytest.mark.parametrize("change", [0, 0.5])
def test_offices_are_unmatched_and_do_not_drag_the_homes(city, change):
    homes = len(city.homes)
    mixed = np.concatenate([city.with_added(change, 0, 5), city.offices(homes // 4)])
    features = features_of(city.model, city.profiles(mixed), city.newcomer(mixed).fit_adapter())
    distances = np.linalg.norm(features[:, None] - city.model.centres, axis=2)
    unmatched = distances.min(axis=1) > city.model.limits[distances.argmin(axis=1)]
    assert unmatched[homes:].mean() > 0.95 and unmatched[:homes].mean() < 0.1
    assert (distances[:homes].argmin(axis=1) == city.segments).mean() >= 0.9


@pytest.mark.parametrize(
    ("code", "fix", "change"),
    [
        ("clock", "8 hours earlier.*`timezone`", lambda load: np.roll(load, 8, axis=2)),
        ("unit", "unit='wh'", lambda load: 1000 * load),
        ("distance", "import positive", lambda load: -load),
    ],
)
def test_wrong_data_is_stopped_with_the_fix_unless_the_site_confirms(city, code, fix, change):
    newcomer = city.newcomer(change(city.homes))
    with pytest.raises(InputError, match=fix) as caught:
        newcomer.check(())
    assert caught.value.code == code
    newcomer.check([code])


def test_a_city_of_a_million_is_transferred_in_little_memory(city):
    million = city.profiles(city.with_added(0.5, 0, 5)[:1000]).whole[np.arange(1_000_000) // 1000]
    tracemalloc.start()
    adapter = Newcomer(million, city.model).fit_adapter()
    adapted = adapter(np.zeros((1_000_000, 12)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adapted.shape == (1_000_000, 12) and peak < 600e6


@pytest.mark.parametrize("change", [(2, 0, 5), (1, 0, 24), (1.5, 11, 17)])
def test_a_change_in_some_homes_does_not_move_the_others(city, change):
    changed = np.arange(len(city.homes)) % 10 < 3
    labels = city.transferred(np.where(changed[:, None, None], city.with_added(*change), city.homes))
    assert np.array_equal(labels[~changed], city.segments[~changed])
