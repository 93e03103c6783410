"""The simulated world with the real routes, seals and switchboard, and with sites that cannot be dialled."""

import asyncio
from functools import cache
from unittest import mock

from loadmesh.wire.certificates import Identity, key_id, new_key
from loadmesh.wire.v1.relay_pb2 import Parcels
from loadmesh_coordinator.relay.switchboard import Switchboard
from loadmesh_node.network.links import TICK_SECONDS
from loadmesh_node.network.routes import Routes
from loadmesh_node.network.seals import Seals
from tests.simulator import scenario
from tests.simulator.network import COORDINATOR
from tests.simulator.world import World

key_of = cache(lambda name: new_key())


def identity(name):
    return Identity(name, key_id(key_of(name).public_key()))


class RelayedWorld(World):
    """Half the sites say that they have no port, and a quarter are behind a firewall that nobody was told of."""

    carried = 0

    def __init__(self, network):
        self._routes, self._kinds = {}, {}
        super().__init__(network)

    def enrol(self, name, *more):
        self._kinds[name] = self.network.rng.choice(["closed", "closed", "walled", "open"])
        roster = self.conductor.roster
        enrol = roster.enrol
        with mock.patch.object(roster, "enrol", lambda secret, _: enrol(secret, identity(name).key_id)):
            super().enrol(name, *more)

    def start(self, name):
        starts = name == COORDINATOR and not self.is_up(name)
        super().start(name)
        if starts:
            self._switchboard = Switchboard(self.conductor)

    def _to_relay(self, sender, message):
        """Each hop loses, repeats and reorders. Now and then the relay itself spoils a parcel."""

        def forward():
            parcels = list(Parcels.FromString(message).parcels) if self.conductor else []
            for recipient, parcel in self._switchboard.forward(identity(sender), parcels) if parcels else ():
                RelayedWorld.carried += 1
                if self.network.rng.random() < self.network.loss:
                    parcel.sealed = parcel.sealed[::-1]
                self.network.post(COORDINATOR, recipient, lambda to=recipient, parcel=parcel: deliver(to, parcel))

        def deliver(recipient, parcel):
            if routes := self._routes.get(recipient):
                routes.receive_relayed(parcel)

        if self.is_up(sender):
            self.network.post(sender, COORDINATOR, forward)

    def _dial(self, a, b):
        ends, streams = {a: self._routes[a], b: self._routes[b]}, {}

        def stream(sender, peer):
            def is_open():
                return all(self._routes.get(name) is routes for name, routes in ends.items())

            def send(frame):
                frame = self.network.tamper(sender, frame)
                self.network.post(sender, peer, lambda: is_open() and ends[peer].receive(sender, streams[peer], frame))

            return send

        streams |= {a: stream(a, b), b: stream(b, a)}
        ends[a].connected(b, streams[a])
        ends[b].connected(a, streams[b])

    def _carrier(self, name):
        async def carry(links, neighbours):
            seals = Seals(name, key_of(name), links.attempt, {peer: neighbours[peer].key_id for peer in neighbours})
            undialled = [peer for peer in neighbours if self._kinds[name] == self._kinds[peer] == "closed"]
            self._routes[name] = routes = Routes(links, seals, undialled, lambda sent: self._to_relay(name, sent))
            try:
                for peer in neighbours:
                    theirs = self._routes.get(peer)
                    if theirs and theirs.attempt == links.attempt and "open" in (self._kinds[name], self._kinds[peer]):
                        self._dial(name, peer)
                while True:
                    await asyncio.sleep(TICK_SECONDS)
                    routes.tick()
            finally:
                if self._routes.get(name) is routes:
                    del self._routes[name]

        return carry


def play(seed):
    """The same schedules of faults, and the same promises."""
    with mock.patch.object(scenario, "World", RelayedWorld):
        return scenario.play(seed)
