from functools import cache

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from loadmesh.errors import InputError, LoadmeshError
from loadmesh.features.profiles import make_profiles
from loadmesh.features.vectors import INDICES, vectors
from loadmesh.federation import checks, fit
from loadmesh.federation.rounds import Belief, settle
from loadmesh.privacy.accounting import Terms
from loadmesh.solvers.kmeans.assignment import nearest
from tests.data import loads
from tests.in_memory import Federation, features_of, labels_of, profiles_of
from tests.synthetic import hourly_load, profiles


@cache
def london():
    return [profiles_of(load) for load in loads("london").values()]


@cache
def london_model():
    return Federation(london()).fit(epsilon="off")


def pooled(model, sites):
    return np.concatenate([features_of(model, site) for site in sites])


def excess_error(model):
    features = pooled(model, london())
    best = KMeans(model.k, n_init=20, random_state=0).fit(features).inertia_
    return np.square(features - model.centres[nearest(features, model.centres)]).sum() / best - 1


def test_starts_that_do_not_fit_the_basis_are_the_leaders_fault(monkeypatch):
    planned = fit.plan_starts
    monkeypatch.setattr(fit, "plan_starts", lambda *given: planned(*given)._replace(centres=np.zeros((2, 4, 5))))
    with pytest.raises(LoadmeshError, match="leading site shared centres"):
        Federation(synthetic_sites([1, 2])[0]).fit(k=4)


def test_with_no_noise_london_is_pooled_k_means():
    model = london_model()
    assert (model.k, model.choice.source, model.choice.votes, model.privacy) == (4, "sweep", {0: 6}, None)
    assert excess_error(model) < 0.0001


def test_by_default_london_is_private_and_close_to_pooled_k_means():
    models = [Federation(london(), noise).fit(k=4) for noise in range(7)]
    assert {(model.privacy.epsilon, model.privacy.delta) for model in models} == {(2, 1e-6)}
    assert np.median([excess_error(model) for model in models]) < 0.005


@pytest.mark.parametrize("solver", ["pso", "deg", "kkm", "minmax"])
def test_any_solver_can_search_the_summary(solver):
    assert excess_error(Federation(london()).fit(k=4, solver=solver, epsilon="off")) < 0.0025


def test_with_no_noise_the_basis_is_pooled_pca():
    model = london_model()
    shapes = np.concatenate([vectors(site.whole, model.settings.features) for site in london()])[:, :-INDICES]
    assert np.allclose(np.abs(model.basis.components @ PCA(5).fit(shapes).components_.T), np.eye(5), atol=1e-3)


def test_with_no_noise_the_rounds_give_scikit_learns_labels():
    model = london_model()
    features = pooled(model, london())
    start = Belief(features[:4], *np.ones((4, 4)))

    async def rounds(index, door):
        await door.open(len(points := features_of(model, london()[index])))
        return (await settle(points, [start], model.covariance, 1, 1, door, 0))[0].centres

    centres = Federation(london()).each(Terms.of("off"), rounds)[0]
    theirs = KMeans(4, init=start.centres, n_init=1, tol=0).fit(features).labels_
    assert np.array_equal(nearest(features, centres), theirs)


@pytest.mark.parametrize("k", [None, 8])
def test_the_small_swiss_sites_give_no_tiny_segment(k):
    sites = [profiles_of(load) for load in loads("swiss").values()]
    model = Federation(sites).fit(k=k, epsilon="off")
    counts = np.bincount(np.concatenate([labels_of(model, site) for site in sites]))
    assert counts.tolist() == [segment.customers for segment in model.segments]
    assert counts.min() >= 15 and np.isfinite(pooled(model, sites)).all()


def with_solar(hourly, share_of_load):
    sun = np.clip(np.cos((np.arange(24) - 12) * np.pi / 10), 0, None) * (abs(np.arange(24) - 12) < 6)
    return hourly - share_of_load * np.nanmean(hourly, axis=(1, 2), keepdims=True) * sun / sun.mean()


