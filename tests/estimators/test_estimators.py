import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import loadmesh
from loadmesh.errors import InputError
from tests.solvers.planted import rng, types

CLASSES = [
    getattr(loadmesh, name) for name in ("KMeans", "DensityPeaks", "PSOKMeans", "DEG", "KernelKMeans", "MinMaxKMeans")
]


@parametrize_with_checks([estimator() for estimator in CLASSES])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", CLASSES)
def test_a_pipeline_goes_from_readings_to_segments(estimator, table):
    truth = np.arange(120) % 3
    hours = np.arange(24 * 14) % 24
    readings = (0.3 + (abs(hours - np.array([2, 12, 19])[truth, None]) < 3)) * rng().gamma(20, 0.05, (120, 336))
    pipeline = make_pipeline(loadmesh.LoadFeatures(), estimator(3, random_state=0))
    labels = pipeline.fit_predict(table(readings))
    assert adjusted_rand_score(truth, labels) == 1
    assert np.array_equal(pipeline.predict(table(readings[:7])), labels[:7])


@pytest.mark.parametrize("estimator", CLASSES)
def test_k_is_found_when_none_is_given(estimator):
    assert estimator(None, random_state=0).fit(types(400, 4, apart=14)[0]).n_clusters_ == 4


def test_density_peaks_says_when_it_abstains():
    model = loadmesh.DensityPeaks().fit(rng().normal(size=(300, 2)))
    assert model.abstained_
    assert not model.labels_.any()
    assert model.density_.shape == model.distance_.shape == (300,)


def test_kmeans_warns_of_too_few_distinct_points_and_keeps_them_apart():
    with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
        model = loadmesh.KMeans(5).fit(np.eye(3).repeat(4, axis=0))
    assert (model.n_clusters_, model.inertia_) == (3, 0)


def test_kmeans_refuses_starting_centres_of_the_wrong_shape():
    with pytest.raises(ValueError, match="init has the shape"):
        loadmesh.KMeans(2, init=np.eye(3)).fit(np.eye(3))


def test_deg_recovers_the_mixture():
    points, truth = types(4000, 2, d=3)
    model = loadmesh.DEG(random_state=0).fit(points)
    own = points[truth == truth[model.labels_ == 0][0]]
    assert model.weights_[0] == pytest.approx(len(own) / 4000)
    np.testing.assert_allclose(model.covariances_[0], np.cov(own.T), atol=0.01)
    assert model.score(points) == pytest.approx(model.details_["log_likelihood"], abs=1e-3)


@pytest.mark.parametrize("k", [0, -1])
def test_a_count_below_one_is_refused(k):
    with pytest.raises(InputError, match="from 1 up"):
        loadmesh.KMeans(k).fit(np.eye(5))


@pytest.mark.parametrize("estimator", [each for each in CLASSES if "n_init" in each().get_params()])
def test_automatic_starts_are_the_default_number(estimator):
    points = rng().uniform(size=(300, 4))
    automatic = estimator(9, n_init="auto", random_state=0).fit(points)
    assert automatic.n_init == "auto"
    assert np.array_equal(automatic.labels_, estimator(9, random_state=0).fit_predict(points))
    assert automatic.inertia_ != estimator(9, n_init=1, random_state=0).fit(points).inertia_
    with pytest.raises(InputError, match="n_init='many'"):
        estimator(9, n_init="many").fit(points)
