import numpy as np
import pytest
from scipy.linalg import eig, subspace_angles
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from loadmesh import TCA, InputError, KMeans


def domains(seed=0):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(6, 6))
    return rng.normal(size=(70, 6)) @ mixing, rng.normal(size=(50, 6)) @ mixing + rng.normal(size=6)


@pytest.mark.parametrize("mu", [1e-3, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_tca_from_sums_spans_the_subspace_of_the_n_by_n_form(seed, mu):
    source, target = domains(seed)
    rows = np.vstack([source, target])
    kernel, size = rows @ rows.T, len(rows)
    signs = np.append(np.full(70, 1 / 70), np.full(50, -1 / 50))
    # The penalty on the directions themselves is tr(WᵀKW).
    penalty = kernel @ np.outer(signs, signs) @ kernel + mu * kernel
    values, columns = eig(np.linalg.pinv(penalty, rcond=1e-11) @ kernel @ (np.eye(size) - 1 / size) @ kernel)
    textbook = kernel @ columns[:, np.argsort(-values.real)[:3]].real
    ours = TCA(3, kernel="linear", mu=mu).fit(source, X_target=target).transform(rows)
    assert subspace_angles(ours, textbook - textbook.mean(axis=0)).max() < 1e-5


def test_the_domains_means_meet():
    source, target = domains()
    tca = TCA(4).fit(source, X_target=target)
    gap = np.linalg.norm(tca.transform(source).mean(axis=0) - tca.transform(target).mean(axis=0))
    assert gap < 0.01 * np.linalg.norm(source.mean(axis=0) - target.mean(axis=0))


def test_domains_can_be_marked_in_a_pipeline():
    source, target = domains()
    pipeline = make_pipeline(TCA(3), KMeans(2, random_state=0))
    pipeline.fit(np.vstack([source, target]), tca__sample_domain=[1] * 70 + [-1] * 50)
    assert np.allclose(pipeline[0].components_, TCA(3).fit(source, X_target=target).components_)
    with pytest.raises(InputError, match="rows in both"):
        TCA().fit(source, sample_domain=[1] * 70)


def test_it_passes_scikit_learns_checks():
    assert all(check["status"] != "failed" for check in check_estimator(TCA(), on_skip=None))


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_components", 0), ("n_components", 1.5), ("kernel", "poly"), ("gamma", 0), ("mu", np.nan), ("n_fourier", -1)],
)
def test_a_bad_parameter_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        TCA(**{name: value}).fit(domains()[0])


def test_numpys_numbers_serve_as_parameters():
    tca = TCA(np.int64(3), gamma=np.float32(0.5), n_fourier=np.int32(8)).fit(domains()[0])
    assert tca.transform(domains()[1]).shape == (50, 3)
