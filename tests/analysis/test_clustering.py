from functools import cache

import numpy as np
import pytest

from loadmesh.analysis.clustering import cluster
from loadmesh.analysis.points.customer_points import customer_points
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.site_calendar import Calendar
from loadmesh.model.fit_settings import FitSettings
from loadmesh.readings.reader import read
from loadmesh.solvers.metrics import agreement
from loadmesh.solvers.registry import SOLVERS, solve
from tests.data import loads
from tests.synthetic import write_site


@cache
def real_points(city, site):
    return customer_points([loads(city)[site]], FeatureSettings(), Calendar())


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_labels_are_the_solvers_own_numbered_by_size(solver):
    points = real_points("london", "london-1")
    labels = cluster(points, FitSettings(k=4, solver=solver, seed=3))
    assert agreement(solve(solver, points.features, 4, np.random.default_rng(3)).labels, labels.segments).ari == 1
    sizes = [segment.customers for segment in labels.model.segments]
    assert sizes == np.bincount(labels.segments).tolist() == sorted(sizes, reverse=True)
    assert labels.model.site_only == (solver == "kkm" or min(sizes) < 15)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_chosen_k_leaves_no_segment_under_fifteen(solver):
    for site in loads("swiss"):
        model = cluster(real_points("swiss", site), FitSettings(solver=solver)).model
        assert min(segment.customers for segment in model.segments) >= 15


def test_segments_are_described_by_their_own_customers():
    points = real_points("london", "london-1")
    labels = cluster(points, FitSettings(k=4))
    for number, segment in enumerate(labels.model.segments):
        members = points.profiles.whole[labels.segments == number]
        assert segment.curve == pytest.approx(members.week.mean(axis=0), abs=1e-4)
        assert segment.daily_kwh == pytest.approx(np.exp(np.log(24 * members.level).mean()), rel=1e-4)


@pytest.mark.parametrize("solver", ["kmeans", "minmax"])
def test_the_model_carries_its_evidence(solver):
    labels = cluster(real_points("london", "london-2"), FitSettings(k=3, solver=solver))
    model, evidence = labels.model, labels.model.evidence
    assert [point.k for point in model.choice.sweep][:3] == [2, 3, 4]
    assert sum(evidence.margins) == model.customers
    assert np.trace(evidence.repeats) > 0.6 * model.customers
    assert evidence.errors == pytest.approx([np.square(labels.features - model.centres[labels.segments]).sum()])
    assert {k: sum(s.customers for s in segments) for k, segments in evidence.neighbours.items()} == {
        2: model.customers,
        4: model.customers,
    }


def test_too_few_customers_for_two_full_segments_still_give_a_site_only_model(tmp_path):
    points = customer_points([read(write_site(tmp_path, "village", 20))], FeatureSettings(), Calendar())
    model = cluster(points, FitSettings()).model
    assert model.k >= 2
    assert model.site_only
