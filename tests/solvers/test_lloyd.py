import asyncio

import numpy as np
import pytest
from sklearn.cluster import KMeans

from loadmesh.solvers.kmeans.assignment import Assignment, nearest
from loadmesh.solvers.kmeans.lloyd import lloyd
from loadmesh.solvers.kmeans.recentre import best_start
from loadmesh.solvers.kmeans.starts import converge, partition, restarts, seeds
from tests.data import london_features
from tests.solvers.planted import rng, types, variances


async def together(sites, starts, **options):
    """Each site's fit, with totals rounded as the masked sum rounds them."""
    barrier, posted = asyncio.Barrier(len(sites)), []

    class Site(Assignment):
        async def total(self, centres, running):
            posted.append(self.tally(centres, running))
            await barrier.wait()
            counts, sums = zip(*posted[-len(sites) :], strict=True)
            await barrier.wait()
            return sum(counts), sum(np.round(part * 2**17) for part in sums) / 2**17

    total, each = sum(np.square(site).sum() for site in sites), [Site(site, None, *starts.shape[:2]) for site in sites]
    return await asyncio.gather(*(lloyd(site, starts, total_squares=total, **options) for site in each))


async def test_sites_of_any_size_agree_bit_for_bit_and_with_scikit_learn():
    points = london_features()
    starts = seeds(points, 6, rng(), 3)
    fits = await together(np.split(points, [3, 2000]), starts, tol=0)
    for fit in fits[1:]:
        assert fit.centres.tobytes() == fits[0].centres.tobytes()
        assert (fit.history, fit.best, fit.converged) == (fits[0].history, fits[0].best, True)
    for start, centres, error in zip(starts, fits[0].centres, fits[0].errors, strict=True):
        theirs = KMeans(6, init=start, n_init=1, tol=0).fit(points)
        assert np.array_equal(nearest(points, centres), theirs.labels_)
        assert error == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("rounds", [1, 5, 300])
def test_labels_after_any_number_of_rounds_are_scikit_learns(rounds):
    points = rng().normal(size=(20_000, 7))
    ours = partition(converge(points, points[None, :9], tol=0, max_rounds=rounds))
    theirs = KMeans(9, init=points[:9], n_init=1, tol=0, max_iter=rounds).fit(points)
    assert np.array_equal(ours.labels, theirs.labels_)
    assert ours.error == pytest.approx(theirs.inertia_)


def test_the_error_only_falls():
    points = rng().normal(size=(500, 3))
    fit = converge(points, seeds(points, 5, rng(), 2), tol=0, max_rounds=4)
    assert len(fit.history) == fit.rounds == 4
    assert fit.history == sorted(fit.history, reverse=True)
    assert not fit.converged


def test_an_empty_cluster_takes_half_of_a_large_one():
    points, _ = types(300, 3)
    start = np.stack([points[0], points[0] + 1e3, points[0] - 1e3])
    assert converge(points, start[None]).counts.min() > 30


def test_a_few_outliers_cannot_keep_a_cluster_to_themselves():
    points = rng().normal(size=(300, 4))
    points[:2] += 12
    assert converge(points, points[None, 1:4]).counts.min() == 2
    fit = converge(points, points[None, 1:4], min_size=15)
    assert np.bincount(nearest(points, fit.centres[0])).min() >= 15


def test_repairs_that_cannot_succeed_come_to_an_end():
    fit = restarts(np.eye(3), 5, rng(), 2, weights=np.full(3, 50.0), min_size=15)
    assert fit.rounds < 20
    assert sorted(fit.counts[fit.best]) == [0, 0, 50, 50, 50]


def test_the_best_start_is_one_whose_clusters_are_large_enough():
    counts = np.array([[1.0, 99], [40, 60], [50, 50]])
    assert best_start(counts, np.array([1.0, 2, 3]), 15) == 1
    assert best_start(counts, np.array([1.0, 2, 3]), 70) == 0


def test_points_far_from_zero_cluster_as_those_near_it():
    points, _ = types(400, 4, apart=3)
    near, far = (partition(restarts(points + shift, 4, rng(), 10)) for shift in (0, 1e9))
    assert far.error == pytest.approx(near.error, rel=1e-5)
    assert far.error == pytest.approx(variances(points, far.labels).sum(), rel=1e-3)
