"""A coordinator and nodes that can be crashed and started again. Only the transport and the data are stand-ins."""

import asyncio
import sqlite3
from datetime import UTC, datetime, timedelta

from loadmesh.wire.service.noise_keys import NoiseKeys
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.roster import TICK_SECONDS
from loadmesh_coordinator.store import Store
from loadmesh_node.agent import Agent
from loadmesh_node.attempt import Means
from loadmesh_node.budget import Budget
from tests.simulator.clock import now
from tests.simulator.network import COORDINATOR, Stream
from tests.simulator.sites import SimulatedSite

EPOCH = datetime(2030, 1, 1, tzinfo=UTC)


class FillableStore(Store):
    def set_full(self, full):
        self._db.execute(f"PRAGMA query_only = {int(full)}")


class World:
    def __init__(self, network):
        self.network = network
        self.store = FillableStore(None, lambda: EPOCH + timedelta(seconds=now()))
        self.sites = {}
        self.agents = {}
        self.links = {}
        self.conductor = None
        self._tasks = {}
        self._streams = {}
        self._lives = {}
        self.start(COORDINATOR)

    def enrol(self, name, preparing_seconds=0.05):
        _, secret = self.conductor.roster.invite(name, False, timedelta(days=1), "test")
        self.conductor.roster.enrol(secret, f"key of {name}")
        self.sites[name] = SimulatedSite(name, preparing_seconds)
        self.start(name)

    def is_up(self, name):
        return name in self._tasks

    def start(self, name):
        if self.is_up(name):
            return
        if name == COORDINATOR:
            self.conductor = Conductor(self.store)
            self._tasks[name] = asyncio.create_task(self._tick(self.conductor))
            return
        site = self.sites[name]
        life = self._lives[name] = object()

        def save(ledger):
            # A process that has died writes nothing more.
            if self._lives.get(name) is life:
                site.save(ledger)

        budget = Budget(site.limits, site.ledger, save, lambda: self.store.now().timestamp())
        means = Means(name, site, self._carrier(name), budget, NoiseKeys(self.network.rng.randbytes))
        self.agents[name] = agent = Agent("host:1", means)
        agent.data_read()
        if site.adopted:
            agent.holds(site.adopted[-1])
        self._tasks[name] = asyncio.create_task(self._stay_in_contact(name, agent))

    def crash(self, name, back_after=None):
        if not self.is_up(name):
            return
        self._tasks.pop(name).cancel()
        self.links.pop(name, None)
        self._lives.pop(name, None)
        for site, stream in self._streams.items():
            if name in (site, COORDINATOR):
                stream.broken.set()
        if name == COORDINATOR:
            self.conductor = None
        if back_after is not None:
            asyncio.get_running_loop().call_later(back_after, self.start, name)

    def fill_disk(self, seconds):
        self.store.set_full(True)
        asyncio.get_running_loop().call_later(seconds, self.store.set_full, False)

    async def as_operator(self, act):
        """Try again while the coordinator is down or its disk is full."""
        while True:
            try:
                if self.conductor:
                    return act()
            except sqlite3.OperationalError:
                pass
            await asyncio.sleep(0.5)

    def raise_errors(self):
        for task in self._tasks.values():
            if task.done():
                task.result()

    async def _tick(self, conductor):
        while True:
            await asyncio.sleep(TICK_SECONDS)
            conductor.tick()

    def _carrier(self, name):
        def outlet(sender, links, peer):
            def send(frame):
                frame = self.network.tamper(sender, frame)

                def deliver():
                    # A stream belongs to one attempt.
                    if (theirs := self.links.get(peer)) and theirs.attempt == links.attempt:
                        theirs.receive(sender, frame)

                if self.links.get(sender) is links:
                    self.network.post(sender, peer, deliver)

            return send

        async def carry(links, neighbours):
            self.links[name] = links
            try:
                for peer in neighbours:
                    if (theirs := self.links.get(peer)) and theirs.attempt == links.attempt:
                        links.connected(peer, outlet(name, links, peer))
                        theirs.connected(name, outlet(peer, theirs, name))
                await asyncio.Future()
            finally:
                if self.links.get(name) is links:
                    del self.links[name]

        return carry

    async def _stay_in_contact(self, name, agent):
        try:
            while True:
                if self.conductor and self.network.is_open(name, COORDINATOR):
                    await self._session(name, agent, self.conductor)
                await asyncio.sleep(0.5)
        finally:
            await agent.close()

    async def _session(self, name, agent, conductor):
        self._streams[name] = stream = Stream(self.network, name)

        def send(directive):
            if directive is None:
                return stream.broken.set()
            copy = pb.Directive.FromString(directive.SerializeToString())
            stream.post("down", lambda: agent.follow(copy))

        async def report():
            async for status in agent.statuses():
                stream.post("up", lambda status=status: conductor.hear(name, status))

        conductor.connect(name, send)
        reporter = asyncio.create_task(report())
        try:
            await stream.broken.wait()
        finally:
            reporter.cancel()
            conductor.disconnect(name, send)
