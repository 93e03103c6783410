from datetime import timedelta

import numpy as np
import pytest
from scipy.stats import skew
from sklearn.decomposition import PCA

from loadmesh.features.definition import FeatureSettings
from loadmesh.features.extraction import own_basis
from loadmesh.features.profile_columns import CURVE_BOUND, FIRST
from loadmesh.features.profiles import make_profiles
from loadmesh.features.site_calendar import Calendar
from loadmesh.features.vectors import INDICES, vectors
from loadmesh_cli.simulation.synthetic import FIRST_DAY
from tests.synthetic import hourly_load, profiles

SETTINGS = FeatureSettings()


def test_profiles_agree_with_a_naive_twin_despite_gaps():
    load = hourly_load(20, days=28)[0]
    load[np.random.default_rng(0).random(load.shape) < 0.1] = np.nan
    weekend = np.arange(28) % 7 >= 5
    working_day, weekend_day = np.nanmean(load[:, ~weekend], axis=1), np.nanmean(load[:, weekend], axis=1)
    level = ((5 * working_day + 2 * weekend_day) / 7).mean(axis=1)
    flat = load.reshape(20, -1).astype(float)
    found = profiles(load).whole
    assert np.allclose(found.week, np.hstack([working_day, weekend_day]) / level[:, None], rtol=1e-5)
    assert np.allclose(found.skewness, skew(flat, axis=1, nan_policy="omit"), atol=1e-4)
    assert np.allclose(found.dispersion, np.nanstd(flat, axis=1) / np.nanmean(flat, axis=1), rtol=1e-5)


def test_a_site_with_another_weekend_lines_up_once_it_says_so():
    load = hourly_load(20)[0]
    shifted = make_profiles(load, FIRST_DAY - timedelta(days=1), Calendar(weekend=("fri", "sat")))
    assert np.array_equal(shifted.whole.values[:, :FIRST], profiles(load).whole.values[:, :FIRST])


def test_data_without_a_weekend_uses_the_working_day():
    week = profiles(hourly_load(5, days=5)[0]).whole.week
    assert np.array_equal(week[:, :24], week[:, 24:])


@pytest.mark.parametrize("factor", [1e-3, 20, 1e6])
def test_the_size_of_a_customer_does_not_matter(factor):
    load = hourly_load(20)[0]
    assert np.allclose(
        vectors(profiles(load * factor).whole, SETTINGS), vectors(profiles(load).whole, SETTINGS), atol=1e-4
    )


@pytest.mark.parametrize("seed", range(10))
def test_any_load_stays_within_the_public_bounds(seed):
    rng = np.random.default_rng(seed)
    wild = rng.standard_cauchy((200, 14, 24)) * (rng.random((200, 14, 24)) < rng.random((200, 1, 1)) ** 4)
    wild[:, 5, 3] += 1
    wild[0], wild[1], wild[2] = 1, -1, np.sin(np.arange(24) * np.pi / 12)
    found = profiles(wild).whole
    wild_vectors = vectors(found, SETTINGS)
    basis = own_basis(vectors(profiles(hourly_load(30, seed)[0]).whole, SETTINGS), SETTINGS)
    assert np.abs(found.week).max() <= CURVE_BOUND
    assert np.abs(wild_vectors).max() <= CURVE_BOUND
    assert np.isfinite(basis.project(wild_vectors)).all()


def test_the_basis_is_pca_and_z_scores_with_the_stated_weights():
    own = vectors(profiles(hourly_load(300)[0]).whole, SETTINGS)
    features = own_basis(own, SETTINGS).project(own)
    theirs = PCA(5).fit_transform(own[:, :-INDICES])
    assert np.allclose(np.abs(features[:, :5]), np.abs(theirs) * np.sqrt(0.7 / theirs.var(axis=0).sum()))
    assert np.allclose(features[:, 5:].var(axis=0), 0.3 / 7)


def test_identical_customers_give_zeros_and_no_nan():
    own = vectors(profiles(np.ones((20, 7, 24))).whole, SETTINGS)
    assert np.allclose(own_basis(own, SETTINGS).project(own), 0)
