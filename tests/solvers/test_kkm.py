import numpy as np
import pytest
from sklearn.decomposition import KernelPCA
from sklearn.metrics import adjusted_rand_score, pairwise_kernels

from loadmesh.errors import InputError
from loadmesh.solvers.kkm.forms import on_matrix
from loadmesh.solvers.kkm.gram import gram, principal_components
from loadmesh.solvers.kkm.kernel_function import KernelFunction
from loadmesh.solvers.kkm.trimming import trimmed
from loadmesh.solvers.registry import solve
from tests.data import london_features, shape
from tests.solvers.planted import rng, types

FORMS = ["exact", "trimmed", "landmark"]
METRICS = {"gaussian": "rbf", "polynomial": "poly", "sigmoid": "sigmoid"}


def naive(matrix, labels, k):
    while True:
        groups = [labels == j for j in range(k)]
        scores = [matrix[np.ix_(own, own)].mean() - 2 * matrix[:, own].mean(axis=1) for own in groups]
        if np.array_equal(labels, labels := np.argmin(scores, axis=0)):
            return labels


@pytest.mark.parametrize("form", FORMS)
def test_it_separates_a_core_from_its_shell_as_kmeans_cannot(form):
    points, truth = shape("atom")
    assert adjusted_rand_score(truth, solve("kkm", points, 2, rng(), form=form).labels) > 0.99
    assert adjusted_rand_score(truth, solve("kmeans", points, 2, rng()).labels) < 0.4


@pytest.mark.parametrize("name", METRICS)
def test_the_exact_form_agrees_with_a_naive_twin(name):
    points, start = rng().normal(size=(300, 5)), rng(1).integers(4, size=300)
    theirs = pairwise_kernels(points, metric=METRICS[name], gamma=0.1)
    matrix = gram(KernelFunction(name=name, gamma=0.1), np.zeros(5), points)
    np.testing.assert_allclose(matrix, theirs, rtol=1e-5, atol=1e-6)
    assert np.array_equal(on_matrix(matrix, start[None], 4, 1, 100)[0], naive(theirs, start, 4))


def test_the_saved_rule_of_the_exact_form_is_a_fixed_point_of_the_twin():
    points = rng().normal(size=(300, 5)) + 7
    labels = solve("kkm", points, 4, rng(), gamma=0.1).labels
    assert np.array_equal(labels, naive(pairwise_kernels(points, metric="rbf", gamma=0.1), labels, 4))


@pytest.mark.parametrize(("form", "likeness"), [("trimmed", 0.25), ("landmark", 0.8)])
def test_the_cheaper_forms_resemble_the_exact_one_on_london_and_do_not_collapse(form, likeness):
    points = london_features()
    exact, labels = (solve("kkm", points, 4, rng(), form=each).labels for each in ("exact", form))
    assert np.bincount(labels).max() < 0.45 * len(points)
    assert adjusted_rand_score(exact, labels) > likeness


def test_kernel_pca_agrees_with_scikit_learn():
    points = rng().normal(size=(300, 4)) * [4, 3, 2, 1]
    ours = principal_components(gram(KernelFunction(name="gaussian", gamma=0.02), np.zeros(4), points), 6, rng())
    theirs = KernelPCA(6, kernel="rbf", gamma=0.02, eigen_solver="dense").fit_transform(points)
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-3)


def test_trimming_cuts_the_links_between_separate_clusters():
    points, truth = types(300, 3, apart=14)
    kept = trimmed(gram(KernelFunction(name="gaussian", gamma=0.005), np.zeros(12), points)) > 0
    assert (kept == (truth[:, None] == truth)).mean() > 0.98


def test_davies_bouldin_finds_k():
    assert solve("kkm", types(400, 3)[0], None, rng()).k == 3


def test_the_exact_form_refuses_more_points_than_it_can_hold():
    with pytest.raises(InputError, match="Use the landmark form"):
        solve("kkm", rng().normal(size=(16_001, 2)), 2, rng(), form="exact")
