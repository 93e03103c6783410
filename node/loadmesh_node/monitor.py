"""Health and Prometheus metrics, over plain HTTP. They say nothing about any customer."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from loadmesh.errors import InputError
from loadmesh.wire import addresses
from loadmesh.wire.v1.control_pb2 import Status
from loadmesh_node.budget import Budget


class _Quiet(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        """Probes every few seconds would drown the log."""


@contextmanager
def monitoring(
    address: str, status: Callable[[], Status], connected: Callable[[], bool], budget: Budget
) -> Iterator[None]:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    gauges: dict[str, tuple[str, Callable[[], float]]] = {
        "connected": ("Whether the coordinator is in contact", connected),
        "problem": ("Whether data or results are failing", lambda: bool(status().problem)),
        "model_version": ("The model that labels this site", lambda: status().model_version),
        "epsilon_spent": ("The ε of all that was sent in 365 days", lambda: budget.standing.epsilon_spent),
        "budget_spent_ratio": ("The share of the privacy budget that this is", lambda: budget.standing.share_spent),
        "awaiting_consent": ("Whether a run waits for the site's answer", lambda: status().progress.asking),
        "attempt_sums": ("Global sums in the current attempt", lambda: status().progress.sums),
        "attempt_bytes": ("Bytes sent in the current attempt", lambda: status().progress.bytes_sent),
    }
    for name, (text, value) in gauges.items():
        Gauge(f"loadmesh_node_{name}", text, registry=registry).set_function(value)
    metrics = make_wsgi_app(registry)

    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if environ["PATH_INFO"] != "/healthz":
            return metrics(environ, start_response)
        # A coordinator that is down is no reason to restart a node, which goes on labelling.
        problem = status().problem
        start_response("503 Service Unavailable" if problem else "200 OK", [("Content-Type", "text/plain")])
        return [f"{problem or 'ok'}\n".encode()]

    host, port = addresses.split(address)

    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = make_server(host, port or 0, application, Server, _Quiet)
    except OSError as error:
        raise InputError(f"Cannot serve metrics on {address}: {error.strerror}. Choose another --monitor.") from None
    threading.Thread(target=server.serve_forever, name="loadmesh-monitor", daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
