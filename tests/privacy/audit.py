"""An observer who knows every reading tries to tell from the totals whether one planted customer took part.

It works out what the site would have sent with no noise, with and without that customer, and weighs the totals between
the two. It also tries to predict each sum's noise from the other sums'. How far apart its scores lie in the two worlds
is μ, in standard deviations, and the privacy loss is at least ρ = μ²/2.
"""

import contextlib
from functools import cache
from typing import NamedTuple
from unittest import mock

import numpy as np

from loadmesh.errors import InputError
from loadmesh.federation.customers import Customers
from loadmesh.federation.part import Part
from loadmesh.model.fit_settings import FitSettings
from loadmesh.privacy.accounting import Terms
from loadmesh.privacy.door import Door
from loadmesh.privacy.noise import Noise
from loadmesh.privacy.rows import Rows
from tests.synthetic import hourly_load, profiles

_DRAW, _ADDED = Noise.draw, Rows.added


def _from_the_start(noise, sigma, count):
    return np.rint(sigma / 1e6 * _DRAW(Noise(noise.key), 1e6, count)).astype(np.int64)


BUGS = {
    "none": contextlib.nullcontext,
    "no clipping": lambda: mock.patch.object(Rows, "added", lambda rows, longest=1: _ADDED(rows, 1e3)),
    "half the noise": lambda: mock.patch.object(Noise, "draw", lambda noise, sigma, n: _DRAW(noise, sigma / 2, n)),
    "reused noise": lambda: mock.patch.object(Noise, "draw", _from_the_start),
}


class Finding(NamedTuple):
    rho: float
    least_rho: float  # three standard errors below


@cache
def _worlds():
    load = hourly_load(400)[0]
    planted = np.where(np.arange(24) == 3, 50.0, 0.01) * np.ones((1, 14, 1))
    return [Customers(profiles(each), FitSettings().features) for each in (load, np.concatenate([load, planted]))]


def _sent(site, settings, key, totals=None):
    """The words of each message, and each noisy stretch's σ and length. Given the `totals`, no noise is added."""
    words, stretches, noisy = [], [], []

    async def add(kind, own, cost):
        words.append(own)
        noisy.append(cost > 0)
        return totals[len(words) - 1] if totals else own

    def draw(sigma, count):
        stretches.append((sigma, count))
        return np.zeros(count, np.int64) if totals else Noise.draw(door._noise, sigma, count)

    door = Door(add, Terms.of(settings.epsilon), key, sites=1, members=1, leads=not totals)
    door._noise.draw, door._noise.key = draw, key
    with contextlib.suppress(StopIteration, InputError):
        Part("", site, settings, door).take("fit").send(None)
    return words, np.concatenate([w.view(np.int32) for w, n in zip(words, noisy, strict=True) if n]), stretches


def _scores(takes_part, settings, key):
    """What the totals say of the customer, what the other sums say of the noise in that, and the customer's part."""
    totals, seen, stretches = _sent(_worlds()[takes_part], settings, key)
    without, added = (_sent(site, settings, key, totals)[1].astype(float) for site in _worlds())
    sigmas, lengths = map(np.array, zip(*stretches, strict=True))
    sigma, place = np.repeat(sigmas, lengths), np.concatenate([np.arange(length) for length in lengths])
    signal, residual = (added - without) / sigma, (seen - without) / sigma
    free = signal == 0
    foreseen = (np.bincount(place, residual * free) / np.bincount(place, free).clip(min=1))[place]
    return signal @ np.column_stack([residual, foreseen, signal]) / np.linalg.norm(signal)


def audit(epsilon, runs, bug="none"):
    rng, settings, takes_part = np.random.default_rng(0), FitSettings(k=3, epsilon=epsilon), np.arange(runs) % 2 == 1
    with BUGS[bug]():
        said, foreseen, shift = np.array([_scores(int(world), settings, rng.bytes(32)) for world in takes_part]).T
    noise = said - takes_part * shift
    mu = shift.mean() / (noise - np.polyfit(foreseen, noise, 1)[0] * foreseen).std(ddof=2)
    error = mu / np.sqrt(2 * runs)
    return Finding(mu**2 / 2, max(mu - 3 * error, 0) ** 2 / 2)
