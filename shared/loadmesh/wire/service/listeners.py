"""A service's public ports. Its servers listen on loopback, and a listener passes the bytes through, still encrypted.

Neither gRPC nor uvicorn can make room for a new connection, so whoever filled their caps would shut everyone out.
A listener takes every connection, and closes the least promising stranger when it has too many. A connection is a
stranger except while the server behind vouches for it.
"""

import asyncio
import contextlib
import enum
import ipaddress
import logging
import resource
import socket
import ssl
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping

from loadmesh.errors import InputError
from loadmesh.wire import addresses

log = logging.getLogger(__name__)

INSIDE = "127.0.0.1"
STRANGER_SECONDS = 15
# Longer than clients (httpx: 5 s) and load balancers (60 s) reuse a connection, or the two would cross.
IDLE_SECONDS = 75
_WANTED_FILES = 8192
_CHUNK_BYTES = 2**16
_LOG_SECONDS = 60


class Standing(enum.IntEnum):
    SILENT = 0
    SPOKE = 1
    KNOWN = 2


class Guest:
    """One connection, from `host`."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.standing = Standing.SILENT
        self.vouchers = 0
        self.task: asyncio.Task[None] | None = None
        self._deadline: asyncio.TimerHandle | None = None

    def allow(self, seconds: float | None) -> None:
        """From now until it is closed. None is no limit."""
        if self._deadline:
            self._deadline.cancel()
        if self.task and seconds is not None:
            self._deadline = asyncio.get_running_loop().call_later(seconds, self.task.cancel)

    @contextlib.contextmanager
    def vouched(self, seconds: float | None = None) -> Iterator[None]:
        self.standing = Standing.KNOWN
        self.vouchers += 1
        self.allow(seconds)
        try:
            yield
        finally:
            self.vouchers -= 1
            if not self.vouchers:
                self.allow(IDLE_SECONDS)


class Reception:
    def __init__(self) -> None:
        # A connection takes three files, so the strangers at three listeners leave about half of them free.
        self.most_strangers = _raise_file_limit() // 16
        self.by_inside_port: dict[int, Guest] = {}

    def guest(self, port: int) -> Guest:
        """Whose connection a server sees coming from this port."""
        return self.by_inside_port.get(port) or Guest(INSIDE)


class Listener:
    def __init__(self, reception: Reception, listen: str, *, dual_stack: bool = False) -> None:
        """With `dual_stack`, a wildcard address takes both IPv4 and IPv6."""
        host, port = addresses.split(listen)
        dual_stack = dual_stack and addresses.is_wildcard(host) and socket.has_dualstack_ipv6()
        host = "::" if dual_stack else host
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server(
                (host, port or 0), family=family, backlog=socket.SOMAXCONN, dualstack_ipv6=dual_stack
            )
        except OSError as error:
            raise InputError(f"Cannot listen on {listen}: {error.strerror}. Choose another address.") from None
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self._reception = reception
        self._guests: dict[Guest, asyncio.Task[None]] = {}  # oldest first
        self._turned_away = 0
        self._next_log = 0.0

    @contextlib.asynccontextmanager
    async def leading_to(self, port: int, by_name: Mapping[str, int] | None = None) -> AsyncIterator[None]:
        """`by_name` gives other ports for the server names that a TLS client may ask for."""
        accepting = asyncio.create_task(self._accept(port, by_name or {}))
        try:
            yield
        finally:
            for task in (tasks := [accepting, *self._guests.values()]):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._socket.close()

    async def _accept(self, port: int, by_name: Mapping[str, int]) -> None:
        while True:
            try:
                connection, source = await asyncio.get_running_loop().sock_accept(self._socket)
            except OSError as error:
                self._complain(f"cannot take a connection: {error.strerror}")
                await asyncio.sleep(0.1)
                continue
            self._make_room()
            address = ipaddress.ip_address(source[0])
            guest = Guest(str(getattr(address, "ipv4_mapped", None) or address))
            self._guests[guest] = guest.task = asyncio.create_task(self._serve(guest, connection, port, by_name))
            guest.allow(STRANGER_SECONDS)
            # The new task takes over its socket, and a cancelled one gives up its own, before the next is accepted.
            await asyncio.sleep(0)

    def _make_room(self) -> None:
        strangers = [guest for guest in self._guests if not guest.vouchers]
        if len(strangers) >= self._reception.most_strangers:
            crowd = Counter(guest.host for guest in strangers)
            worst = min(strangers, key=lambda one: (one.standing == Standing.KNOWN, -crowd[one.host], one.standing))
            self._guests.pop(worst).cancel()
            self._turned_away += 1
            self._complain(
                f"is crowded: {crowd[worst.host]} connections from {worst.host} show no credentials. "
                f"It closes such ones to make room, {self._turned_away} so far"
            )

    def _complain(self, text: str) -> None:
        if (now := asyncio.get_running_loop().time()) >= self._next_log:
            self._next_log = now + _LOG_SECONDS
            log.warning("Port %s %s", self.port, text)

    async def _serve(self, guest: Guest, connection: socket.socket, port: int, by_name: Mapping[str, int]) -> None:
        with contextlib.suppress(OSError, asyncio.IncompleteReadError), contextlib.ExitStack() as stack:
            stack.callback(self._part_with, guest)
            from_guest, to_guest = await asyncio.open_connection(sock=connection)
            stack.callback(to_guest.transport.abort)
            opening = await from_guest.readexactly(1)
            if by_name:
                name, opening = await _server_name(opening, from_guest)
                port = by_name.get(name, port)
            guest.standing = Standing.SPOKE
            # Binding first gives it a port that no other connection has.
            from_server, to_server = await asyncio.open_connection(INSIDE, port, local_addr=(INSIDE, 0))
            stack.callback(to_server.transport.abort)
            self._reception.by_inside_port[own := to_server.get_extra_info("sockname")[1]] = guest
            stack.callback(self._reception.by_inside_port.pop, own)
            to_server.write(opening)
            stack.callback(asyncio.create_task(_copy(from_guest, to_server)).cancel)
            await _copy(from_server, to_guest)
            to_guest.close()
            await to_guest.wait_closed()

    def _part_with(self, guest: Guest) -> None:
        self._guests.pop(guest, None)
        guest.task = None
        guest.allow(None)


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        while (chunk := await source.read(_CHUNK_BYTES)) and not sink.is_closing():
            sink.write(chunk)
            await sink.drain()
    with contextlib.suppress(OSError):
        if not sink.is_closing():
            sink.write_eof()


async def _server_name(opening: bytes, reader: asyncio.StreamReader) -> tuple[str, bytes]:
    """The name in a TLS client's hello, and all that was read. With no certificate, this handshake ends there."""
    names: list[str | None] = [None]
    context, incoming = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO()
    context.sni_callback = lambda _connection, name, _context: names.append(name)
    handshake, chunk = context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True), opening
    with contextlib.suppress(ssl.SSLError):
        while chunk and len(opening) < _CHUNK_BYTES:
            incoming.write(chunk)
            with contextlib.suppress(ssl.SSLWantReadError):
                handshake.do_handshake()
            opening += (chunk := await reader.read(_CHUNK_BYTES))
    return names[-1] or "", opening


def _raise_file_limit() -> int:
    """The usual soft limit of 1,024 is there for programs that use select(), and is meant to be raised by others."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted
