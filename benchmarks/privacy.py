"""What the noise costs, beside two private peers, and the audit: `python -m benchmarks.privacy --peers PYTHON`.

An excess is the squared error above pooled scikit-learn's best of 100 starts on the same features. The peers get those
features for nothing, spend all of ε on k-means, and are given the best of a grid of settings.
"""

import argparse
import itertools
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from loadmesh.errors import InputError
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profiles import PeriodProfiles
from loadmesh.features.vectors import INDICES, vectors
from loadmesh.limits import MIN_CUSTOMERS
from loadmesh.privacy.accounting import rho_for
from loadmesh.solvers.closeness import closeness
from tests.data import loads
from tests.in_memory import Federation, features_of, profiles_of
from tests.privacy.audit import BUGS, audit

DRAWS = 20
# The sites, how many of their homes, K, ε and the target in percent.
CASES = {
    "London": ("london", None, 4, None, 0.3),
    "London, ε = 1": ("london", None, 4, 1, 0.6),
    "London, off": ("london", None, 4, "off", 0.01),
    "London, K = 8": ("london", None, 8, None, 2.5),
    "2,000 homes": ("london", 2000, 4, None, 0.7),
    "500 homes": ("london", 500, 4, None, 4),
    "500 homes, K chosen": ("london", 500, None, None, 4),
    "Swiss": ("swiss", None, 4, None, 4),
    "Swiss, K chosen": ("swiss", None, None, None, 4),
}


@cache
def whole_sites(city):
    return [profiles_of(load) for load in loads(city).values()]


def sites_of(city, homes, draw):
    """Each draw takes other homes."""
    sites, rng = whole_sites(city), np.random.default_rng(draw)
    if not homes:
        return sites
    share = homes / sum(len(site.whole) for site in sites)
    rows = [rng.permutation(len(site.whole))[: round(share * len(site.whole))] for site in sites]
    return [PeriodProfiles(*(part[some] for part in site)) for site, some in zip(sites, rows, strict=True)]


def error(points, centres):
    return np.square(closeness(points, centres).distance).sum()


def best_error(points, k, least=0):
    """Among the starts that leave no segment under `least`."""
    if not least:
        return KMeans(k, n_init=100, random_state=0).fit(points).inertia_
    fits = [KMeans(k, n_init=1, random_state=start).fit(points) for start in range(100)]
    return min(fits, key=lambda fit: (np.bincount(fit.labels_).min() < least, fit.inertia_)).inertia_


def measured(city, homes, k, epsilon, draw):
    """The excess, whether night heating is a segment, and how much of pooled PCA's variance the basis keeps."""
    sites = sites_of(city, homes, draw)
    model = Federation(sites, draw).fit(k=k, epsilon=epsilon, seed=draw)
    points = np.concatenate([features_of(model, site) for site in sites])
    excess = error(points, model.centres) / best_error(points, model.k, MIN_CUSTOMERS * (len(points) < 1000)) - 1
    own = np.concatenate([vectors(site.whole, FeatureSettings()) for site in sites])
    covariance, labels = np.cov(own[:, :-INDICES].T), closeness(points, model.centres).labels
    axes = np.linalg.qr(model.basis.components.T)[0]
    kept = np.trace(axes.T @ covariance @ axes) / np.linalg.eigvalsh(covariance)[-axes.shape[1] :].sum()
    night = any(own[labels == j, -3].mean() > 1.6 for j in np.unique(labels))
    return 100 * excess, night, kept, model.k


def quality(name, draws=range(DRAWS)):
    *case, target = CASES[name]
    rows = []
    for draw in draws:
        try:
            rows.append(measured(*case, draw))
        except InputError:
            rows.append((np.inf, False, np.nan, 0))
    excess, night, kept, ks = np.array(rows).T
    print(
        f"{name}: {np.median(excess):+.3f}% (target {target}), ninth decile "
        f"{np.quantile(excess, 0.9, method='lower'):+.2f}%; night heating in {night.sum():.0f} of {len(rows)}; "
        f"the basis keeps {np.nanmedian(kept):.1%}; K {np.bincount(ks.astype(int))[2:].tolist()} from 2; "
        f"{np.isinf(excess).sum()} refused",
        flush=True,
    )
    return np.median(excess)


def fast_lloyd(points, k, rho, rounds, radius, spread, rng):
    """Diaa, Humphries and Kerschbaum (2025): spread-out starts, and updates relative to a centre within a radius."""
    d = points.shape[1]
    tries = spread * points.std(axis=0) * rng.uniform(-1, 1, (50, k, d))
    centres = max(tries, key=lambda each: min(np.linalg.norm(a - b) for a, b in itertools.combinations(each, 2)))
    for_counts = 1 / (1 + np.sqrt(4 * d))
    for _ in range(rounds):
        near = closeness(points, centres)
        inside = (near.labels[:, None] == np.arange(k)) & (near.distance <= radius)[:, None]
        counts = inside.sum(axis=0) + rng.normal(0, np.sqrt(rounds / (2 * rho * for_counts)), k)
        sums = inside.T @ (points - centres[near.labels])
        steps = (sums + rng.normal(0, radius * np.sqrt(rounds / (2 * rho * (1 - for_counts))), (k, d))) / counts.clip(
            min=1
        )[:, None]
        centres = centres + steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True) / radius, 1)
    return centres


def beside_peers(python, epsilon, ours):
    model = Federation(whole_sites("london")).fit(k=4, epsilon="off")
    points = np.concatenate([features_of(model, site) for site in whole_sites("london")])
    best, rng = best_error(points, 4), np.random.default_rng(0)

    def excess(draws):
        return 100 * (np.median([error(points, centres) for centres in draws]) / best - 1)

    grid = itertools.product((2, 4, 7), (1, 1.5, 2, 3, 5), (0.5, 1, 2))
    peers = {
        "FastLloyd's method": min(
            excess([fast_lloyd(points, 4, rho_for(epsilon), *each, rng) for _ in range(DRAWS)]) for each in grid
        )
    }
    with tempfile.TemporaryDirectory() as folder:
        np.savez(given := Path(folder) / "in.npz", points=points, k=4, epsilon=epsilon, draws=DRAWS)
        subprocess.run(
            [python, Path(__file__).with_name("diffprivlib_peer.py"), given, f"{folder}/out.npy"], check=True
        )
        peers["diffprivlib"] = min(map(excess, np.load(f"{folder}/out.npy")))
    theirs = ", ".join(f"{name} {value:+.2f}%" for name, value in peers.items())
    print(
        f"At ε = {epsilon}: {theirs}; ours is {ours / min(peers.values()):.2f} of the better one's (target 0.2)",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True)
    options = parser.parse_args()
    medians = {name: quality(name) for name in CASES}
    beside_peers(options.peers, 2, medians["London"])
    beside_peers(options.peers, 1, medians["London, ε = 1"])
    for bug in BUGS:
        found = audit(4, 1000, bug)
        print(
            f"Audit of 1,000 fits, bug: {bug}: ρ = {found.rho:.3g}, at least {found.least_rho:.3g}; claimed "
            f"{rho_for(4):.3f}",
            flush=True,
        )
