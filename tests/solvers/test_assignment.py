import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadmesh.compute import threads
from loadmesh.solvers.kmeans.assignment import Assignment, nearest, sum_of_squares
from tests.solvers.planted import rng, squares


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    n=st.integers(1, 300),
    d=st.integers(1, 40),
    k=st.integers(1, 20),
    scale=st.sampled_from([1e-25, 1e-3, 1.0, 1e6, 1e25]),
    offset=st.sampled_from([0, 1e3]),
    real=st.sampled_from([np.float32, np.float64]),
)
def test_labels_and_sums_stay_exact_as_the_centres_wander(n, d, k, scale, offset, real):
    random = rng([n, d, k])
    points = ((random.normal(size=(n, d)) + offset) * scale).astype(real)
    weights = random.integers(1, 9, n).astype(float)
    centres = (random.normal(size=(3, k, d)) + offset) * scale
    assignment = Assignment(points, weights, 3, k)
    for step in 1, 0.1, 0.01, 0.01, 1e-4, 2, 0.01:
        centres += step * scale * random.normal(size=centres.shape)
        running = np.sort(random.choice(3, 2, replace=False))
        for start, counts, sums in zip(running, *assignment.tally(centres, running), strict=True):
            labels = squares(points, centres[start]).argmin(axis=1)
            member = (labels == np.arange(k)[:, None]) * weights
            assert np.array_equal(assignment.labels[start], labels)
            assert np.array_equal(counts, member.sum(axis=1))
            np.testing.assert_allclose(sums, member @ points, rtol=1e-9, atol=1e-6 * scale)


@pytest.mark.parametrize("count", [2, 7])
def test_threads_that_come_and_go_between_rounds_change_no_bit(monkeypatch, count):
    def rounds(thread_count):
        monkeypatch.setattr(threads, "_count", thread_count)
        random = rng()
        points, centres = random.normal(size=(6000, 20)), random.normal(size=(3, 9, 20))
        assignment, seen = Assignment(points, None, 3, 9), []
        for _ in range(300):
            centres += 0.05 * random.normal(size=centres.shape)
            running = np.sort(random.choice(3, random.integers(1, 4), replace=False))
            counts, sums = assignment.tally(centres, running, more=random.random() < 0.8)
            seen.append(counts.tobytes() + sums.tobytes())
        return seen, assignment.labels.tobytes()

    assert rounds(count) == rounds(1)


def test_a_call_too_close_for_float32_is_decided_in_float64():
    points = rng().normal(size=(2000, 12))
    points[:, 0] *= 1e-9
    centres = np.zeros((2, 12))
    centres[:, 0] = -1, 1
    assert np.array_equal(nearest(points, centres), points[:, 0] > 0)


def test_a_far_outlier_changes_nobody_elses_label():
    points = rng().normal(size=(500, 6))
    points[0] = 1e22
    assert np.array_equal(nearest(points, points[:5]), squares(points, points[:5]).argmin(axis=1))


@pytest.mark.parametrize("width", [4, 400])
def test_centres_of_another_width_are_refused(width):
    with pytest.raises(ValueError, match="shape"):
        nearest(np.zeros((10, 6)), np.zeros((3, width)))


def test_a_tie_goes_to_the_first_centre():
    assert nearest(np.zeros((1, 2)), np.array([[5.0, 0], [1, 0], [-1, 0]])).tolist() == [1]


def test_no_points_give_no_labels():
    assert nearest(np.empty((0, 3)), np.eye(3)).shape == (0,)


def test_squares_are_summed_with_their_weights():
    points, weights = rng().normal(size=(101, 19)), rng(1).random(101)
    assert sum_of_squares(points) == pytest.approx(np.square(points).sum())
    assert sum_of_squares(points, weights) == pytest.approx(weights @ np.square(points).sum(axis=1))
