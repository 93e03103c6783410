"""A fifth of London held out as a new city, and ways to shift it."""

from functools import cache

import numpy as np

from loadmesh.features.profiles import make_profiles
from loadmesh.federation.newcomer.transfer import Newcomer
from tests.data import loads
from tests.in_memory import Federation, labels_of


class HeldOut:
    def __init__(self, seed, epsilon="off"):
        sites = list(loads("london").values())
        self.rng, self.first_day = np.random.default_rng(seed), sites[0].first_day
        held = [self.rng.random(len(load.hourly)) < 0.2 for load in sites]
        self.founders = [self.profiles(load.hourly[~out]) for load, out in zip(sites, held, strict=True)]
        self.model = Federation(self.founders, seed).fit(k=4, seed=seed, epsilon=epsilon)
        self.homes = np.concatenate([load.hourly[out] for load, out in zip(sites, held, strict=True)])
        self.segments = labels_of(self.model, self.profiles(self.homes))

    def profiles(self, hourly):
        return make_profiles(hourly, self.first_day)

    def newcomer(self, hourly):
        return Newcomer(self.profiles(hourly).whole, self.model)

    def transferred(self, hourly):
        return labels_of(self.model, self.profiles(hourly), self.newcomer(hourly).fit_adapter())

    def with_added(self, share, start, stop):
        """That share of each home's mean load, added in the hours [start, stop)."""
        hours = (np.arange(24) >= start) & (np.arange(24) < stop)
        return self.homes + share * np.nanmean(self.homes, axis=(1, 2), keepdims=True) * hours

    def mostly(self, segment):
        """The rows of a city with 80% of its homes from one segment."""
        own = np.flatnonzero(self.segments == segment)
        own = np.resize(own, max(len(own), 16))
        return np.append(own, self.rng.choice(np.flatnonzero(self.segments != segment), len(own) // 4, replace=False))

    def offices(self, count):
        days = self.homes.shape[1]
        working = ((np.arange(days) + self.first_day.weekday()) % 7 < 5)[:, None] & (abs(np.arange(24) - 12.5) < 5)
        usual = 0.25 + working * self.rng.uniform(0.8, 2.5, (count, 1, 1))
        return usual * self.rng.lognormal(0, 0.15, (count, days, 24))


held_out = cache(HeldOut)
