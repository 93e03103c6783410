"""Serving the API: plain HTTP on loopback, TLS anywhere else."""

import asyncio
import contextlib
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime

import uvicorn
from fastapi import FastAPI

from loadmesh.errors import InputError
from loadmesh.files import write_text
from loadmesh.wire import addresses
from loadmesh.wire.certificates import key_to_pem, new_key, renewal_time
from loadmesh.wire.service.listeners import IDLE_SECONDS, INSIDE, Listener, Reception
from loadmesh_coordinator.authority import Authority
from loadmesh_coordinator.settings import CoordinatorSettings

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the whole service."""
        yield


class ApiServer:
    def __init__(
        self, app: FastAPI, settings: CoordinatorSettings, public_host: str, authority: Authority, reception: Reception
    ) -> None:
        host = addresses.split(settings.api_listen)[0]
        self._listener = Listener(reception, settings.api_listen)
        self._socket = socket.create_server((INSIDE, 0))
        # Accepted sockets inherit this; without it every reply on a kept connection waits for a delayed ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        secure = settings.api_certificate is not None or not addresses.is_loopback(host)
        address = addresses.completed(addresses.join(host, self._listener.port), public_host)
        self.url = f"{'https' if secure else 'http'}://{address}"
        self.authority = authority.pem.decode() if secure and not settings.api_certificate else None
        self._issuer = authority
        self._hosts = [addresses.split(address)[0], public_host, "localhost", "127.0.0.1", "::1"]
        self._certificate = settings.api_certificate or settings.state / "api.pem"
        self._key = settings.api_key
        self._due = datetime.now(UTC)
        self._loaded: list[bytes] = []
        self._complaint = ""
        self._config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=1,
        )
        self._config.load()
        self._config.ssl = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if secure else None
        try:
            self._load_certificate()
        except OSError as error:
            raise InputError(f"Cannot use the API's certificate {self._certificate} and its key: {error}") from None

    def keep_current(self) -> None:
        """Renew the federation's own certificate, or take up the operator's when its files change."""
        try:
            self._load_certificate()
            self._complaint = ""
        except OSError as error:
            if self._complaint != error.strerror:
                log.warning("The API keeps its last certificate; cannot use %s: %s", self._certificate, error)
            self._complaint = str(error.strerror)

    def _load_certificate(self) -> None:
        if not self._config.ssl:
            return
        if self.authority and self._due <= datetime.now(UTC):
            key = new_key()
            pem = self._issuer.certify_server(self._hosts, key.public_key()) + key_to_pem(key)
            write_text(self._certificate, pem.decode(), private=True)
            self._due = renewal_time(pem)
        contents = [path.read_bytes() for path in (self._certificate, self._key) if path]
        if contents != self._loaded:
            # A pair that does not match would spoil the context in use, so a spare one tries it first.
            for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self._config.ssl):
                context.load_cert_chain(self._certificate, self._key, password="")
            self._loaded = contents

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        server = _Server(self._config)
        serving = asyncio.create_task(server.serve([self._socket]))
        try:
            async with self._listener.leading_to(self._socket.getsockname()[1]):
                yield
        finally:
            server.should_exit = True
            await serving
