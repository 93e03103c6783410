"""`loadmesh coordinator` and `loadmesh node`. A flag that is left out comes from LOADMESH_* or the TOML file."""

import os
import signal
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from loadmesh.errors import InputError
from loadmesh_cli import run_options as flags
from loadmesh_cli.reading_options import with_reading_options

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions
    from loadmesh_node.settings import NodeSettings


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Config = Annotated[Path | None, _text("FILE", "Settings in TOML.")]
LogFormat = Annotated[str | None, _text("text|json", "Default: text at a terminal, JSON elsewhere.")]


def coordinator(
    state: Annotated[Path | None, _text("DIR", "Default ./loadmesh-coordinator.")] = None,
    advertise: Annotated[str | None, _text("HOST[:PORT]", "What sites dial. Default: this machine's name.")] = None,
    listen: Annotated[str | None, _text("HOST:PORT", "The control port. Default 0.0.0.0:7400.")] = None,
    enrol_listen: Annotated[str | None, _text("HOST:PORT", "The enrolment port. Default 0.0.0.0:7401.")] = None,
    enrol_advertise: Annotated[str | None, _text("HOST[:PORT]", "If sites reach that port elsewhere.")] = None,
    api_listen: Annotated[str | None, _text("HOST:PORT", "Default 127.0.0.1:8400. Off loopback it is HTTPS.")] = None,
    api_certificate: Annotated[Path | None, _text("FILE", "Your own certificate for the API.")] = None,
    api_key: Annotated[Path | None, _text("FILE", "Its private key.")] = None,
    credentials: Annotated[
        Path | None, _text("FILE", "Gets the admin token. Default ~/.config/loadmesh/operator.json.")
    ] = None,
    reset_admin: Annotated[bool, typer.Option("--reset-admin", help="Replace a lost admin token.")] = False,
    config: Config = None,
    log_format: LogFormat = None,
) -> None:
    """Run the coordinator: membership, runs, the HTTP API and the console."""
    given = dict(locals()) | {"reset_admin": reset_admin or None}
    signal.signal(signal.SIGTERM, _exit_now)
    from loadmesh.logs import start_logging
    from loadmesh_coordinator.service import serve
    from loadmesh_coordinator.settings import CoordinatorSettings

    settings = CoordinatorSettings.gather(**given)
    start_logging(settings.log_format)
    _until_signalled(serve(settings, lambda _: _tell_systemd_ready()))


@with_reading_options
def node(
    data: Annotated[str | None, _text("DATA", "The site's readings: a file, folder, glob or database URL.")] = None,
    token: Annotated[str | None, _text("TOKEN", "From `loadmesh invite`; needed on the first start only.")] = None,
    token_file: Annotated[Path | None, _text("FILE", "The same, kept out of the process list.")] = None,
    state: Annotated[Path | None, _text("DIR", "Default ./loadmesh-node.")] = None,
    out: Annotated[Path | None, _text("DIR", "Labels and report. Default: `results` in the state folder.")] = None,
    listen: Annotated[str | None, _text("HOST:PORT", "For the neighbours. Default 0.0.0.0:7402.")] = None,
    advertise: Annotated[str | None, _text("HOST[:PORT]", "What they dial. Default: where it calls from.")] = None,
    coordinator: Annotated[str | None, _text("HOST[:PORT]", "If it is not where the token says.")] = None,
    enrol: Annotated[str | None, _text("HOST[:PORT]", "The same for its enrolment port.")] = None,
    monitor: Annotated[str | None, _text("HOST:PORT", "Serve /healthz and /metrics here.")] = None,
    min_cohort: flags.MinCohort = None,
    solver: flags.Solver = None,
    local_k: Annotated[int | None, _text("N", "The local solver's number of clusters.")] = None,
    confirm: Annotated[str | None, _text("clock,unit,distance", "Go on although these checks object.")] = None,
    weekend: flags.Weekend = None,
    attributes: flags.Attributes = None,
    check: Annotated[bool, typer.Option("--check", help="Test data, coordinator and reachability, then exit.")] = False,
    config: Config = None,
    log_format: LogFormat = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Run a site's node beside its data."""
    given = dict(locals()) | {"check": None, "reading": reading.model_dump(exclude_unset=True)}
    if not check:
        signal.signal(signal.SIGTERM, _exit_now)
    from loadmesh.logs import start_logging
    from loadmesh_node.settings import NodeSettings

    settings = NodeSettings.gather(**given)
    if check:
        return _check(settings)
    start_logging(settings.log_format)
    from loadmesh_node.service import Node

    _until_signalled(Node(settings).serve())


def _check(settings: "NodeSettings") -> None:
    from loadmesh_node.preflight import preflight

    failed = []
    for subject, passed, text in preflight(settings):
        print(f"{'ok  ' if passed else 'FAIL'} {subject}: {text}", flush=True)
        failed += [] if passed else [subject]
    if failed:
        raise InputError(f"This node would not work; see {' and '.join(failed)} above.")


def _tell_systemd_ready() -> None:
    """For a unit of Type=notify; see sd_notify(3)."""
    import socket

    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.sendto(b"READY=1", "\0" + address[1:] if address.startswith("@") else address)


def _exit_now(*_: object) -> NoReturn:
    """A thread may be minutes into a file. Every write is atomic, so there is nothing to wait for."""
    os._exit(0)


def _until_signalled(service: Coroutine[Any, Any, None]) -> None:
    """SIGTERM and Ctrl-C cancel the service, which closes its streams and its state."""
    import asyncio
    import logging

    import uvloop

    async def run() -> None:
        task = asyncio.ensure_future(service)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            await task
        except asyncio.CancelledError:
            logging.getLogger("loadmesh").info("Stopped")
            _exit_now()

    uvloop.run(run())
