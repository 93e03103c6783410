import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from loadmesh.solvers.metrics import agreement, quality, separation, silhouette
from tests.solvers.planted import rng, squares, types, variances


def test_the_measures_agree_with_their_definitions():
    points, labels = types(333, 4, apart=5)
    labels[0] = 9
    measured = quality(points, labels, rng())
    apart, same = np.sqrt(squares(points, points)), labels[:, None] == labels
    assert measured[:2] == (5, 1)
    assert measured.squared_error == pytest.approx(variances(points, labels).sum())
    assert measured.silhouette == pytest.approx(silhouette_score(points, labels), abs=1e-6)
    assert measured.dunn == pytest.approx(apart[~same].min() / apart[same].max(), rel=1e-5)


def test_a_sampled_silhouette_is_close_to_the_whole_one():
    points, labels = types(3000, 4, apart=5)
    assert silhouette(points, labels, rng(), 500) == pytest.approx(silhouette_score(points, labels), abs=0.02)


def test_noise_is_left_out_and_one_cluster_has_no_silhouette():
    points = np.array([[0.0], [2], [50], [90]])
    assert quality(points, np.array([0, 0, -1, -1]), rng()) == (1, 2, 0.5, 0.5, 2.0, None, None, None, None)
    assert quality(points, np.full(4, -1), rng()).noise_share == 1


def test_agreement_counts_pairs():
    result = agreement(np.array([0, 0, 0, 1]), np.array([5, 5, 7, 7]))
    assert (result.jaccard, result.fowlkes_mallows) == pytest.approx((1 / 4, 1 / 6**0.5))


def test_separation_runs_from_undecided_to_hard_memberships():
    assert separation(np.full((5, 2), 0.5)) == 0
    assert separation(np.array([[0.75, 0.25]])) == 1 / 16
    assert separation(np.eye(3)) == 1
