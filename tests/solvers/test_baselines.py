import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from loadmesh.solvers.baselines import dbdc, dbscan, hierarchical
from tests.solvers.planted import rng, types


def test_hierarchical_is_wards_method():
    points = rng().normal(size=(400, 3))
    assert adjusted_rand_score(hierarchical(points, 6, rng()), AgglomerativeClustering(6).fit(points).labels_) == 1


def test_points_beyond_the_sample_are_labelled_too():
    points, truth = types(12_000, 4)
    assert adjusted_rand_score(truth, hierarchical(points, 4, rng())) > 0.99
    labels = dbscan(points, rng())
    assert (labels < 0).mean() < 0.15
    assert adjusted_rand_score(truth[labels >= 0], labels[labels >= 0]) == 1


def test_dbdc_joins_a_cluster_across_sites_and_leaves_noise_out():
    points, truth = types(900, 3, d=2, apart=14)
    points[0] = 1e3
    labels = dbdc(np.split(points, [200, 500]), rng())
    assert labels[0] == -1
    assert (labels < 0).mean() < 0.1
    assert adjusted_rand_score(truth[labels >= 0], labels[labels >= 0]) == 1
