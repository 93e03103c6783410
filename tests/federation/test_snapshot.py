import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.federation.snapshot import form_cohorts, take_snapshot
from tests.synthetic import hourly_load, profiles


@pytest.mark.parametrize("seed", range(30))
def test_every_customer_is_in_one_cohort_that_reaches_the_floor(seed):
    rng = np.random.default_rng(seed)
    floor = int(rng.integers(2, 20))
    points = rng.normal(size=(rng.integers(floor, 3000), 12)).round(rng.choice([-1, 0, 6]))
    order, starts = form_cohorts(points, floor)
    assert sorted(order) == list(range(len(points)))
    assert floor <= np.diff(starts).min() <= np.diff(starts).max() < 2 * floor


def test_cohorts_keep_distinct_kinds_of_customer_apart():
    rng = np.random.default_rng(0)
    kinds = rng.permutation(np.repeat(np.arange(4), 50))
    order, starts = form_cohorts(rng.normal(size=(200, 12)) + 20 * np.eye(12)[kinds], 5)
    assert all(len(set(cohort)) == 1 for cohort in np.split(kinds[order], starts[1:-1]))


def test_too_small_a_site_does_not_take_part():
    with pytest.raises(InputError, match=r"14 usable customers.*at least 15"):
        take_snapshot(profiles(hourly_load(14)[0]), 5)
