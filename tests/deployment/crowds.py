"""Connections that say nothing, or stop halfway, at a deployment's own loopback ports."""

import contextlib
import resource
import socket

from tests.services import PATIENCE


def limit_files(service):
    """Start it again with a limit of 1,024 open files that it cannot raise."""
    service.stop()
    service.command[:0] = ["prlimit", "--nofile=1024:1024"]
    service.start()


class Crowd(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 8192), hard))

    def gather(self, port, count, saying=b""):
        connections = []
        for _ in range(count):
            connections.append(self.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE)))
            with contextlib.suppress(ConnectionError):
                connections[-1].sendall(saying)
        return connections


def stalled_post(sent_bytes, *headers):
    lines = ["POST /api/v1/runs HTTP/1.1", "Host: loadmesh", "Content-Length: 8000000", *headers, "", ""]
    return "\r\n".join(lines).encode() + bytes(sent_bytes)
