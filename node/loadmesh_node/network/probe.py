"""Trying a way step by step, to say which step fails and whom to ask. gRPC would only say that it is unavailable."""

import http.client
import socket
import ssl
from http import HTTPStatus

from loadmesh.errors import LoadmeshError, option
from loadmesh.wire import addresses
from loadmesh.wire.proxy import Proxy

_STEP_SECONDS = 5


def probe(address: str, host: str, authority: bytes, proxy: Proxy | None = None) -> None:
    """Raise LoadmeshError unless a certificate for `host` answers at `address`."""
    context = ssl.create_default_context(cadata=authority.decode())
    context.set_alpn_protocols(["h2"])
    with _connect(proxy.address if proxy else address, proxy) as connection:
        if proxy:
            _tunnel(connection, address, proxy)
        try:
            context.wrap_socket(connection, server_hostname=host).close()
        except ssl.SSLCertVerificationError as error:
            raise LoadmeshError(
                f"{address} shows a certificate that is not this federation's ({error.verify_message}). If a firewall "
                "or proxy inspects TLS, ask for this address to be exempt. If not, check the address and the date."
            ) from None
        except OSError as error:
            raise LoadmeshError(
                f"{address} takes a connection, but no TLS ({error}). Check the port, and ask the firewall team to let "
                f"TLS through to it unchanged, with the server name {host}."
            ) from None


def _connect(address: str, proxy: Proxy | None) -> socket.socket:
    host, port = addresses.split(address)
    try:
        return socket.create_connection((host, port or 0), _STEP_SECONDS)
    except OSError as error:
        what, other = ("the proxy at ", "") if proxy else ("", f", or for a proxy to give as {option('proxy')}")
        raise LoadmeshError(
            f"Cannot connect to {what}{address} ({error}). If that is right and it is running, ask the firewall team "
            f"to allow outbound TCP from this machine to {address}{other}."
        ) from None


def _tunnel(connection: socket.socket, address: str, proxy: Proxy) -> None:
    request = http.client.HTTPConnection(address)
    request.sock = connection.dup()
    try:
        request.request("CONNECT", address, headers=proxy.headers)
        with request.getresponse() as response:
            status = response.status
    except (OSError, http.client.HTTPException) as error:
        raise LoadmeshError(
            f"The proxy at {proxy.address} gave no answer to CONNECT {address} ({error!r}). Ask whether it is an HTTP "
            "proxy, and whether it can reach that address."
        ) from None
    finally:
        request.close()
    if status in (HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, HTTPStatus.UNAUTHORIZED):
        fault = "refused the user and password" if proxy.headers else "wants a user and password"
        raise LoadmeshError(
            f"The proxy at {proxy.address} {fault}. Ask for a login with Basic authentication, and give it as "
            f"{option('proxy', f'http://USER:PASSWORD@{proxy.address}')}."
        )
    if status != HTTPStatus.OK:
        raise LoadmeshError(
            f"The proxy at {proxy.address} answered {status}. Ask its team to allow CONNECT from this machine to "
            f"{address}. If it allows only port 443, ask the federation's operator to use that."
        )
