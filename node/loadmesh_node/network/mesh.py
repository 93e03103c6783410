"""Carrying an attempt's links: over gRPC streams with mutual TLS, or sealed, through the coordinator's relay."""

import asyncio
import contextlib
import logging
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import grpc
from google.protobuf.message import DecodeError

from loadmesh.errors import PeerError
from loadmesh.wire import tls
from loadmesh.wire.certificates import Identity, key_from_pem, node_host
from loadmesh.wire.outbox import Outbox, answer
from loadmesh.wire.v1.control_pb2 import Plan
from loadmesh.wire.v1.relay_pb2 import Parcels
from loadmesh_node.network.links import TICK_SECONDS, Links
from loadmesh_node.network.routes import Routes
from loadmesh_node.network.seals import Seals

log = logging.getLogger(__name__)

SERVICE = "loadmesh.wire.v1.Mesh"
LINK = f"/{SERVICE}/Link"
_CARRY = "/loadmesh.wire.v1.Relay/Carry"
_PLAN_WAIT_SECONDS = 3
_REDIAL_SECONDS = 0.2
_HANDSHAKE_SECONDS = 0.1


class _Open(NamedTuple):
    routes: Routes
    callers: set[Identity]
    closed: asyncio.Event


class Mesh:
    """Frames pass as bytes: one is serialized once for all neighbours, and `Links` names whoever sends a bad one."""

    def __init__(self, site: str, credentials: tls.Credentials) -> None:
        self._site = site
        self._credentials = credentials
        self._signer = key_from_pem(credentials.key or b"")
        self._listening = False
        self._relay: Outbox | None = None
        self._open: _Open | None = None
        self._opened = asyncio.Condition()

    def serve_on(self, server: grpc.aio.Server) -> None:
        handler = grpc.stream_stream_rpc_method_handler(self._accept)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, {"Link": handler})])
        self._listening = True

    async def relay_over(self, channel: grpc.aio.Channel) -> None:
        """Keep a stream to the relay until cancelled. The control stream reports what is wrong with the channel."""
        while True:
            self._relay = Outbox(joined=True)
            try:
                if self._open:
                    self._open.routes.relay_connected()
                with contextlib.suppress(grpc.aio.AioRpcError):
                    await self._relay.pump(channel.stream_stream(_CARRY)(), self._receive_relayed)
            finally:
                self._relay = None
            await asyncio.sleep(TICK_SECONDS)

    async def carry(self, links: Links, neighbours: Mapping[str, Plan.Member]) -> None:
        """Keep a way to each neighbour until cancelled, and then close them all."""
        key_ids = {name: member.key_id for name, member in neighbours.items()}
        undialled = {name for name, member in neighbours.items() if not member.address and not self._listening}
        routes = Routes(links, Seals(self._site, self._signer, links.attempt, key_ids), undialled, self._send_relayed)
        self._open = current = _Open(routes, {Identity(*pair) for pair in key_ids.items()}, asyncio.Event())
        try:
            async with self._opened:
                self._opened.notify_all()
            async with asyncio.TaskGroup() as group:
                for member in neighbours.values():
                    if member.address:
                        group.create_task(self._dial(links, routes, member))
                while True:
                    await asyncio.sleep(TICK_SECONDS)
                    routes.tick()
        finally:
            current.closed.set()
            if self._open is current:
                self._open = None

    def _send_relayed(self, parcels: bytes) -> None:
        if self._relay:
            self._relay.put(parcels)

    def _receive_relayed(self, parcels: bytes) -> None:
        if self._open:
            with contextlib.suppress(DecodeError):
                for parcel in Parcels.FromString(parcels).parcels:
                    self._open.routes.receive_relayed(parcel)

    async def _dial(self, links: Links, routes: Routes, peer: Plan.Member) -> None:
        # Where both can be dialled, the name that sorts first has a head start, so that one stream is the rule.
        # It grows with the handshakes that are due, or a busy machine would answer them by doubling them.
        second = self._listening and peer.site < self._site
        pause = TICK_SECONDS + _HANDSHAKE_SECONDS * (len(links.neighbours) - 1) if second else 0
        reported = False
        while True:
            await asyncio.sleep(pause)
            pause = max(pause, _REDIAL_SECONDS)
            if not routes.wants_stream(peer.site):
                continue
            async with tls.channel(peer.address, node_host(peer.key_id), self._credentials) as channel:
                call = channel.stream_stream(LINK)(metadata=[("attempt", str(links.attempt))])
                try:
                    await call.wait_for_connection()
                    await _pump(routes, peer.site, call)
                except grpc.aio.AioRpcError as error:
                    if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                        links.fail(PeerError(peer.site, "sent a message over the size limit"))
                    if not reported and not links.finished:
                        log.info("Cannot dial %s at %s: %s", peer.site, peer.address, error.details())
                        reported = True

    async def _accept(self, _: Any, context: grpc.aio.ServicerContext) -> None:
        caller = tls.caller(context)
        attempt = dict(context.invocation_metadata()).get("attempt")
        # The caller may have had the plan a moment earlier.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PLAN_WAIT_SECONDS), self._opened:
                await self._opened.wait_for(lambda: self._open and str(self._open.routes.attempt) == attempt)
        current = self._open
        if not current or str(current.routes.attempt) != attempt or caller not in current.callers:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, "not a neighbour in the current plan")
            return
        await answer(context)
        pump = asyncio.create_task(_pump(current.routes, caller.site, context))
        closed = asyncio.create_task(current.closed.wait())
        try:
            await asyncio.wait([pump, closed], return_when=asyncio.FIRST_COMPLETED)
        finally:
            pump.cancel()
            closed.cancel()
            await asyncio.gather(pump, closed, return_exceptions=True)


async def _pump(routes: Routes, peer: str, stream: Any) -> None:
    outbox = Outbox()
    routes.connected(peer, outbox.put)
    try:
        await outbox.pump(stream, partial(routes.receive, peer, outbox.put))
    finally:
        routes.disconnected(peer, outbox.put)
