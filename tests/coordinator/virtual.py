"""A federation of the simulator's nodes, on its virtual clock."""

import asyncio
import functools
import random

from loadmesh.privacy.ledger import Limits
from loadmesh_coordinator.records import RunRequest
from tests.simulator.clock import run_virtual
from tests.simulator.network import Network
from tests.simulator.sites import EPSILON
from tests.simulator.world import World


def virtual(test):
    @functools.wraps(test)
    def played(**arguments):
        run_virtual(test(**arguments))

    return played


async def founded(sites=4):
    world = World(Network(random.Random(0), delay=0.05))
    for number in range(sites):
        world.enrol(f"s{number}")
    await asyncio.sleep(2)
    return world


async def idle(world):
    await asyncio.sleep(2)
    while world.conductor.queue:
        await asyncio.sleep(2)
    await asyncio.sleep(2)


async def run(world, **request):
    """A first run is given a K and an ε that suit the sites."""
    first = {} if world.conductor.model else {"k": 3, "epsilon": EPSILON}
    number = world.conductor.request_run(RunRequest(**first | request), "test").id
    await idle(world)
    return world.store.run(number)


async def limit(world, site, **limits):
    world.sites[site].limits = Limits(**{"max_epsilon": "off", "budget": "off"} | limits)
    world.crash(site)
    world.start(site)
    await asyncio.sleep(2)


def sent(world, site, run=None):
    """The ρ of all that really left the site."""
    return sum(cost for number, cost in world.sites[site].sent if run in (None, number))
