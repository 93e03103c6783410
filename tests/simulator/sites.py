"""A site's slow work, on small generated data, taking virtual time."""

import asyncio
from functools import cache

import numpy as np

from loadmesh.features.definition import FeatureSettings
from loadmesh.federation.contribution import cluster_locally, contribute
from loadmesh.federation.snapshot import take_snapshot
from loadmesh.federation.transfer import Newcomer
from loadmesh_node.task import Assessment, Prepared
from tests.synthetic import hourly_load, profiles

NEWCOMER = "new"


@cache
def prepared(name):
    """The snapshot and what is worked out from it. Sizes differ, so a count shows who is in a model."""
    number = 99 if name == NEWCOMER else int(name[1:])
    load = hourly_load(60 + 5 * (number % 11), number, cooling=0.8 * (name == NEWCOMER))[0]
    snapshot = take_snapshot(profiles(load), 5)
    local = cluster_locally(snapshot, FeatureSettings(), "kmeans", 5, np.random.default_rng(0))
    return snapshot, Prepared(contribute(snapshot, FeatureSettings()), local)


class SimulatedSite:
    """What it has adopted outlives a crash, as a state folder does."""

    def __init__(self, name, seconds):
        self.name = name
        self.adopted = []
        self._seconds = seconds
        self._adapters = {}

    def adapter(self, model, reference):
        if reference is None:
            return None
        if (key := reference.sums.tobytes()) not in self._adapters:
            self._adapters[key] = Newcomer(prepared(self.name)[0], model, reference).fit_adapter()
        return self._adapters[key]

    async def prepare(self, task):
        await asyncio.sleep(self._seconds)
        return prepared(self.name)[1]._replace(adapter=self.adapter(task.model, task.reference))

    async def assess(self, model, reference):
        await asyncio.sleep(self._seconds)
        newcomer = Newcomer(prepared(self.name)[0], model, reference)
        return Assessment(newcomer.mmd(), newcomer.mmd(self.adapter(model, reference)), None)

    async def contributed(self, model):
        pass

    async def compute(self, work):
        return work()

    async def adopt(self, publication):
        await asyncio.sleep(0.05)
        self.adopted.append(publication.model)

    def disclose(self, task, kind, values, smallest_cohort):
        pass
