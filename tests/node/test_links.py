import asyncio

import pytest

from loadmesh.errors import PeerError
from loadmesh.limits import MAX_MESSAGE_BYTES
from loadmesh.wire import PROTOCOL
from loadmesh.wire.v1.mesh_pb2 import Frame
from loadmesh_node.network.links import SILENT_TICKS, STEP_TICKS, Links


def frame(**fields):
    return Frame(**{"protocol": PROTOCOL, "attempt": 7, "step": 1, "values": b"x"} | fields).SerializeToString()


async def waiting():
    links = Links(7, ["peer"])
    exchange = asyncio.ensure_future(links.exchange(b"mine"))
    await asyncio.sleep(0)
    return links, exchange


@pytest.mark.parametrize(
    ("message", "problem"),
    [
        (lambda: b"\xff\xff\xff", "not a frame"),
        (lambda: frame(values=bytes(MAX_MESSAGE_BYTES)), "the limit is"),
        (lambda: frame(attempt=6), "stale"),
        (lambda: frame(protocol=PROTOCOL + 1), f"speaks protocol {PROTOCOL + 1}"),
        (lambda: frame(step=3), "sent step 3"),
    ],
)
async def test_a_bad_message_is_an_error_that_names_the_peer(message, problem):
    links, exchange = await waiting()
    links.receive("peer", message())
    with pytest.raises(PeerError, match=f"^peer .*{problem}"):
        await exchange


async def test_a_repeated_frame_counts_once():
    links, exchange = await waiting()
    for step, values in [(1, b"first"), (1, b"first"), (2, b"second"), (1, b"first")]:
        links.receive("peer", frame(step=step, values=values))
    assert [await exchange, await links.exchange(b"mine")] == [{"peer": b"first"}, {"peer": b"second"}]


async def test_a_frame_that_overtakes_a_lost_one_need_not_be_sent_again():
    links, exchange = await waiting()
    for step, values in [(2, b"second"), (1, b"first")]:
        links.receive("peer", frame(step=step, values=values))
    assert await exchange == {"peer": b"first"}
    assert await asyncio.wait_for(links.exchange(b"mine"), 10) == {"peer": b"second"}


async def test_a_new_stream_gets_what_the_last_one_may_have_lost():
    links, exchange = await waiting()
    links.connected("peer", (sent := []).append)
    exchange.cancel()
    assert sent == [frame(values=b"mine")]


async def test_a_link_is_not_lost_while_others_keep_coming_up():
    *slow, dead = peers = [f"p{number}" for number in range(2 * SILENT_TICKS)]
    links = Links(7, peers)
    exchange = asyncio.ensure_future(links.exchange(b"mine"))
    for peer in [*slow, *[None] * (SILENT_TICKS + 1)]:
        await asyncio.sleep(0)
        assert not exchange.done()
        if peer:
            links.receive(peer, frame())
        links.tick()
    with pytest.raises(PeerError, match=f"^{dead} was silent"):
        await exchange


@pytest.mark.parametrize(
    ("alive", "ticks", "code"), [(False, SILENT_TICKS, "link_lost"), (True, STEP_TICKS, "timeout")]
)
async def test_every_wait_has_a_deadline(alive, ticks, code):
    links, exchange = await waiting()
    for _ in range(ticks + 1):
        assert not exchange.done()
        if alive:
            links.receive("peer", frame(step=0, values=b""))
        links.tick()
        await asyncio.sleep(0)
    assert exchange.exception().code == code
