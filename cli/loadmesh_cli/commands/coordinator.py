"""`loadmesh coordinator`."""

import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from loadmesh_cli.service_process import Config, LogFormat, exit_now, flag, until_signalled


def coordinator(
    state: Annotated[Path | None, flag("DIR", "Default ./loadmesh-coordinator.")] = None,
    advertise: Annotated[str | None, flag("HOST[:PORT]", "What sites dial. Default: this machine's name.")] = None,
    listen: Annotated[str | None, flag("HOST:PORT", "The control port. Default 0.0.0.0:7400.")] = None,
    enrol_listen: Annotated[
        str | None, flag("HOST:PORT|none", "The enrolment port. Default 0.0.0.0:7401; none uses the control port.")
    ] = None,
    enrol_advertise: Annotated[str | None, flag("HOST[:PORT]", "If sites reach that port elsewhere.")] = None,
    api_listen: Annotated[str | None, flag("HOST:PORT", "Default 127.0.0.1:8400. Off loopback it is HTTPS.")] = None,
    api_certificate: Annotated[Path | None, flag("FILE", "Your own certificate for the API.")] = None,
    api_key: Annotated[Path | None, flag("FILE", "Its private key.")] = None,
    authority_certificate: Annotated[
        Path | None, flag("FILE", "An intermediate of your own CA, with its chain.")
    ] = None,
    authority_key: Annotated[Path | None, flag("FILE", "Its private key.")] = None,
    credentials: Annotated[
        Path | None, flag("FILE", "Gets the admin token. Default ~/.config/loadmesh/operator.json.")
    ] = None,
    reset_admin: Annotated[bool, typer.Option("--reset-admin", help="Replace a lost admin token.")] = False,
    config: Config = None,
    log_format: LogFormat = None,
) -> None:
    """Run the coordinator: membership, runs, the HTTP API and the console."""
    given = dict(locals()) | {"reset_admin": reset_admin or None}
    signal.signal(signal.SIGTERM, exit_now)
    from loadmesh.wire.service.logs import start_logging
    from loadmesh_coordinator.service import serve
    from loadmesh_coordinator.settings import CoordinatorSettings

    settings = CoordinatorSettings.gather(**given)
    start_logging(settings.log_format)
    until_signalled(serve(settings, lambda *_: _tell_systemd_ready()))


def _tell_systemd_ready() -> None:
    """For a unit of Type=notify; see sd_notify(3)."""
    import socket

    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.sendto(b"READY=1", "\0" + address[1:] if address.startswith("@") else address)
