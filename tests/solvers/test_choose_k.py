import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.solvers.choose_k import choose, pick, sweep
from loadmesh.solvers.solution import Candidate
from tests.data import london_features
from tests.solvers.planted import rng, types


def candidate(k, index, share):
    return Candidate(k, None, index, share)


def test_london_gets_four_segments_from_the_sweep():
    assert choose(london_features(), None, rng(), 15)[:2] == (4, "sweep")


def test_a_summary_scores_as_the_points_behind_it():
    points, truth = types(600, 4, apart=20)
    groups = [points[truth == j][half::2] for j in range(4) for half in (0, 1)]
    (whole,) = sweep(points, rng(), ks=[4])
    (summary,) = sweep(
        np.array([group.mean(axis=0) for group in groups]),
        rng(),
        ks=[4],
        weights=np.array([len(group) for group in groups]),
        scatter=np.array([len(group) * group.var(axis=0).sum() for group in groups]),
    )
    assert summary[2:] == pytest.approx(whole[2:])


def test_a_balanced_k_is_preferred_and_ties_are_named():
    best, ties = pick([candidate(3, 1.2, 0.6), candidate(4, 1.4, 0.35), candidate(5, 1.41, 0.3), candidate(6, 2, 0.2)])
    assert (best.k, ties) == (4, [5])


def test_types_that_stand_well_apart_need_no_balance_but_a_few_strays_are_no_types():
    assert pick([candidate(3, 0.3, 0.6), candidate(5, 1.4, 0.3)])[0].k == 3
    assert pick([candidate(3, 0.3, 0.95), candidate(5, 1.4, 0.3)])[0].k == 5


def test_too_few_points_fall_back_to_two_clusters_and_then_to_a_refusal():
    points = rng().normal(size=(40, 3))
    assert [each.k for each in sweep(points, rng(), min_size=15)] == [2]
    with pytest.raises(InputError, match="Add more data"):
        pick(sweep(points, rng(), min_size=25))
