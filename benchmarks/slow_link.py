"""TCP relays on loopback that add a round trip's delay, to every chunk and to connecting."""

import asyncio
import contextlib
import threading


@contextlib.contextmanager
def slow_links(routes, round_trip_seconds):
    """`routes` maps the port to listen on to the port behind it."""
    loop = asyncio.new_event_loop()

    async def forward(reader, writer):
        with contextlib.suppress(ConnectionError):
            while chunk := await reader.read(2**20):
                loop.call_later(round_trip_seconds / 2, writer.write, chunk)
        loop.call_later(round_trip_seconds, writer.close)

    async def listen(port, behind):
        async def relay(reader, writer):
            await asyncio.sleep(round_trip_seconds)
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", behind)
            await asyncio.gather(forward(reader, far_writer), forward(far_reader, writer))

        return await asyncio.start_server(relay, "127.0.0.1", port)

    servers = [loop.run_until_complete(listen(*route)) for route in routes.items()]
    loop.set_exception_handler(lambda *_: None)  # connections end with the services
    (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
    try:
        yield
    finally:
        for stop in (*(server.close for server in servers), loop.stop):
            loop.call_soon_threadsafe(stop)
        thread.join()