@pytest.mark.parametrize("odd", ["net-zero solar home", "huge plant"])
def test_one_odd_customer_leaves_the_other_labels_nearly_unchanged(odd):
    first = next(iter(loads("london").values()))
    shifts = np.broadcast_to(5e4 * (0.2 + (abs(np.arange(24) - 12) < 6)), first.hourly[:1].shape)
    added = with_solar(first.hourly[:1], 1) if odd == "net-zero solar home" else shifts
    sites = [make_profiles(np.concatenate([first.hourly, added]), first.first_day), *london()[1:]]
    before, after = (
        np.concatenate([labels_of(model, site) for site in london()])
        for model in (london_model(), Federation(sites).fit(epsilon="off"))
    )
    assert adjusted_rand_score(before, after) > 0.9


def test_solar_homes_get_a_segment_apart_from_night_heating():
    sites, solar = [], []
    for load in loads("london").values():
        solar.append(np.arange(len(load.hourly)) % 20 == 0)
        hourly = np.where(solar[-1][:, None, None], with_solar(load.hourly, 0.8), load.hourly)
        sites.append(make_profiles(hourly, load.first_day))
    model, solar = Federation(sites).fit(epsilon="off"), np.concatenate(solar)
    labels = np.concatenate([labels_of(model, site) for site in sites])
    heating = np.concatenate([labels_of(london_model(), site) for site in london()]) == 3
    segment = np.bincount(labels[solar]).argmax()
    assert (labels[solar] == segment).mean() > 0.9
    assert (labels[heating & ~solar] == segment).mean() < 0.1


def synthetic_sites(seeds, customers=150):
    loaded = [hourly_load(customers, seed) for seed in seeds]
    return [profiles(load) for load, _ in loaded], np.concatenate([types for _, types in loaded])


@pytest.mark.parametrize(("epsilon", "customers"), [("off", 150), (None, 450)])
@pytest.mark.parametrize("seed", range(4))
def test_planted_types_are_counted_and_recovered(seed, epsilon, customers):
    sites, types = synthetic_sites(range(4 * seed, 4 * seed + 4), customers)
    model = Federation(sites, seed).fit(seed=seed, epsilon=epsilon)
    assert (model.k, model.choice.source) == (5, "density_peaks")
    assert adjusted_rand_score(types, np.concatenate([labels_of(model, site) for site in sites])) > 0.95


def test_a_refit_keeps_k_the_numbers_and_the_names():
    first = Federation(synthetic_sites([1, 2])[0]).fit(k=5, epsilon="off")
    renamed = [segment.model_copy(update={"name": f"tariff {n}"}) for n, segment in enumerate(first.segments[::-1])]
    backwards = first.model_copy(update={"segments": renamed, "centres": first.centres[::-1]})
    sites, _ = synthetic_sites([3, 4], 600)
    second = Federation(sites).fit(previous=backwards)
    assert second.choice.note == "K is the previous model's."
    assert np.array_equal(labels_of(second, sites[0]), labels_of(backwards, sites[0]))
    assert [segment.name for segment in second.segments] == [f"tariff {n}" for n in range(5)]
    assert second.privacy and not second.changes, "who moved would build on labels that were not private"


@pytest.mark.parametrize("k", [5, 40])
def test_a_k_that_the_customers_do_not_allow_is_refused(k):
    with pytest.raises(InputError, match=f"do not form {k} distinct segments"):
        Federation(synthetic_sites([1, 2, 3], 24)[0]).fit(k=k, epsilon="off")


def test_a_federation_that_is_too_small_for_its_noise_is_told_its_choices():
    with pytest.raises(InputError, match=r"clear of the noise at ε = 0.1. .*smaller `k`.*epsilon='off'") as caught:
        Federation(synthetic_sites([1, 2, 3])[0]).fit(k=5, epsilon=0.1)
    assert caught.value.code == "too_noisy"


