"""A federation in one process: the production algorithms, with plain addition in place of the network."""

import asyncio
from dataclasses import replace

import numpy as np

from loadmesh.consensus.totals import Totals
from loadmesh.features.profiles import make_profiles
from loadmesh.federation.contribution import cluster_locally, contribute, to_features
from loadmesh.federation.reference import publish_reference
from loadmesh.federation.run import Run
from loadmesh.federation.snapshot import take_snapshot
from loadmesh.settings import FitSettings
from loadmesh.solvers.kmeans import nearest


def profiles_of(load):
    return make_profiles(load.hourly, load.first_day)


def features_of(model, profiles, adapter=None):
    return to_features(profiles.whole, model.settings.features, model.basis, adapter)


def labels_of(model, profiles, adapter=None):
    return nearest(features_of(model, profiles, adapter), model.centres)


class Federation:
    """`seen` collects every total as (kind, words)."""

    def __init__(self, snapshots):
        self.snapshots = list(snapshots)
        self.seen = []

    @classmethod
    def of(cls, profiles, floor=5):
        return cls(take_snapshot(site, floor) for site in profiles)

    def each(self, settings, work):
        """Run `work(index, run)` at every site, and return their results."""
        waiting = []

        async def add(kind, words):
            waiting.append((words, future := asyncio.get_running_loop().create_future()))
            if len(waiting) == len(self.snapshots):
                total = np.sum([words for words, _ in waiting], axis=0, dtype=np.uint32)
                self.seen.append((kind, total))
                for _, each in waiting:
                    each.set_result(total)
                waiting.clear()
            return await future

        async def site(index, snapshot):
            contribution = contribute(snapshot, settings.features)
            totals = await Totals.begin(add, contribution.cohorts.customers, leads=index == 0)
            return await work(index, Run(contribution, settings, totals))

        async def everyone():
            return await asyncio.gather(*(site(*pair) for pair in enumerate(self.snapshots)))

        return asyncio.run(everyone())

    def fit(self, previous=None, solvers=None, confirmed=(), **options):
        settings = FitSettings(**options)

        def work(index, run):
            solver = solvers[index] if solvers else settings.solver
            rng = np.random.default_rng(settings.seed)
            local = cluster_locally(self.snapshots[index], settings.features, solver, None, rng)
            return replace(run, previous=previous).fit(local, confirmed)

        return self._agreed(self.each(settings, work))

    def reference(self, model):
        return self.each(model.settings, lambda _, run: publish_reference(run.site, model, run.totals))[0]

    def join(self, model, adapters):
        return self._agreed(self.each(model.settings, lambda i, run: replace(run, adapter=adapters[i]).join(model)))

    @staticmethod
    def _agreed(models):
        assert len({model.model_dump_json() for model in models}) == 1
        return models[0]
