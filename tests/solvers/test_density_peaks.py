import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import loadmesh
from loadmesh.compute.blocks import cloud
from loadmesh.solvers.peaks.counting import find_peaks
from loadmesh.solvers.peaks.decision_graph import decision_graph, pair_quantiles
from tests.data import loads, london_features, shape
from tests.solvers.planted import rng, squares, types

NOISE = {
    "gaussian": lambda random, size: random.normal(size=size),
    "elongated": lambda random, size: random.normal(size=size) / (1 + np.arange(size[1])) ** 1.5,
    "uniform": lambda random, size: random.random(size),
    "heavy-tailed": lambda random, size: random.standard_t(3, size),
    "skewed": lambda random, size: random.lognormal(size=size),
}


def test_the_decision_graph_agrees_with_a_naive_twin():
    points = cloud(rng().normal(size=(203, 5)))
    apart = squares(points.rows, points.rows)
    (cutoff,) = pair_quantiles(points, (0.02,))
    graph = decision_graph(points, cutoff)
    assert cutoff == pytest.approx(np.quantile(apart[apart > 0], 0.02), rel=0.01)
    np.testing.assert_allclose(graph.density, np.exp(-apart / cutoff).sum(axis=1), rtol=1e-5)
    to_denser = np.where(graph.density > graph.density[:, None], apart, np.inf)
    rest = np.arange(203) != graph.density.argmax()
    assert np.array_equal(graph.parents[rest], to_denser.argmin(axis=1)[rest])
    np.testing.assert_allclose(graph.distance[rest] ** 2, to_denser.min(axis=1)[rest], rtol=1e-5)


@pytest.mark.parametrize(
    "name", ["R15", "D31", "s-set1", "3-spiral", "tetra", "engytime", "aggregation", "flame", "hepta"]
)
def test_it_counts_the_labelled_point_sets(name):
    points, truth = shape(name)
    peaks = find_peaks(points, rng())
    assert peaks.count == truth.max() + 1
    assert adjusted_rand_score(truth, peaks.labels) > 0.85


@pytest.mark.parametrize("n", [150, 500, 20_000])
@pytest.mark.parametrize("k", [2, 3, 4, 5])
def test_it_counts_unequal_types_in_twelve_dimensions(n, k):
    points, truth = types(n, k, seed=n + k)
    peaks = find_peaks(points, rng())
    assert peaks.count == k
    assert adjusted_rand_score(truth, peaks.labels) > 0.98


@pytest.mark.parametrize("kind", NOISE)
def test_it_abstains_on_one_population(kind):
    sizes = [(n, d) for n in (15, 60, 250, 1000) for d in (1, 2, 3, 12, 48)]
    assert {find_peaks(NOISE[kind](rng(size), size), rng()).count for size in sizes} == {None}


def test_it_abstains_on_london():
    assert find_peaks(london_features(), rng()).count is None
    for load in loads("london").values():
        readings = load.hourly.reshape(len(load.hourly), -1)
        peaks = find_peaks(loadmesh.LoadFeatures(first_day=load.first_day).fit_transform(readings), rng())
        assert peaks.count is None
        assert not peaks.labels.any()


def test_a_few_strays_beside_one_population_are_no_count():
    points = rng().normal(size=(600, 12))
    points[:30] += 5
    assert find_peaks(points, rng()).count is None
    assert find_peaks(points, rng(), max_share=1).count == 2


def test_a_given_count_is_kept():
    assert len(np.unique(find_peaks(rng().normal(size=(200, 3)), rng(), k=4).labels)) == 4
