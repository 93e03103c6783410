import numpy as np
import pytest
from sklearn.cluster import KMeans

from loadmesh.solvers.registry import solve
from tests.data import london_features, shape
from tests.solvers.planted import rng, types, variances


@pytest.mark.parametrize(("name", "k"), [("london", 4), ("london", 12), ("D31", 31)])
def test_every_seed_comes_close_to_the_best_of_100_starts(name, k):
    points = london_features() if name == "london" else shape(name)[0]
    best = KMeans(k, n_init=100, random_state=0).fit(points).inertia_
    errors = np.array([variances(points, solve("pso", points, k, rng(seed)).labels).sum() for seed in range(10)])
    assert errors.max() < 1.001 * best
    assert np.ptp(errors) < 0.002 * best


def test_the_published_swarm_does_as_well_with_few_clusters_and_worse_with_many():
    def excess(points, k):
        published, refined = (solve("pso", points, k, rng(), form=form).labels for form in ("published", "refined"))
        return variances(points, published).sum() / variances(points, refined).sum() - 1

    assert excess(shape("tetra")[0], 4) == pytest.approx(0)
    assert excess(shape("D31")[0], 31) > 0.05


def test_many_clusters_in_many_features_are_all_found():
    random = rng()
    truth = random.integers(0, 60, 6000)
    points = random.normal(size=(60, 80))[truth] + random.normal(size=(6000, 80))
    for seed in range(3):
        found = solve("pso", points, 60, rng(seed)).labels
        assert variances(points, found).sum() < 1.001 * variances(points, truth).sum()


def test_silhouette_finds_k():
    solution = solve("pso", types(500, 5, apart=14)[0], None, rng())
    assert (solution.k, solution.k_source) == (5, "silhouette")
