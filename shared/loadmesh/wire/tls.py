"""gRPC channels and servers. There is no way to make an insecure one."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import grpc
from grpc_health.v1 import health, health_pb2_grpc

from loadmesh.errors import InputError
from loadmesh.limits import MAX_MESSAGE_BYTES
from loadmesh.wire.certificates import Identity, identity

_BOTH_ENDS = [
    # Above the product's own limit, so that a message just past it is refused by code that can name its sender.
    ("grpc.max_receive_message_length", 2 * MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 5_000),
    ("grpc.http2.ping_timeout_ms", 5_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_channelz", 0),
]
_CLIENT = [
    # A site's web proxy is not the way to its neighbours.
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
]


@dataclass
class Credentials:
    """All PEM. Setting `certificate` renews it for every connection made afterwards."""

    authority: bytes
    key: bytes | None = None
    certificate: bytes | None = None


def channel(address: str, host: str, credentials: Credentials) -> grpc.aio.Channel:
    """Dial `address`, and accept only a certificate for `host`."""
    tls = grpc.ssl_channel_credentials(credentials.authority, credentials.key, credentials.certificate)
    options = [*_BOTH_ENDS, *_CLIENT, ("grpc.ssl_target_name_override", host)]
    # The scheme keeps a host called `unix` from being taken for one.
    return grpc.aio.secure_channel(f"dns:///{address}", tls, options)


def server(listen: str, credentials: Credentials, *, mutual: bool = True) -> tuple[grpc.aio.Server, int]:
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

    made = grpc.aio.server(options=[*_BOTH_ENDS, *_SERVER])
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), made)
    try:
        return made, made.add_secure_port(listen, grpc.dynamic_ssl_server_credentials(configuration(), renewed, mutual))
    except RuntimeError:
        raise InputError(
            f"Cannot listen on {listen}: the port is in use, or the address is not this machine's. Choose another."
        ) from None


def source_host(context: grpc.aio.ServicerContext) -> str:
    """Where a call came from. gRPC writes `ipv4:HOST:PORT` or `ipv6:[HOST]:PORT`, percent-encoded."""
    return unquote(context.peer()).partition(":")[2].rpartition(":")[0].strip("[]")


def caller(context: grpc.aio.ServicerContext) -> Identity:
    """Who opened a stream on a mutual-TLS server."""
    return identity(context.auth_context()["x509_pem_cert"][0])
