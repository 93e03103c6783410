"""Which way each link's frames go: on a direct stream while one is heard, and otherwise by the relay. No I/O.

A link with no stream that it trusts sends on all that it has. `Links` takes each frame once, whichever way it came.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from loadmesh.wire.v1.relay_pb2 import Parcel, Parcels
from loadmesh_node.network.links import Links
from loadmesh_node.network.seals import Seals

# Time for either end to dial, and early enough to leave most of `SILENT_TICKS` to the relay.
RELAY_TICKS = 3

Outlet = Callable[[bytes], None]


@dataclass
class _Route:
    relayed: bool
    streams: list[Outlet] = field(default_factory=list)
    # The first that was heard. Frames that kept changing streams could overtake each other.
    trusted: Outlet | None = None
    quiet: int = 0
    in_use: bool = False


class Routes:
    """`undialled` are the neighbours with which neither end has an address. `relay` takes serialized `Parcels`."""

    def __init__(self, links: Links, seals: Seals, undialled: Collection[str], relay: Outlet) -> None:
        self.attempt = links.attempt
        self._links = links
        self._seals = seals
        self._relay = relay
        self._routes = {peer: _Route(relayed=peer in undialled) for peer in links.neighbours}
        self._coming_up = False
        self.relay_connected()

    def wants_stream(self, peer: str) -> bool:
        route = self._routes[peer]
        return route.relayed or not route.streams

    def connected(self, peer: str, stream: Outlet) -> None:
        self._routes[peer].streams.append(stream)
        self._coming_up |= not self._routes[peer].in_use
        if not self._routes[peer].trusted:
            self._catch_up(peer, stream)

    def disconnected(self, peer: str, stream: Outlet) -> None:
        route = self._routes[peer]
        route.streams.remove(stream)
        if route.trusted == stream:
            route.trusted = None

    def receive(self, peer: str, stream: Outlet, frame: bytes) -> None:
        route = self._routes[peer]
        route.trusted, route.quiet = route.trusted or stream, 0
        if route.relayed:
            route.relayed = False
            self._post(Parcel(peer=peer, attempt=self.attempt, direct=True))
        self._links.receive(peer, frame)

    def relay_connected(self) -> None:
        for peer, route in self._routes.items():
            if route.relayed:
                self._catch_up_by_relay(peer)

    def receive_relayed(self, parcel: Parcel) -> None:
        """A parcel that does not open is no word of the peer's, so the peer is not blamed for it."""
        if parcel.attempt != self.attempt:
            return
        agreed = self._seals.agree(parcel)
        if frame := self._seals.open(parcel):
            self._links.receive(parcel.peer, frame)
        if agreed and self._routes[parcel.peer].relayed:
            self._catch_up_by_relay(parcel.peer)

    def tick(self) -> None:
        # As in `Links`, those that are still to come up wait while others do.
        coming_up, self._coming_up = self._coming_up, False
        for peer, route in self._routes.items():
            route.quiet += route.in_use or not coming_up
            # Nothing is sent again here. The peer may only be slow, and if not, it asks for what it lacks.
            if route.quiet >= RELAY_TICKS:
                route.trusted, route.relayed = None, True
            if route.relayed and not (route.in_use and self._seals.is_agreed(peer)):
                self._catch_up_by_relay(peer)

    def _catch_up_by_relay(self, peer: str) -> None:
        # This one carries the offer, even if there is no frame to send yet.
        self._send_relayed(peer, b"")
        if self._seals.is_agreed(peer):
            self._catch_up(peer, partial(self._send_relayed, peer))

    def _catch_up(self, peer: str, way: Outlet) -> None:
        if self._routes[peer].in_use:
            self._links.resend(way)
        else:
            self._routes[peer].in_use = True
            self._links.connected(peer, partial(self._send, peer))

    def _send(self, peer: str, frame: bytes) -> None:
        route = self._routes[peer]
        for stream in [route.trusted] if route.trusted else route.streams:
            stream(frame)
        if route.relayed and self._seals.is_agreed(peer):
            self._send_relayed(peer, frame)

    def _send_relayed(self, peer: str, frame: bytes) -> None:
        self._post(self._seals.seal(peer, frame))

    def _post(self, parcel: Parcel) -> None:
        self._relay(Parcels(parcels=[parcel]).SerializeToString())
