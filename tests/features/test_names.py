import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from loadmesh.features.names import Pattern, name_segments
from loadmesh.limits import MAX_K
from tests import data
from tests.features.drawn import HOURS, day, week
from tests.in_memory import Federation, profiles_of

EXAMPLES = {
    "Solar export": week(day(0.4, (19, 2, 0.6), (12.5, 2.5, -2))),
    "Net export": week(day(-1)),
    "Midday dip": week(day(0.5, (19, 2, 0.7), (7, 1, 0.3), (12.5, 2.5, -0.45))),
    "Weekend use": week(day(0.2), day(0.3, (18, 3, 1))),
    "Weekday operation": week(day(1), day(0.3)),
    "Round the clock": week(day(1, (14, 3, 0.1))),
    "High base load": week(day(1, (20, 2, 0.55))),
    "Dusk to dawn": week(np.where((HOURS >= 19) | (HOURS < 6), 1, 0.05)),
    "Night heating": week(day(0.2, (2, 2, 2))),
    "Night peak": week(day(0.3, (1, 0.8, 2))),
    "Daytime business": week(day(0.3, (12, 3, 2)), day(0.3)),
    "Daytime use": week(np.where((HOURS >= 8) & (HOURS < 18), 1, 0.2)),
    "Morning peak": week(day(0.3, (6, 1.5, 2))),
    "Midday peak": week(day(0.3, (12, 1.5, 2))),
    "Afternoon peak": week(day(0.3, (16, 2.5, 2))),
    "Morning and evening": week(day(0.3, (7, 1, 1), (19, 1.5, 1.1))),
    "Day and evening": week(day(0.2, (12, 3, 0.8), (19, 2, 1))),
    "Evening peak": week(day(0.3, (7, 1, 0.2), (19, 2, 1))),
    "Late evening peak": week(day(0.3, (22, 1.2, 1.5))),
}


def test_each_pattern_names_its_textbook_curve():
    assert name_segments(list(EXAMPLES.values())) == list(EXAMPLES) == list(Pattern)


def test_a_single_day_is_named_without_a_weekend():
    days = [EXAMPLES[name][:24] for name in ("Evening peak", "Night heating", "Solar export")]
    assert name_segments(days) == ["Evening peak", "Night heating", "Solar export"]


def test_segments_of_one_pattern_are_told_apart_by_their_difference():
    early, late = week(day(0.3, (18, 1.5, 1))), week(day(0.3, (21, 1.5, 1)))
    assert name_segments([late, early]) == ["Evening peak, highest at 21:00", "Evening peak, highest at 18:00"]
    away = week(day(0.3, (18, 1.5, 1)), day(0.2))
    assert name_segments([early, away])[1] == "Evening peak, quiet weekends"


def test_equal_curves_are_given_no_false_difference():
    assert name_segments([EXAMPLES["Evening peak"]] * 2) == ["Evening peak (1)", "Evening peak (2)"]


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(float, st.tuples(st.integers(1, MAX_K), st.sampled_from([24, 48])), elements=st.floats(-5, 24)))
def test_any_curves_get_distinct_short_names(curves):
    names = name_segments(list(curves))
    assert len(set(names)) == len(curves)
    assert max(map(len, names)) <= 70


def test_londons_names_fit_its_curves():
    model = Federation(map(profiles_of, data.loads("london").values())).fit(k=4, epsilon="off")
    days = {segment.name: segment.curve[:24] for segment in model.segments}
    assert set(days) == {"Evening peak", "Day and evening", "High base load", "Night heating"}
    assert max(days, key=lambda name: days[name][18:22].mean()) == "Evening peak"
    assert max(days, key=lambda name: days[name][9:16].mean()) == "Day and evening"
    assert max(days, key=lambda name: days[name].min()) == "High base load"
    assert max(days, key=lambda name: days[name][:6].mean()) == "Night heating"
