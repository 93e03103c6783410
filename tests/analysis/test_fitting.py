import numpy as np
import pytest

from loadmesh.analysis.fitting import fit
from loadmesh.solvers.metrics import agreement


@pytest.mark.parametrize(("types", "size"), [(4, 10), (3, 12), (6, 8)])
def test_clear_types_win_over_the_wanted_size(types, size):
    truth = np.repeat(np.arange(types), size)
    features = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.04, (len(truth), 8))
    assert agreement(truth, fit(features, "customers", "kmeans", None, 0).labels).ari == pytest.approx(1)


@pytest.mark.parametrize("seed", range(10))
def test_customers_with_no_clear_types_keep_the_wanted_size(seed):
    features = np.random.default_rng(seed).normal(size=(40 + 8 * seed, 5))
    assert np.bincount(fit(features, "customers", "kmeans", None, 0).labels).min() >= 15