def test_the_stated_errors_cover_the_true_counts_and_curves():
    sites, _ = synthetic_sites(range(4), 400)
    counts, curves, week = [], [], np.concatenate([site.whole.week for site in sites])
    for model in (Federation(sites, noise).fit(k=5) for noise in range(10)):
        labels = np.concatenate([labels_of(model, site) for site in sites])
        for number, segment in enumerate(model.segments):
            counts.append((segment.customers - (labels == number).sum()) / segment.customers_error)
            curves.extend((segment.curve - week[labels == number].mean(axis=0)) / segment.curve_error)
    assert 0.5 < np.sqrt(np.mean(np.square(counts))) < 1.5 and 0.5 < np.sqrt(np.mean(np.square(curves))) < 2


def test_identical_customers_are_refused_with_the_cause():
    with pytest.raises(InputError, match="do not form two or more distinct segments"):
        Federation([profiles(np.ones((40, 14, 24)))] * 2).fit(epsilon="off")


def test_a_sum_is_no_larger_for_a_hundred_times_the_customers():
    def sizes(customers):
        federation = Federation(synthetic_sites([1, 2], customers)[0])
        federation.fit(k=5, epsilon="off")
        return {kind: len(words) for kind, words in reversed(federation.seen)}

    small, large = sizes(100), sizes(10_000)
    assert all(small[kind] == large[kind] for kind in ("means", "covariance", "summary", "finer summary"))
    assert large["cluster counts and sums"] <= 8 * 5 * 13


@pytest.mark.parametrize("epsilon", ["off", None])
@pytest.mark.parametrize(
    ("code", "change"), [("clock", lambda load: np.roll(load, 8, axis=2)), ("unit", lambda load: 1000 * load)]
)
def test_a_founder_with_a_wrong_clock_or_unit_is_caught_unless_it_confirms(code, change, epsilon):
    load = loads("london")["london-4"]
    federation = Federation([*london()[:3], make_profiles(change(load.hourly), load.first_day), *london()[4:]])
    with pytest.raises(InputError, match=f"confirm='{code}'") as caught:
        federation.fit(epsilon=epsilon)
    assert caught.value.code == code
    assert federation.fit(confirmed=[code], epsilon=epsilon).customers == pytest.approx(
        london_model().customers, rel=0.05
    )


@pytest.mark.parametrize("epsilon", ["off", None])
@pytest.mark.parametrize("noise", range(3))
def test_a_founder_a_million_times_too_large_drags_no_other_site_into_the_blame(monkeypatch, epsilon, noise):
    sites = [profiles(hourly_load(300, seed)[0] * (1e6 if seed == 0 else 1)) for seed in range(4)]
    blamed, check = [], checks.check_against

    def noting(site, others, confirmed):
        try:
            check(site, others, confirmed)
        except InputError as error:
            blamed.append((error.code, site.daily_kwh > 1e5))

    monkeypatch.setattr(checks, "check_against", noting)
    Federation(sites, noise).fit(epsilon=epsilon)
    assert blamed == [("unit", True)]


def test_noise_does_not_make_a_small_segment_export():
    load, types = hourly_load(3000)
    rows = np.concatenate([np.flatnonzero(types == 0), np.flatnonzero(types == 2), np.flatnonzero(types == 1)[:30]])
    sites = [profiles(load[rows[first::4]]) for first in range(4)]
    segments = [segment for noise in range(20) for segment in Federation(sites, noise).fit(k=3).segments]
    assert sum(segment.customers < 60 for segment in segments) >= 10
    assert min(segment.curve.min() for segment in segments) >= 0 and max(s.curve_error for s in segments) < 1


def test_among_many_customers_the_peaks_are_still_the_planted_types():
    sites = [profiles(hourly_load(12_000, seed, days=7)[0]) for seed in range(3)]
    assert [Federation(sites, noise).fit().k for noise in range(4)] == [5] * 4
