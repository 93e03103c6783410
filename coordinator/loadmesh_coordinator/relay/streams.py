"""The relay's gRPC service: one stream for each node, and a bound on what waits for slow ones."""

import contextlib
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from loadmesh.wire import tls
from loadmesh.wire.outbox import LIMIT_BYTES, Outbox, answer
from loadmesh.wire.v1.relay_pb2 import Parcels
from loadmesh_coordinator.relay.switchboard import Switchboard
from loadmesh_coordinator.roster import Roster

# For all nodes together.
MAX_HELD_BYTES = 4 * LIMIT_BYTES


class RelayService:
    def __init__(self, switchboard: Switchboard, roster: Roster) -> None:
        self._switchboard = switchboard
        self._roster = roster
        self._outboxes: dict[str, Outbox] = {}
        # Also those of streams that a newer one has replaced, until they end.
        self._open: set[Outbox] = set()

    @property
    def held_bytes(self) -> int:
        return sum(outbox.held_bytes for outbox in self._open)

    def serve_on(self, server: grpc.aio.Server) -> None:
        handlers = {"Carry": grpc.stream_stream_rpc_method_handler(self._carry)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("loadmesh.wire.v1.Relay", handlers)])

    async def _carry(self, _: Any, context: grpc.aio.ServicerContext) -> None:
        caller = tls.caller(context)
        if not self._roster.admits(caller):
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, "not a member")

        def receive(message: bytes) -> None:
            room = MAX_HELD_BYTES - self.held_bytes
            for recipient, parcel in self._switchboard.forward(caller, list(Parcels.FromString(message).parcels)):
                passed = Parcels(parcels=[parcel]).SerializeToString()
                if (theirs := self._outboxes.get(recipient)) and (room := room - len(passed)) >= 0:
                    theirs.put(passed)

        await answer(context)
        self._outboxes[caller.site] = outbox = Outbox(joined=True)
        self._open.add(outbox)
        try:
            with contextlib.suppress(DecodeError):
                await outbox.pump(context, receive)
        finally:
            self._open.remove(outbox)
            if self._outboxes.get(caller.site) is outbox:
                del self._outboxes[caller.site]
