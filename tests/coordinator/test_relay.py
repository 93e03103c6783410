"""What the relay passes on and what it holds, over real gRPC."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import grpc
import pytest

from loadmesh.wire import tls
from loadmesh.wire.certificates import identity, key_to_pem, new_key
from loadmesh.wire.outbox import LIMIT_BYTES
from loadmesh.wire.v1.relay_pb2 import Parcel, Parcels
from loadmesh_coordinator.authority import Authority
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.relay import streams
from loadmesh_coordinator.relay.switchboard import Switchboard
from loadmesh_coordinator.store import Store


@pytest.fixture
async def relay():
    """Attempt 7 of run 1 has the links a-b, a-c, a-d and d-e. Each site's stream is open."""
    conductor = Conductor(Store(None, lambda: datetime.now(UTC)))
    plan = SimpleNamespace(links=[tuple(link) for link in ("ab", "ac", "ad", "de")])
    conductor.queue = [SimpleNamespace(id=1, attempt=SimpleNamespace(id=7, plan=plan))]
    authority, switchboard = Authority(conductor.store, timedelta(days=1)), Switchboard(conductor)
    service, key = streams.RelayService(switchboard, conductor.roster), new_key()
    own = tls.Credentials(authority.pem, key_to_pem(key), authority.certify_server(["relay"], key.public_key()))
    server, port = tls.server("127.0.0.1:0", own)
    service.serve_on(server)
    await server.start()
    async with contextlib.AsyncExitStack() as stack, asyncio.timeout(120):
        stack.push_async_callback(server.stop, None)
        calls = {}
        for site in (*"abcde", "stranger"):
            pem = authority.certify_node(site, (key := new_key()).public_key())
            if site != "stranger":
                conductor.roster.enrol(conductor.roster.invite(site, True, timedelta(1), "")[1], identity(pem).key_id)
            channel = tls.channel(f"127.0.0.1:{port}", "relay", tls.Credentials(authority.pem, key_to_pem(key), pem))
            carry = (await stack.enter_async_context(channel)).stream_stream("/loadmesh.wire.v1.Relay/Carry")
            calls[site] = carry()
        while len(service._outboxes) < 5:
            await asyncio.sleep(0.01)

        async def send(site, peer, attempt=7, **fields):
            await calls[site].write(Parcels(parcels=[Parcel(peer=peer, attempt=attempt, **fields)]).SerializeToString())

        async def read(site):
            return [(parcel.peer, parcel.sealed) for parcel in Parcels.FromString(await calls[site].read()).parcels]

        yield SimpleNamespace(send=send, read=read, service=service, switchboard=switchboard, conductor=conductor)


async def test_only_a_members_parcels_along_the_plans_links_pass(relay):
    await relay.send("b", "c", sealed=b"no link")
    await relay.send("b", "a", attempt=6, sealed=b"stale")
    await relay.send("b", "a", sealed=b"good")
    assert await relay.read("a") == [("b", b"good")]
    await relay.send("a", "c", sealed=b"also good")
    assert await relay.read("c") == [("a", b"also good")]
    with pytest.raises(grpc.aio.AioRpcError, match="PERMISSION_DENIED"):
        await relay.read("stranger")


async def test_a_link_is_relayed_while_both_ends_use_the_relay_and_a_restart_remembers(relay):
    for sender, recipient in ("ab", "ba", "ac", "ca", "ad"):
        await relay.send(sender, recipient)
        await relay.read(recipient)
    await relay.send("a", "c", direct=True)
    await relay.send("a", "b")
    await relay.read("b")
    relay.switchboard.tick()
    restarted = Switchboard(relay.conductor)
    assert [restarted.is_relayed(1, "a", peer) for peer in "bcd"] == [True, False, False]
    assert not restarted.is_relayed(2, "a", "b")


async def test_what_waits_for_nodes_that_do_not_read_is_bounded_and_holds_up_nobody(relay, monkeypatch):
    monkeypatch.setattr(streams, "MAX_HELD_BYTES", LIMIT_BYTES * 3 // 2)
    for recipient, most in (("b", LIMIT_BYTES), ("c", streams.MAX_HELD_BYTES)):
        for _ in range(50):
            await relay.send("a", recipient, sealed=bytes(10**6))
        await relay.send("a", "d", sealed=b"small")
        assert await relay.read("d") == [("a", b"small")]
        assert most * 0.8 < relay.service.held_bytes <= most
