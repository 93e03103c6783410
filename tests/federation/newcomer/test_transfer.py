import tracemalloc

import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.federation.newcomer.transfer import Newcomer
from tests.federation.newcomer.held_out import held_out
from tests.in_memory import features_of

pytestmark = pytest.mark.parametrize("seed", [0, 1])


@pytest.mark.parametrize("hours", [(0, 24), (11, 17), (0, 5)])
def test_shifted_homes_get_the_segment_that_they_would_have_had(seed, hours):
    city = held_out(seed)
    assert (city.transferred(city.with_added(0.5, *hours)) == city.segments).mean() >= 0.9


@pytest.mark.parametrize("segment", range(4))
def test_another_mix_of_segments_is_left_alone(seed, segment):
    city = held_out(seed)
    rows = city.mostly(segment)
    assert (city.transferred(city.homes[rows]) == city.segments[rows]).mean() >= 0.97


def test_twenty_times_the_load_changes_no_label(seed):
    city = held_out(seed)
    city.newcomer(20 * city.homes).check(())
    assert np.array_equal(city.transferred(20 * city.homes), city.segments)


@pytest.mark.parametrize("added", [0, 0.5])
def test_offices_are_unmatched_and_do_not_drag_the_homes(seed, added):
    city, homes = held_out(seed), len(held_out(seed).homes)
    mixed = np.concatenate([city.with_added(added, 0, 5), city.offices(homes // 4)])
    features = features_of(city.model, city.profiles(mixed), city.newcomer(mixed).fit_adapter())
    distances = np.linalg.norm(features[:, None] - city.model.centres, axis=2)
    unmatched = distances.min(axis=1) > city.model.reach.radius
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
def test_wrong_data_is_stopped_with_the_fix_unless_the_site_confirms(seed, code, fix, change):
    newcomer = held_out(seed).newcomer(change(held_out(seed).homes))
    with pytest.raises(InputError, match=fix) as caught:
        newcomer.check(())
    assert caught.value.code == code
    newcomer.check([code])


def test_a_city_of_a_million_is_transferred_in_little_memory(seed):
    city = held_out(seed)
    million = city.profiles(city.with_added(0.5, 0, 5)[:1000]).whole[np.arange(1_000_000) // 1000]
    tracemalloc.start()
    adapter = Newcomer(million, city.model).fit_adapter()
    adapted = adapter(np.zeros((1_000_000, 12)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adapted.shape == (1_000_000, 12) and peak < 600e6


@pytest.mark.parametrize("added", [(2, 0, 5), (1, 0, 24), (1.5, 11, 17)])
def test_a_change_in_some_homes_does_not_move_the_others(seed, added):
    city = held_out(seed)
    changed = np.arange(len(city.homes)) % 10 < 3
    labels = city.transferred(np.where(changed[:, None, None], city.with_added(*added), city.homes))
    assert np.array_equal(labels[~changed], city.segments[~changed])
