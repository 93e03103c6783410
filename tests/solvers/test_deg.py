import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from loadmesh.solvers.deg.dbscan import reachability
from loadmesh.solvers.deg.em import em, mixture_of, ridge_for
from loadmesh.solvers.registry import solve
from tests.data import london_features, shape
from tests.solvers.planted import rng, types, variances

SETS = ["R15", "s-set1", "hepta"]


def random_start(points, k, seed):
    covariances = np.repeat(np.cov(points.T)[None], k, axis=0)
    return np.full(k, 1 / k), rng(seed).choice(points, k, replace=False), covariances


@pytest.mark.parametrize("name", SETS)
def test_dbscan_finds_k_with_no_settings(name):
    points, truth = shape(name)
    solution = solve("deg", points, None, rng())
    assert (solution.k, solution.k_source) == (truth.max() + 1, "dbscan")
    assert adjusted_rand_score(truth, solution.labels) >= 0.95


@pytest.mark.parametrize("name", SETS)
def test_random_starts_need_twice_the_iterations_for_that_likelihood(name):
    points, _ = shape(name)
    solution = solve("deg", points, None, rng())
    for seed in range(10):
        start = mixture_of(*random_start(points, solution.k, seed))
        early = em(points, start, ridge_for(points), 0, 2 * solution.details["iterations"])
        assert max(early.history) < solution.details["log_likelihood"] - 1e-3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("d", [2, 13, 35])
def test_em_agrees_with_scikit_learn_from_the_same_start(d):
    points, _ = types(3001, 4, d=d, apart=3)
    weights, means, covariances = random_start(points, 4, 0)
    ours = em(points, mixture_of(weights, means, covariances), np.full(d, 1e-6), 0, 12)
    start = {"weights_init": weights, "means_init": means, "precisions_init": np.linalg.inv(covariances)}
    theirs = GaussianMixture(4, tol=0, max_iter=12, **start).fit(points)
    assert ours.history[-1] == pytest.approx(theirs.lower_bound_, abs=1e-8)
    np.testing.assert_allclose(ours.mixture.means, theirs.means_, atol=1e-7)
    np.testing.assert_allclose(ours.mixture.memberships(points), theirs.predict_proba(points), atol=1e-6)


@pytest.mark.parametrize("radius", [0.15, 0.3, 0.6])
def test_dbscan_has_scikit_learns_noise_and_core_clusters(radius):
    points, _ = types(700, 4, d=2, apart=4)
    ours, theirs = reachability(points).labels(radius), DBSCAN(radius).fit(points)
    core = theirs.core_sample_indices_
    assert np.array_equal(ours < 0, theirs.labels_ < 0)
    assert adjusted_rand_score(ours[core], theirs.labels_[core]) == 1


def test_a_given_radius_is_used():
    points, _ = shape("R15")
    assert solve("deg", points, None, rng(), eps=0.9).k == len(set(DBSCAN(0.9).fit(points).labels_) - {-1}) < 15


def test_density_peaks_settle_a_count_that_depends_on_the_radius():
    solution = solve("deg", shape("tetra")[0], None, rng())
    assert (solution.k, solution.k_source) == (4, "density_peaks")


def test_one_blob_of_households_gets_sizeable_segments_that_differ():
    points = london_features()
    solution = solve("deg", points, None, rng())
    shares = np.bincount(solution.labels) / len(points)
    assert solution.k_source == "sweep"
    assert "starts from k-means" in solution.k_note
    assert 0.02 < shares.min() < shares.max() < 0.6
    assert variances(points, solution.labels).sum() < 0.8 * points.var(axis=0).sum() * len(points)
