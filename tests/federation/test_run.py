from functools import cache

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from loadmesh.consensus.totals import Quantity
from loadmesh.errors import InputError, LoadmeshError
from loadmesh.features.profiles import make_profiles
from loadmesh.features.vectors import INDICES, vectors
from loadmesh.federation import run
from loadmesh.solvers.kmeans.assignment import nearest
from loadmesh.solvers.kmeans.lloyd import Tally, lloyd
from tests.data import loads
from tests.in_memory import Federation, features_of, labels_of, profiles_of
from tests.synthetic import hourly_load, profiles


@cache
def london():
    return [profiles_of(load) for load in loads("london").values()]


@cache
def london_model(floor=5):
    return Federation.of(london(), floor).fit()


def pooled(model, sites):
    return np.concatenate([features_of(model, site) for site in sites])


@cache
def best_pooled_error(floor):
    return KMeans(4, n_init=100, random_state=0).fit(pooled(london_model(floor), london())).inertia_


def excess_error(model, floor=5):
    features = pooled(model, london())
    return np.square(features - model.centres[nearest(features, model.centres)]).sum() / best_pooled_error(floor) - 1


@pytest.mark.parametrize("damage", [{"centres": np.zeros((2, 4, 400))}, {"neighbours": {3: np.zeros((3, 5))}}])
def test_starts_that_do_not_fit_the_basis_are_the_leaders_fault(monkeypatch, damage):
    planned = run.plan_starts
    monkeypatch.setattr(run, "plan_starts", lambda *given: planned(*given).model_copy(update=damage))
    with pytest.raises(LoadmeshError, match="leading site shared centres"):
        Federation.of(london()[:2]).fit(k=4)


@pytest.mark.parametrize(("floor", "allowed"), [(5, 0.0025), (1, 0.0005)])
def test_london_comes_close_to_pooled_k_means(floor, allowed):
    model = london_model(floor)
    assert (model.k, model.choice.source, model.choice.votes) == (4, "sweep", {0: 6})
    assert excess_error(model, floor) < allowed


def test_sites_may_each_use_another_solver():
    model = Federation.of(london()).fit(k=4, solvers=["kmeans", "pso", "deg", "kkm", "minmax", "pso"])
    assert excess_error(model) < 0.0025


def test_without_cohorts_the_basis_is_pooled_pca():
    model = london_model(1)
    shapes = np.concatenate([vectors(site.whole, model.settings.features) for site in london()])[:, :-INDICES]
    assert np.allclose(np.abs(model.basis.components @ PCA(5).fit(shapes).components_.T), np.eye(5), atol=1e-5)


def test_without_cohorts_the_rounds_give_scikit_learns_labels():
    model = london_model(1)
    features = pooled(model, london())
    starts = features[:4]

    async def rounds(_, run):
        points = run.site.cohorts.project(model.basis)

        async def combine(tally):
            return Tally(*await run.totals.sum("round", Quantity(tally.counts), Quantity(tally.sums, points.bound)))

        squares = np.square(features).sum()
        return await lloyd(points.means, starts[None], combine, weights=points.weights, total_squares=squares, tol=0)

    centres = Federation.of(london(), 1).each(model.settings, rounds)[0].centres[0]
    assert np.array_equal(nearest(features, centres), KMeans(4, init=starts, n_init=1, tol=0).fit(features).labels_)


@pytest.mark.parametrize("k", [None, 8])
def test_the_small_swiss_sites_give_no_tiny_segment(k):
    sites = [profiles_of(load) for load in loads("swiss").values()]
    model = Federation.of(sites).fit(k=k)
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
        for model in (london_model(), Federation.of(sites).fit())
    )
    assert adjusted_rand_score(before, after) > 0.9


def test_solar_homes_get_a_segment_apart_from_night_heating():
    sites, solar = [], []
    for load in loads("london").values():
        solar.append(np.arange(len(load.hourly)) % 20 == 0)
        hourly = np.where(solar[-1][:, None, None], with_solar(load.hourly, 0.8), load.hourly)
        sites.append(make_profiles(hourly, load.first_day))
    model, solar = Federation.of(sites).fit(), np.concatenate(solar)
    labels = np.concatenate([labels_of(model, site) for site in sites])
    heating = np.concatenate([labels_of(london_model(), site) for site in london()]) == 3
    segment = np.bincount(labels[solar]).argmax()
    assert (labels[solar] == segment).mean() > 0.9
    assert (labels[heating & ~solar] == segment).mean() < 0.1


def synthetic_sites(seeds, customers=150):
    loaded = [hourly_load(customers, seed) for seed in seeds]
    return [profiles(load) for load, _ in loaded], np.concatenate([types for _, types in loaded])


@pytest.mark.parametrize("seed", range(5))
def test_planted_types_are_counted_and_recovered(seed):
    sites, types = synthetic_sites(range(4 * seed, 4 * seed + 4))
    model = Federation.of(sites).fit(seed=seed)
    assert (model.k, model.choice.source) == (5, "density_peaks")
    assert adjusted_rand_score(types, np.concatenate([labels_of(model, site) for site in sites])) > 0.95


def test_a_refit_keeps_k_and_the_numbers():
    first = Federation.of(synthetic_sites([1, 2])[0]).fit(k=5)
    backwards = first.model_copy(update={"segments": first.segments[::-1], "centres": first.centres[::-1]})
    sites, _ = synthetic_sites([3, 4])
    second = Federation.of(sites).fit(previous=backwards)
    assert second.choice.note == "K is the previous model's."
    assert np.array_equal(labels_of(second, sites[0]), labels_of(backwards, sites[0]))


@pytest.mark.parametrize("k", [5, 40])
def test_a_k_that_the_customers_do_not_allow_is_refused(k):
    with pytest.raises(InputError, match=f"do not form {k} distinct segments"):
        Federation.of(synthetic_sites([1, 2, 3], 24)[0]).fit(k=k)


def test_identical_customers_are_refused_with_the_cause():
    with pytest.raises(InputError, match="do not form two or more distinct segments"):
        Federation.of([profiles(np.ones((40, 14, 24)))] * 2).fit()


def test_a_sum_is_no_larger_for_a_hundred_times_the_customers():
    def sizes(customers):
        federation = Federation.of(synthetic_sites([1, 2], customers)[0])
        federation.fit(k=5)
        return {kind: len(words) for kind, words in reversed(federation.seen)}

    small, large = sizes(100), sizes(10_000)
    assert all(small[kind] == large[kind] for kind in ("moments", "summary and votes", "finer summary"))
    assert large["cluster counts and sums"] <= 8 * 5 * 13


@pytest.mark.parametrize(
    ("code", "change"), [("clock", lambda load: np.roll(load, 8, axis=2)), ("unit", lambda load: 1000 * load)]
)
def test_a_founder_with_a_wrong_clock_or_unit_is_caught_unless_it_confirms(code, change):
    load = loads("london")["london-4"]
    federation = Federation.of([*london()[:3], make_profiles(change(load.hourly), load.first_day), *london()[4:]])
    with pytest.raises(InputError, match=f"--confirm {code}") as caught:
        federation.fit()
    assert caught.value.code == code
    assert federation.fit(confirmed=[code]).customers == london_model().customers
