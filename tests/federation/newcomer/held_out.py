"""Part of a real data set held out as a new city, and ways to change it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from loadmesh.features.profiles import make_profiles
from loadmesh.federation.newcomer.transfer import Newcomer
from tests.data import loads
from tests.in_memory import Federation, labels_of

_HELD = {"london": 0.2, "swiss": 0.33}
_SIZES = {"london": (100, 200, 400, 1000), "swiss": (100, 140, 180)}


class Drawn(NamedTuple):
    name: str
    hourly: np.ndarray
    segments: np.ndarray  # before the shift
    is_shifted: bool


def added(homes, share, start, stop):
    """That share of each home's mean load, added in the hours [start, stop)."""
    return homes + share * np.nanmean(homes, axis=(1, 2), keepdims=True) * _within(start, stop)


def _within(start, stop):
    return (np.arange(24) - start) % 24 < stop - start


class HeldOut:
    def __init__(self, seed, epsilon="off", data="london"):
        sites = list(loads(data).values())
        self.data, self.rng, self.first_day = data, np.random.default_rng(seed), sites[0].first_day
        held = [self.rng.random(len(load.hourly)) < _HELD[data] for load in sites]
        self.founders = [self.profiles(load.hourly[~out]) for load, out in zip(sites, held, strict=True)]
        self.model = Federation(self.founders, seed).fit(k=4 if data == "london" else None, seed=seed, epsilon=epsilon)
        self.homes = np.concatenate([load.hourly[out] for load, out in zip(sites, held, strict=True)])
        self.segments = labels_of(self.model, self.profiles(self.homes))

    def profiles(self, hourly):
        return make_profiles(hourly, self.first_day)

    def newcomer(self, hourly):
        return Newcomer(self.profiles(hourly).whole, self.model)

    def transferred(self, hourly):
        return labels_of(self.model, self.profiles(hourly), self.newcomer(hourly).fit_adapter())

    def joined(self, hourly, noise=0):
        """The model that the city's join proposes, and the city's adapter."""
        city, adapter = self.profiles(hourly), self.newcomer(hourly).fit_adapter()
        carry = {} if self.model.privacy else {"carry": adapter or (lambda points: points)}
        model = Federation([city], noise, len(self.founders) + 1).stage("assess", self.model, lambda _: carry)
        if model.k > self.model.k and not model.privacy:
            everyone = Federation([*self.founders, city])
            model = everyone.stage("settle", model, lambda index: carry if index == len(self.founders) else {})
        return model, adapter

    def with_added(self, share, start, stop):
        return added(self.homes, share, start, stop)

    def mostly(self, segment):
        """The rows of a city with 80% of its homes from one segment."""
        own = np.flatnonzero(self.segments == segment)
        own = np.resize(own, max(len(own), 16))
        return np.append(own, self.rng.choice(np.flatnonzero(self.segments != segment), len(own) // 4, replace=False))

    def mixed(self, size, mix, rng):
        """Homes in these shares of the segments. One that is needed again comes with another choice of its days."""
        counts = rng.multinomial(size, mix / mix.sum())
        rows = np.concatenate(
            [np.resize(rng.permutation(np.flatnonzero(self.segments == j)), n) for j, n in enumerate(counts) if n]
        )
        homes, again = self.homes[rows], np.ones(size, bool)
        again[np.unique(rows, return_index=True)[1]] = False
        homes[again[:, None] & (rng.random(homes.shape[:2]) < 0.4)] = np.nan
        return homes[self.profiles(homes).whole.usable]

    def drawn(self, rng, unshifted=False):
        """A city of any size, mix and shift."""
        size, usual = (
            rng.choice(_SIZES[self.data]),
            np.bincount(self.segments, minlength=self.model.k) / len(self.homes),
        )
        most = np.arange(self.model.k) == rng.choice(np.flatnonzero(usual > 0.02))
        mixes = {
            "usual": usual,
            "random": rng.dirichlet(4 * usual + 0.3) * (usual > 0.02),
            "80%": np.where(most, 0.8, 0.2 * usual / usual[~most].sum()),
        }
        mix = rng.choice(list(mixes))
        homes = self.mixed(size, mixes[mix], rng)
        share, start = np.exp(rng.uniform(np.log(0.1), np.log(1.5))), rng.integers(24)
        stop = start + rng.integers(3, 8)
        shifts = {
            "none": lambda: homes,
            "all day": lambda: added(homes, share, 0, 24),
            "added": lambda: added(homes, share, start, stop),
            "taken off": lambda: added(homes, -share / 3, start, stop),
            "multiplied": lambda: homes * (1 + share * _within(start, stop)),
            "an hour off": lambda: np.roll(homes, rng.choice([-1, 1]), axis=2),
        }
        shift = rng.choice(list(shifts), p=[0.1, 0.2, 0.35, 0.1, 0.15, 0.1])
        shift = "none" if unshifted else shift
        name = f"{size} homes, {mix} mix, {shift} ({share:.2f}, {start}-{stop % 24} h)"
        return Drawn(name, shifts[shift](), labels_of(self.model, self.profiles(homes)), shift != "none")

    def offices(self, count):
        days = self.homes.shape[1]
        working = ((np.arange(days) + self.first_day.weekday()) % 7 < 5)[:, None] & (abs(np.arange(24) - 12.5) < 5)
        usual = 0.25 + working * self.rng.uniform(0.8, 2.5, (count, 1, 1))
        return usual * self.rng.lognormal(0, 0.15, (count, days, 24))


held_out = cache(HeldOut)
