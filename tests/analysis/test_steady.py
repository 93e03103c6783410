from datetime import date, timedelta
from functools import cache

import numpy as np
import pytest

from loadmesh.analysis.kept import Kept
from loadmesh.analysis.labels import classify
from loadmesh.features.profile_columns import DAYS
from loadmesh.readings.load import Inspection, Load
from loadmesh_cli.simulation.synthetic import FIRST_DAY
from tests.in_memory import Federation
from tests.synthetic import hourly_load, profiles

HOMES, MONTH = 300, 28
IDS = [f"m{number:03}" for number in range(HOMES)]


@cache
def year():
    """Homes on a continuum between two types, each of which wanders along it a little from month to month."""
    rng, (load, types) = np.random.default_rng(0), hourly_load(200, days=7)
    ends = [(each := load[types == kind].mean(axis=0)) / each.mean() for kind in (0, 1)]
    share = (rng.random((HOMES, 1)) + rng.normal(0, 0.06, (HOMES, 13))).clip(0, 1).repeat(MONTH, axis=1)[..., None]
    days = np.tile(ends[0], (52, 1)) * share + np.tile(ends[1], (52, 1)) * (1 - share)
    return (days * rng.lognormal(0, 0.3, days.shape)).astype(np.float32)


@cache
def model():
    return Federation([profiles(year()[:, :MONTH])]).fit(k=3, epsilon="off")


def labelled(state, first, last, hourly=None, homes=slice(None)):
    """With the readings of the days [first, last)."""
    hourly = (year() if hourly is None else hourly)[homes, first:last]
    load = Load(IDS[homes], FIRST_DAY + timedelta(first), hourly, {}, Inspection.model_construct(findings=[]))
    return classify(model(), load, state)


def monthly(state, months=6, adding=False, hourly=None):
    return [labelled(state, 0 if adding else MONTH * n, MONTH * (n + 1), hourly) for n in range(months)]


def movers(labels):
    return np.mean(np.diff([each.segments for each in labels], axis=0) != 0)


def test_far_fewer_customers_move_than_with_labels_made_afresh(tmp_path):
    assert 0 < movers(monthly(tmp_path)) < movers(monthly(None)) / 3


def test_adding_files_and_replacing_them_give_the_same_labels(tmp_path):
    added, replaced = monthly(tmp_path / "a", adding=True)[-1], monthly(tmp_path / "b")[-1]
    assert np.mean(added.segments == replaced.segments) > 0.97
    assert np.allclose(added.features[:, :5], replaced.features[:, :5], atol=0.02)
    assert (added.earlier_weight, replaced.earlier_weight) == (0, round(0.5 * 5 / 6, 2))
    assert (added.period.first, replaced.period.first) == (FIRST_DAY, date(2024, 5, 27))


def test_labelling_twice_changes_nothing(tmp_path):
    for month in range(4):
        once, twice = (labelled(tmp_path, MONTH * month, MONTH * (month + 1)) for _ in range(2))
        assert np.array_equal(once.features, twice.features) and np.array_equal(once.segments, twice.segments)


@pytest.mark.parametrize("noticed_after", [2, 3])
def test_corrected_readings_replace_the_wrong_ones(tmp_path, noticed_after):
    wrong = year().copy()
    wrong[:, MONTH : 2 * MONTH] = np.roll(wrong[:, MONTH : 2 * MONTH], 9, axis=2)
    monthly(tmp_path / "wrong", noticed_after, hourly=wrong)
    labelled(tmp_path / "wrong", MONTH, 2 * MONTH)
    monthly(tmp_path / "right", noticed_after)
    mended, right = (
        labelled(tmp_path / name, noticed_after * MONTH, (noticed_after + 1) * MONTH) for name in ("wrong", "right")
    )
    assert np.allclose(mended.features, right.features, atol=1e-5)
    assert np.mean(mended.segments == right.segments) >= (1 if noticed_after == 2 else 0.85)


def test_a_customer_whose_habits_change_moves_within_two_months(tmp_path):
    before = monthly(tmp_path)[-1].segments
    furthest = np.linalg.norm(model().centres - model().centres[0], axis=1).argmax()
    changed = np.where((before == 0)[:, None, None], year()[np.flatnonzero(before == furthest)[:1]], year())
    after = [labelled(tmp_path, MONTH * n, MONTH * (n + 1), changed) for n in (6, 7)][-1].segments
    assert np.mean(after[before == 0] != 0) > 0.9


def test_a_look_at_an_earlier_period_changes_no_later_label(tmp_path):
    for state in ("looked", "plain"):
        labelled(tmp_path / state, 0, 3 * MONTH)
    labelled(tmp_path / "looked", 0, MONTH)
    assert np.array_equal(*(labelled(tmp_path / state, 0, 4 * MONTH).segments for state in ("looked", "plain")))


def test_a_customer_that_misses_a_month_is_remembered(tmp_path):
    monthly(tmp_path, 2)
    labelled(tmp_path, 2 * MONTH, 3 * MONTH, homes=slice(10, None))
    back, alone = (labelled(state, 3 * MONTH, 4 * MONTH) for state in (tmp_path, None))
    assert (np.abs(back.features - alone.features).max(axis=1) > 1e-3).all()


def test_a_window_that_rolls_on_every_day_leaves_few_profiles(tmp_path):
    for day in range(120):
        labelled(tmp_path, day, day + 30, homes=slice(3))
    rows = Kept.read(tmp_path / "steady" / "profiles.npz")
    assert len(rows.meter_ids) <= 3 * 6 and rows.arrays["profiles"][:, DAYS].sum() == pytest.approx(3 * 149)


def test_confidence_grows_with_the_days_and_falls_at_a_border():
    two, month = labelled(None, 0, 2), labelled(None, 0, MONTH)
    assert two.confidence.mean() < month.confidence.mean() - 0.05
    closest, furthest = np.split(month.confidence[np.argsort(month.margin)], [10, -10])[::2]
    assert closest.max() < 0.7 and furthest.min() > 0.95
