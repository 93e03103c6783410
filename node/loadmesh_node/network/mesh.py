"""Carrying an attempt's links over gRPC streams with mutual TLS."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import grpc

from loadmesh.errors import PeerError
from loadmesh.wire import tls
from loadmesh.wire.certificates import Identity, node_host
from loadmesh.wire.v1.control_pb2 import Plan
from loadmesh_node.network.links import Links

log = logging.getLogger(__name__)

SERVICE = "loadmesh.wire.v1.Mesh"
LINK = f"/{SERVICE}/Link"
_PLAN_WAIT_SECONDS = 3
_REDIAL_SECONDS = 0.2
_QUEUED_FRAMES = 64


class _Open(NamedTuple):
    links: Links
    callers: set[Identity]
    closed: asyncio.Event


class Mesh:
    """Frames pass as bytes: one is serialized once for all neighbours, and `Links` names whoever sends a bad one."""

    def __init__(self, site: str, credentials: tls.Credentials) -> None:
        self._site = site
        self._credentials = credentials
        self._open: _Open | None = None
        self._opened = asyncio.Condition()

    def serve_on(self, server: grpc.aio.Server) -> None:
        handler = grpc.stream_stream_rpc_method_handler(self._accept)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, {"Link": handler})])

    async def carry(self, links: Links, neighbours: Mapping[str, Plan.Member]) -> None:
        """Keep a stream to each neighbour until cancelled, and then close them all."""
        callers = {Identity(name, member.key_id) for name, member in neighbours.items() if name < self._site}
        self._open = current = _Open(links, callers, asyncio.Event())
        try:
            async with self._opened:
                self._opened.notify_all()
            async with asyncio.TaskGroup() as group:
                for name, member in neighbours.items():
                    if name > self._site:
                        group.create_task(self._dial(links, member))
                await current.closed.wait()
        finally:
            current.closed.set()
            if self._open is current:
                self._open = None

    async def _dial(self, links: Links, peer: Plan.Member) -> None:
        reported = False
        while True:
            async with tls.channel(peer.address, node_host(peer.key_id), self._credentials) as channel:
                call = channel.stream_stream(LINK)(metadata=[("attempt", str(links.attempt))])
                try:
                    await _pump(links, peer.site, call)
                except grpc.aio.AioRpcError as error:
                    if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                        links.fail(PeerError(peer.site, "sent a message over the size limit"))
                    if not reported and not links.finished:
                        log.warning("No link to %s at %s: %s", peer.site, peer.address, error.details())
                        reported = True
            await asyncio.sleep(_REDIAL_SECONDS)

    async def _accept(self, _: Any, context: grpc.aio.ServicerContext) -> None:
        caller = tls.caller(context)
        attempt = dict(context.invocation_metadata()).get("attempt")
        # The caller may have had the plan a moment earlier.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PLAN_WAIT_SECONDS), self._opened:
                await self._opened.wait_for(lambda: self._open and str(self._open.links.attempt) == attempt)
        current = self._open
        if not current or str(current.links.attempt) != attempt or caller not in current.callers:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, "not a neighbour in the current plan")
            return
        pump = asyncio.create_task(_pump(current.links, caller.site, context))
        closed = asyncio.create_task(current.closed.wait())
        try:
            await asyncio.wait([pump, closed], return_when=asyncio.FIRST_COMPLETED)
        finally:
            pump.cancel()
            closed.cancel()
            await asyncio.gather(pump, closed, return_exceptions=True)


async def _pump(links: Links, peer: str, stream: Any) -> None:
    # Not an asyncio.Queue, whose bookkeeping shows in a round's time. The peer asks again for a frame pushed out.
    queue: deque[bytes] = deque(maxlen=_QUEUED_FRAMES)
    loop = asyncio.get_running_loop()
    queued: asyncio.Future[None] = loop.create_future()

    def outlet(frame: bytes) -> None:
        queue.append(frame)
        if not queued.done():
            queued.set_result(None)

    async def write() -> None:
        nonlocal queued
        while True:
            await queued
            while queue:
                await stream.write(queue.popleft())
            queued = loop.create_future()

    writer = asyncio.create_task(write())
    links.connected(peer, outlet)
    try:
        while (message := await stream.read()) is not grpc.aio.EOF:
            links.receive(peer, message)
    finally:
        links.disconnected(peer, outlet)
        writer.cancel()
        # The reader reports why a stream broke; the writer's view of it adds nothing.
        await asyncio.gather(writer, return_exceptions=True)
