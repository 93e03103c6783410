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


class Routes:
    """`undialled` are the neighbours with which neither end has an address. `relay` takes serialized `Parcels`."""

    def __init__(self, links: Links, seals: Seals, undialled: Collection[str], relay: Outlet) -> None:
        self.attempt = links.attempt
        self._links = links
        self._seals = seals
        self._relay = relay
        self._routes = {peer: _Route(relayed=peer in undialled) for peer in links.neighbours}
        self.relay_connected()

    def is_direct(self, peer: str) -> bool:
        return self._routes[peer].trusted is not None

    def connected(self, peer: str, stream: Outlet) -> None:
        self._routes[peer].streams.append(stream)
        if not self.is_direct(peer):
            self._resend(peer)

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
                self._resend(peer)

    def receive_relayed(self, parcel: Parcel) -> None:
        """A parcel that does not open is no word of the peer's, so the peer is not blamed for it."""
        if parcel.attempt != self.attempt:
            return
        agreed = self._seals.agree(parcel)
        if (frame := self._seals.open(parcel)) is not None:
            self._links.receive(parcel.peer, frame)
        if agreed and self._routes[parcel.peer].relayed:
            self._resend(parcel.peer)

    def tick(self) -> None:
        for peer, route in self._routes.items():
            route.quiet += 1
            if route.quiet >= RELAY_TICKS and not route.relayed:
                route.trusted, route.relayed = None, True
                self._resend(peer)

    def _resend(self, peer: str) -> None:
        self._links.connected(peer, partial(self._send, peer))

    def _send(self, peer: str, frame: bytes) -> None:
        route = self._routes[peer]
        for stream in [route.trusted] if route.trusted else route.streams:
            stream(frame)
        if route.relayed:
            self._post(self._seals.seal(peer, frame))

    def _post(self, parcel: Parcel) -> None:
        self._relay(Parcels(parcels=[parcel]).SerializeToString())
