"""gRPC channels and servers. There is no way to make an insecure one."""

from dataclasses import dataclass
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc

from loadmesh.errors import InputError
from loadmesh.limits import MAX_MESSAGE_BYTES, MAX_SITES
from loadmesh.wire.certificates import Identity, identity
from loadmesh.wire.proxy import Proxy

# Above the product's own limit, so that a message just past it is refused by code that can name its sender.
_FROM_MEMBERS = ("grpc.max_receive_message_length", 2 * MAX_MESSAGE_BYTES)
_FROM_ANYONE = ("grpc.max_receive_message_length", 2**16)
# For a port with no listener in front: a node's, where one would cost every round its time. If strangers fill it, the
# node dials its neighbours itself or uses the relay.
MAX_CONNECTIONS = MAX_SITES + 64
_BOTH_ENDS = [
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 5_000),
    ("grpc.http2.ping_timeout_ms", 5_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_channelz", 0),
]
_CLIENT = [
    _FROM_MEMBERS,
    # Proxy variables are set for a site's web traffic, and do not say that a proxy is the way for this.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.min_reconnect_backoff_ms", 3_000),  # despite its name, the time allowed for connecting
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
]
_SERVER = [
    # Otherwise a second server binds a busy port without a word.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.server_handshake_timeout_ms", 10_000),
    ("grpc.max_connection_idle_ms", 60_000),
    ("grpc.max_concurrent_streams", 8),
]


@dataclass
class Credentials:
    """All PEM. Setting `certificate` renews it for every connection made afterwards."""

    authority: bytes
    key: bytes | None = None
    certificate: bytes | None = None


def channel(address: str, host: str, credentials: Credentials, proxy: Proxy | None = None) -> grpc.aio.Channel:
    """Dial `address`, and accept only a certificate for `host`."""
    tls = grpc.ssl_channel_credentials(credentials.authority, credentials.key, credentials.certificate)
    options = [*_BOTH_ENDS, *_CLIENT, ("grpc.ssl_target_name_override", host)]
    if proxy:
        # Not `grpc.http_proxy`, which `no_proxy` overrules and which cannot take every password.
        options.append(("grpc.http_connect_server", address))
        options += [("grpc.http_connect_headers", f"{name}:{value}") for name, value in proxy.headers.items()]
        address = proxy.address
    # The scheme keeps a host called `unix` from being taken for one.
    return grpc.aio.secure_channel(f"dns:///{address}", tls, options)


def server(
    listen: str, credentials: Credentials, *, mutual: bool = True, behind_listener: bool = False
) -> tuple[grpc.aio.Server, int]:
    """A server with the standard health service, not yet started, and its port."""
    served = credentials.certificate

    def configuration() -> Any:
        pairs = [(credentials.key, credentials.certificate)]
        return grpc.ssl_server_certificate_configuration(pairs, credentials.authority if mutual else None)

    def renewed() -> Any:
        nonlocal served
        if served is credentials.certificate:
            return None
        served = credentials.certificate
        return configuration()

    cap = [] if behind_listener else [("grpc.max_allowed_incoming_connections", MAX_CONNECTIONS)]
    made = grpc.aio.server(options=[*_BOTH_ENDS, *_SERVER, _FROM_MEMBERS if mutual else _FROM_ANYONE, *cap])
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), made)
    try:
        return made, made.add_secure_port(listen, grpc.dynamic_ssl_server_credentials(configuration(), renewed, mutual))
    except RuntimeError:
        raise InputError(
            f"Cannot listen on {listen}: the port is in use, or the address is not this machine's. Choose another."
        ) from None


def source_port(context: grpc.aio.ServicerContext) -> int:
    """gRPC writes a caller as `ipv4:HOST:PORT` or `ipv6:[HOST]:PORT`."""
    return int(context.peer().rpartition(":")[2])


def caller(context: grpc.aio.ServicerContext) -> Identity:
    """Who opened a stream on a mutual-TLS server."""
    return identity(context.auth_context()["x509_pem_cert"][0])
