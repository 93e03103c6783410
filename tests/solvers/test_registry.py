import json
import subprocess
import sys

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from sklearn.metrics import adjusted_rand_score

from loadmesh.compute.threads import set_thread_count, thread_count
from loadmesh.errors import InputError
from loadmesh.solvers.registry import SOLVERS, solve
from loadmesh.solvers.rules import Rule
from tests.solvers.planted import rng, types

RULE = TypeAdapter(Rule)


@pytest.fixture(params=[*SOLVERS, "kkm trimmed", "kkm landmark", "pso published"])
def solver(request):
    name, *form = request.param.split()
    options = {"form": form[0]} if form else {}
    return lambda points, k, **more: solve(name, points, k, rng(), **options, **more)


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_planted_types_are_found_beside_a_constant_column(solver, real):
    points, truth = types(400, 4, apart=14)
    solution = solver(np.column_stack([points, np.full(400, 7)]).astype(real), None)
    assert adjusted_rand_score(truth, solution.labels) > 0.99
    assert str(solution.k) in solution.k_note
    np.testing.assert_allclose(solution.centres[0, :12], points[solution.labels == 0].mean(axis=0), atol=1e-5)
    assert json.loads(json.dumps(solution.details)) == solution.details


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_does_not_matter(solver, unit):
    points, truth = types(200, 3)
    assert adjusted_rand_score(truth, solver((points + 1e6) * unit, 3).labels) == 1


def test_a_saved_and_renumbered_rule_gives_the_same_clusters(solver):
    points, order = rng().normal(size=(300, 5)), np.array([2, 0, 3, 1])
    solution = solver(points, 4)
    rule = RULE.validate_json(RULE.dump_json(solution.rule.renumbered(order)))
    assert np.array_equal(order[rule.label(points)], solution.labels)
    assert rule.site_only == ("points" in rule.model_dump())
    with pytest.raises(InputError, match="expects 5 features"):
        rule.label(points[:, :4])


def test_a_rule_with_a_cut_array_is_refused(solver):
    saved = solver(rng().normal(size=(50, 3)), 3).rule.model_dump()
    arrays = [name for name, value in saved.items() if isinstance(value, list)]
    cut = saved[arrays[0]][:-1] if len(arrays) > 1 else saved[arrays[0]][0]
    with pytest.raises(ValidationError, match=r"does not fit|dimension"):
        RULE.validate_python(saved | {arrays[0]: cut})


def test_the_thread_count_changes_nothing(solver):
    points, before, results = rng().normal(size=(20_000, 6)), thread_count(), []
    try:
        for threads in 1, 3:
            set_thread_count(threads)
            results.append(solver(points, 5))
    finally:
        set_thread_count(before)
    assert results[0].rule.model_dump() == results[1].rule.model_dump()
    assert np.array_equal(results[0].labels, results[1].labels)


@pytest.mark.parametrize("k", [None, 4])
def test_no_cluster_is_below_the_smallest_size(solver, k):
    points = rng().normal(size=(150, 4))
    points[:3] += 40
    solution = solver(points, k, min_size=15)
    assert np.bincount(solution.labels).min() >= 15
    assert solution.k == k or k is None or f"Only {solution.k}" in solution.k_note


@pytest.mark.parametrize("points", [np.ones((1, 3)), np.ones((40, 3))], ids=["one point", "identical points"])
def test_one_distinct_point_is_one_cluster(solver, points):
    assert solver(points, None).k == solver(points, 1).k == 1
    with pytest.raises(InputError, match="2 clusters from 1 distinct"):
        solver(points, 2)


@pytest.mark.parametrize("copies", [1, 30])
@pytest.mark.parametrize("distinct", [2, 3])
def test_a_few_distinct_points_are_kept_apart(solver, distinct, copies):
    points = np.eye(distinct).repeat(copies, axis=0)
    assert 1 < solver(points, None).k <= distinct
    assert np.bincount(solver(points, distinct).labels).tolist() == [copies] * distinct


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e200])
def test_a_value_that_cannot_be_clustered_is_named(solver, value):
    points = rng().normal(size=(30, 3))
    points[17, 2] = value
    with pytest.raises(InputError, match="Row 17, column 2"):
        solver(points, 2)


@pytest.mark.parametrize(
    ("name", "points", "k", "options", "message"),
    [
        ("som", np.eye(3), 2, {}, "Choose from kmeans"),
        ("kmeans", np.empty((0, 3)), 2, {}, "at least one row"),
        ("kmeans", [["a"]], 1, {}, "table of numbers"),
        ("kmeans", np.eye(3), 0, {}, "whole number"),
        ("kmeans", np.eye(20), 2, {"min_size": 15}, "cannot fill 2"),
        ("pso", np.eye(3), 2, {"particles": 3}, "The options are .*n_particles"),
        ("kkm", np.eye(3), 2, {"gamma": -1}, "gamma=-1"),
        ("kkm", np.eye(3), 2, {"kernel": "polynomial", "gamma": 1e9, "degree": 9}, "overflows"),
    ],
)
def test_bad_settings_are_explained(name, points, k, options, message):
    with pytest.raises(InputError, match=message):
        solve(name, points, k, rng(), **options)


def test_nothing_heavy_is_imported_before_it_is_needed():
    script = """
import sys, numpy as np
from loadmesh.solvers.registry import solve
print("numba" in sys.modules)
solve("kmeans", np.eye(9), None, np.random.default_rng(0))
print(any(name in sys.modules for name in ("sklearn", "scipy.cluster", "loadmesh.solvers.deg.mixture")))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "False"]
