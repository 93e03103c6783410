"""A site's slow work, on small generated data, taking virtual time."""

import asyncio
from functools import cache

from loadmesh.features.definition import FeatureSettings
from loadmesh.federation.customers import Customers, shifting
from loadmesh.privacy.ledger import Ledger, Limits
from loadmesh_node.task import Prepared
from tests.synthetic import hourly_load, profiles

NEWCOMER = "new"
# The sites are tiny, so only a large ε leaves their segments clear of the noise.
EPSILON = 60.0


@cache
def customers(name):
    """Sizes differ, so a count shows who is in a model."""
    number = 99 if name == NEWCOMER else int(name[1:])
    load = hourly_load(60 + 5 * (number % 11), number, cooling=0.3 * (name == NEWCOMER))[0]
    return Customers(profiles(load), FeatureSettings())


def as_counted(name, model):
    if name not in model.transfers:
        return customers(name)
    transfer = model.transfers[name]
    return Customers(customers(name).profiles, FeatureSettings(), shifting(transfer.shift, transfer.scale))


class SimulatedSite:
    """What it has adopted and its ledger outlive a crash, as a state folder does."""

    months = (24_288,)

    def __init__(self, name, seconds):
        self.name = name
        self.adopted, self.draft = [], None
        self.limits, self.ledger = Limits(max_epsilon="off", budget="off"), Ledger()
        self.sent = []  # the run and cost of every sum, which no restored backup takes back
        self.uncharged = False
        self._seconds = seconds

    def save(self, ledger):
        self.ledger = ledger

    async def consent(self, task, asking):
        pass

    async def prepare(self, task):
        await asyncio.sleep(self._seconds)
        site = customers(self.name) if task.stage in ("fit", "assess") else as_counted(self.name, task.model)
        return Prepared(site, self.months, vote=5)

    async def compute(self, work):
        return work()

    async def adopt(self, publication):
        await asyncio.sleep(0.05)
        self.adopted.append(publication.model)

    async def preview(self, draft):
        self.draft = draft and draft.model

    def disclose(self, task, kind, values, cost):
        self.sent.append((task.run, cost))
        charged = sum(charge.rho for charge in self.ledger.charges.values())
        self.uncharged |= sum(cost for _, cost in self.sent) > charged + 1e-9
