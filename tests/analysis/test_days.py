import numpy as np
import pytest

from loadmesh.analysis.clustering import cluster
from loadmesh.analysis.labels import classify
from loadmesh.analysis.points.days import day_points
from loadmesh.errors import InputError
from loadmesh.features.definition import FeatureSettings
from loadmesh.model.fit_settings import FitSettings
from loadmesh.readings.reader import read
from loadmesh.solvers.metrics import agreement
from loadmesh.solvers.registry import SOLVERS
from tests.analysis.samples import NORMAL, SHUT_DOWN, plant_days, write_plant
from tests.data import loads

NAMES = np.array(["Normal days", "Reduced days", "Shut-down days"])


def clustered(folder, load, level="relative", **settings):
    return cluster(day_points(read(write_plant(folder, load)), FeatureSettings(), level), FitSettings(**settings))


def names(labels):
    return labels.columns()["segment_name"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("standby", [0, 0.08])
def test_every_solver_finds_and_names_the_planted_kinds_of_day(tmp_path, solver, standby):
    load, kinds = plant_days(standby=standby)
    labels = clustered(tmp_path, load, solver=solver)
    assert names(labels) == NAMES[kinds[0]].tolist()
    assert all(segment.curve.shape == segment.spread.shape == (24,) for segment in labels.model.segments)
    assert labels.model.site_only


def test_rare_shutdowns_get_a_segment_and_the_normal_days_stay_whole(tmp_path):
    load, kinds = plant_days(days=365, shares=(0.98, 0, 0.02), seed=3)
    assert names(clustered(tmp_path, load, solver="minmax")) == NAMES[kinds[0]].tolist()


def test_meters_of_any_size_share_the_kinds_of_day(tmp_path):
    load, kinds = plant_days(meters=4)
    assert names(clustered(tmp_path, load)) == NAMES[kinds.ravel()].tolist()


def test_the_absolute_level_tells_a_large_meter_from_a_small_one(tmp_path):
    load, _ = plant_days(meters=2, shares=(1, 0, 0))
    labels = clustered(tmp_path, load, "absolute", k=2)
    assert agreement(np.repeat([0, 1], 120), labels.segments).ari == 1
    kwh = sorted(segment.daily_kwh for segment in labels.model.segments)
    assert kwh == pytest.approx(load.sum(axis=2).mean(axis=1), rel=1e-3)


def test_without_their_level_reduced_days_are_normal_ones_and_zeros_stay_apart(tmp_path):
    load, kinds = plant_days()
    labels = clustered(tmp_path, load, "ignore", k=2)
    assert ((np.array(names(labels)) == "Days with no load") == (kinds[0] == SHUT_DOWN)).all()


def test_shutdowns_planted_in_a_real_meter_are_found(tmp_path):
    hourly = loads("london")["london-1"].hourly
    complete = hourly[~np.isnan(hourly).any(axis=(1, 2))]
    load, stopped = complete[complete.mean(axis=(1, 2)).argmax()][None].copy(), [9, 10, 11, 30, 44]
    load[0, stopped] *= 0.05
    labels = clustered(tmp_path, load, solver="minmax")
    assert np.flatnonzero(np.array(names(labels)) == "Shut-down days").tolist() == stopped


def test_a_day_with_a_gap_is_excluded_with_its_date_and_reason(tmp_path):
    load, _ = plant_days()
    load[0, 2, 5:9], load[0, 4] = np.nan, np.nan
    labels = clustered(tmp_path, load)
    assert [entry[1:] for entry in labels.excluded_days] == [
        ("2024-01-10", "incomplete: readings in 20 of 24 hours"),
        ("2024-01-12", "incomplete: readings in 0 of 24 hours"),
    ]
    assert len(labels.days) == 118
    assert labels.days[:3] == ["2024-01-08", "2024-01-09", "2024-01-11"]


def test_a_later_week_of_standstill_is_measured_against_the_days_that_the_model_saw(tmp_path):
    model = clustered(tmp_path, plant_days(standby=0.08)[0]).model
    stopped, _ = plant_days(days=7, standby=0.08, shares=(0, 0, 1))
    assert names(classify(model, write_plant(tmp_path, stopped))) == [NAMES[SHUT_DOWN]] * 7
    other, _ = plant_days(days=7, shares=(1, 0, 0))
    assert names(classify(model, write_plant(tmp_path, 0.01 * other, "new"))) == [NAMES[NORMAL]] * 7


@pytest.mark.parametrize(
    ("load", "cause"),
    [
        (plant_days(days=4)[0], "needs at least 7"),
        (np.ones((1, 20, 24)), "every reading is the same"),
        (np.ones((1, 20, 24)) + np.arange(24), "all alike"),
    ],
)
def test_days_that_cannot_be_clustered_are_refused(tmp_path, load, cause):
    with pytest.raises(InputError, match=cause):
        clustered(tmp_path, load)
