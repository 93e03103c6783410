import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from loadmesh.solvers.registry import solve
from tests.data import london_features
from tests.solvers.planted import rng, variances


def factory_days():
    hours = np.arange(24)
    kinds = np.array([0.2 + (abs(hours - 12) < 7), 0.2 + 0.6 * (abs(hours - 9) < 4), np.full(24, 0.1)])
    truth = np.repeat([0, 1, 2], [255, 85, 25])
    return kinds[truth] * rng().normal(1, 0.15, (365, 24)) * rng(1).normal(1, 0.07, (365, 1)), truth


@pytest.mark.parametrize("k", [3, 4, 8])
def test_it_lowers_the_largest_cluster_variance(k):
    points = london_features()
    minmax, kmeans = (variances(points, solve(name, points, k, rng()).labels) for name in ("minmax", "kmeans"))
    assert minmax.max() < 0.98 * kmeans.max()


@pytest.mark.parametrize("k", [None, 3])
def test_it_finds_planted_shutdown_days(k):
    days, truth = factory_days()
    assert adjusted_rand_score(truth, solve("minmax", days, k, rng()).labels) > 0.98


def test_the_published_form_trades_those_days_for_a_lower_largest_variance():
    days, _ = factory_days()
    published, guarded = (solve("minmax", days, 3, rng(), max_extra_error=limit).labels for limit in (None, 0.05))
    assert variances(days, published).max() < variances(days, guarded).max()
    assert (published == published[-1]).sum() > 25


def test_the_exponent_steps_back_before_a_cluster_gets_too_small():
    points = rng().normal(size=(60, 2))
    solution = solve("minmax", points, 3, rng(), p_max=0.95, p_step=0.05, beta=0, max_extra_error=None)
    assert solution.k == 3
    assert solution.details["exponent"] < 0.95
