"""Every port under silent and stalled connections. `python -m benchmarks.network` times it."""

import asyncio
import contextlib

import httpx
import psutil

from loadmesh.wire.service import listeners
from loadmesh.wire.service.listeners import Listener, Reception
from loadmesh.wire.tls import MAX_CONNECTIONS
from loadmesh_coordinator.api.gate import MAX_REQUESTS
from tests.deployment.crowds import Crowd, limit_files, stalled_post
from tests.services import PATIENCE, Deployment, free_ports, until


def test_sites_enrol_and_a_run_completes_while_strangers_crowd_every_port(tmp_path):
    with Deployment(tmp_path) as federation, Crowd() as crowd:
        limit_files(federation.coordinator)
        federation.wait_for_api()
        api, (mesh, monitor) = httpx.URL(federation.url).port, free_ports(2)
        federation.add("a", "--listen", "none")
        node = federation.add("b", "--listen", f"127.0.0.1:{mesh}", "--monitor", f"127.0.0.1:{monitor}")
        federation.settle()
        coordinator = psutil.Process(federation.coordinator.process.pid)
        before = coordinator.memory_info().rss

        for port in (api, federation.enrol_port, federation.control_port):
            crowd.gather(port, 100, b"\x16\x03\x01")
            crowd.gather(port, 1100)
        posts = crowd.gather(api, 20, stalled_post(7_900_000))
        assert posts[-1].recv(12) == b"HTTP/1.1 401"
        assert coordinator.memory_info().rss - before < 40e6
        assert coordinator.num_fds() < 700
        assert federation.coordinator.log.count("is crowded") == 3

        crowd.gather(monitor, 1100)
        crowd.gather(mesh, 1100)
        assert httpx.get(f"http://127.0.0.1:{monitor}/healthz", trust_env=False, timeout=PATIENCE).is_success
        assert psutil.Process(node.process.pid).num_fds() < MAX_CONNECTIONS + 512 + 100
        federation.add("c")
        federation.settle()
        run = federation.run()
        assert (run["state"], run["missing"], run["cut"]) == ("done", {}, [])

        greedy = federation.api.post("/tokens", json={"label": "greedy"}).json()["token"]
        crowd.gather(api, MAX_REQUESTS, stalled_post(10, f"Authorization: Bearer {greedy}"))
        until(lambda: federation.api.get("/me", headers={"Authorization": f"Bearer {greedy}"}).status_code == 429)
        assert federation.get("/me")["label"] == "admin"
        assert "Traceback" not in federation.coordinator.log + node.log


@contextlib.asynccontextmanager
async def echo_behind_a_listener(most_strangers):
    """It vouches for whoever says `v`. Gives a way to connect from a loopback address and say something."""
    entrance, stack = Reception(), contextlib.AsyncExitStack()
    entrance.most_strangers, listener = most_strangers, Listener(entrance, "127.0.0.1:0")

    async def echo(reader, writer):
        with contextlib.closing(writer), contextlib.ExitStack() as vouchers, contextlib.suppress(ConnectionError):
            while said := await reader.read(1):
                if said == b"v":
                    vouchers.enter_context(entrance.guest(writer.get_extra_info("peername")[1]).vouched())
                writer.write(said)

    async def connect(saying=b"", source="127.0.0.1"):
        reader, writer = await asyncio.open_connection("127.0.0.1", listener.port, local_addr=(source, 0))
        stack.callback(writer.close)
        writer.write(saying)
        assert await reader.readexactly(len(saying)) == saying
        return reader, writer

    async with stack:
        server = await stack.enter_async_context(await asyncio.start_server(echo, "127.0.0.1", 0))
        await stack.enter_async_context(listener.leading_to(server.sockets[0].getsockname()[1]))
        yield connect


async def is_open(connection):
    with contextlib.suppress(ConnectionError):
        connection[1].write(b"?")
        return await connection[0].read(1) == b"?"
    return False


async def test_room_is_made_among_the_busiest_hosts_connections_and_the_silent_go_first():
    async with echo_behind_a_listener(4) as connect:
        kept = [await connect(b"v"), await connect(source="127.0.0.2"), await connect(b"x")]
        silent = [await connect() for _ in range(10)]
        kept.append(await connect(b"x"))
        assert [await is_open(one) for one in kept + silent] == [True] * 4 + [False] * 9 + [True]


async def test_a_stranger_runs_out_of_time_and_a_member_does_not(monkeypatch):
    monkeypatch.setattr(listeners, "STRANGER_SECONDS", 1)
    async with echo_behind_a_listener(10) as connect, asyncio.timeout(PATIENCE):
        member, silent, talker = await connect(b"v"), await connect(), await connect(b"x")
        assert await silent[0].read() == await talker[0].read() == b""
        assert await is_open(member)
