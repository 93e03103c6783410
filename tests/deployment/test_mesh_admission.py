"""Whom a node lets onto its port while an attempt is open, over real gRPC."""

import asyncio
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from loadmesh.limits import MAX_MESSAGE_BYTES
from loadmesh.wire import PROTOCOL, tls
from loadmesh.wire.certificates import identity, key_from_pem, key_to_pem, new_key, node_host
from loadmesh.wire.v1.control_pb2 import Plan
from loadmesh.wire.v1.mesh_pb2 import Frame
from loadmesh_coordinator.authority import Authority
from loadmesh_coordinator.store import Store
from loadmesh_node.network.links import Links
from loadmesh_node.network.mesh import LINK, Mesh

DENIED, UNAVAILABLE = grpc.StatusCode.PERMISSION_DENIED, grpc.StatusCode.UNAVAILABLE


def new_authority():
    return Authority(Store(None, lambda: datetime.now(UTC)), timedelta(days=1))


AUTHORITY = new_authority()


def certified(name, key_of=None, issuer=AUTHORITY):
    key = key_from_pem(key_of.key) if key_of else new_key()
    return tls.Credentials(AUTHORITY.pem, key_to_pem(key), issuer.certify_node(name, key.public_key()))


ZURICH, BASEL, BERN = map(certified, ("zurich", "basel", "bern"))


class Zurich:
    """A node that has sent its first frame of an attempt, and waits for its neighbours'."""

    async def __aenter__(self):
        self._server, port = tls.server("127.0.0.1:0", ZURICH)
        self._address, self._tasks = f"127.0.0.1:{port}", []
        self._mesh = Mesh("zurich", ZURICH)
        self._mesh.serve_on(self._server)
        await self._server.start()
        return self

    async def __aexit__(self, *_):
        await self._close_attempt()
        await self._server.stop(None)

    async def open(self, attempt, *neighbours, values=b"sum"):
        await self._close_attempt()
        members = {
            site: Plan.Member(site=site, key_id=key_id)
            for site, key_id in (identity(neighbour.certificate) for neighbour in neighbours)
        }
        links = Links(attempt, members)
        self._tasks = [asyncio.create_task(work) for work in (self._mesh.carry(links, members), links.exchange(values))]

    def channel(self, caller, expecting=ZURICH):
        return tls.channel(self._address, node_host(identity(expecting.certificate).key_id), caller)

    async def answer(self, caller, attempt=1, expecting=ZURICH, then=None):
        """The values that the caller gets, or the code of its refusal. After `then`, whatever comes next."""
        async with self.channel(caller, expecting) as channel:
            call = channel.stream_stream(LINK)(metadata=[("attempt", str(attempt))], timeout=60)
            try:
                frame = Frame.FromString(await call.read())
                assert (frame.protocol, frame.attempt) == (PROTOCOL, attempt)
                if then:
                    await then
                    return await call.read()
            except grpc.aio.AioRpcError as error:
                return error.code()
            return frame.values

    async def _close_attempt(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


@pytest.mark.parametrize(
    ("caller", "outcome"),
    [
        pytest.param(BASEL, b"sum", id="the neighbour"),
        pytest.param(BERN, DENIED, id="a member that is not a neighbour"),
        pytest.param(certified("basel", BERN), DENIED, id="a member under the neighbour's name"),
        pytest.param(certified("bern", BASEL), DENIED, id="the neighbour's key under another name"),
        pytest.param(tls.Credentials(AUTHORITY.pem), UNAVAILABLE, id="no certificate"),
        pytest.param(certified("basel", BASEL, new_authority()), UNAVAILABLE, id="another authority's certificate"),
    ],
)
async def test_only_the_planned_neighbour_gets_a_frame(caller, outcome):
    async with Zurich() as zurich:
        await zurich.open(1, BASEL)
        assert await zurich.answer(caller) == outcome


async def test_a_node_that_dials_accepts_only_the_planned_key():
    async with Zurich() as zurich:
        await zurich.open(1, BASEL)
        assert await zurich.answer(BASEL, expecting=certified("zurich")) == UNAVAILABLE


async def test_the_port_carries_the_largest_frame_and_answers_the_health_check():
    async with Zurich() as zurich, zurich.channel(BERN) as channel:
        await zurich.open(1, BASEL, values=bytes(MAX_MESSAGE_BYTES - 20))
        assert len(await zurich.answer(BASEL)) == MAX_MESSAGE_BYTES - 20
        reply = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=60)
        assert reply.status == reply.SERVING


async def test_a_removed_neighbour_loses_its_stream_and_gets_no_other():
    async with Zurich() as zurich:
        await zurich.open(1, BASEL, BERN)
        assert await zurich.answer(BASEL, then=zurich.open(2, BERN)) is grpc.aio.EOF
        answers = zurich.answer(BASEL, 1), zurich.answer(BASEL, 2), zurich.answer(BERN, 1), zurich.answer(BERN, 2)
        assert await asyncio.gather(*answers) == [DENIED, DENIED, DENIED, b"sum"]
