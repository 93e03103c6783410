"""`loadmesh node`."""

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadmesh.errors import InputError
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.calendar_options import Hemisphere, Holidays
from loadmesh_cli.options.reading_options import with_reading_options
from loadmesh_cli.service_process import Config, LogFormat, exit_now, flag, until_signalled

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions
    from loadmesh_node.settings import NodeSettings


@with_reading_options
def node(
    data: Annotated[str | None, flag("DATA", "The site's readings: a file, folder, glob or database URL.")] = None,
    token: Annotated[str | None, flag("TOKEN", "From `loadmesh invite`; needed on the first start only.")] = None,
    token_file: Annotated[Path | None, flag("FILE", "The same, kept out of the process list.")] = None,
    state: Annotated[Path | None, flag("DIR", "Default ./loadmesh-node.")] = None,
    out: Annotated[Path | None, flag("DIR", "Labels and report. Default: `results` in the state folder.")] = None,
    listen: Annotated[str | None, flag("HOST:PORT|none", "For the neighbours. Default 0.0.0.0:7402.")] = None,
    advertise: Annotated[str | None, flag("HOST[:PORT]", "What they dial. Default: where it calls from.")] = None,
    coordinator: Annotated[str | None, flag("HOST[:PORT]", "If it is not where the token says.")] = None,
    enrol: Annotated[str | None, flag("HOST[:PORT]", "The same for its enrolment port.")] = None,
    proxy: Annotated[str | None, flag("URL", "Reach the coordinator through this HTTP proxy.")] = None,
    monitor: Annotated[str | None, flag("HOST:PORT", "Serve /healthz and /metrics here.")] = None,
    max_epsilon: Annotated[str | None, flag("E|off", "The most for one run. Default 4; off allows exact runs.")] = None,
    budget: Annotated[str | None, flag("E|off", "The most for any 365 days. Default 10.")] = None,
    approve: Annotated[str | None, flag("auto|manual", "manual: each run waits for `loadmesh consent`.")] = None,
    adapter: Annotated[str | None, flag("auto|off", "Whether a joining site adapts its features.")] = None,
    solver: flags.Solver = None,
    local_k: Annotated[int | None, flag("N", "The local solver's number of clusters.")] = None,
    confirm: Annotated[str | None, flag("clock,unit,distance,season", "Go on although these checks object.")] = None,
    weekend: flags.Weekend = None,
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
    attributes: flags.Attributes = None,
    labels_database: Annotated[str | None, flag("URL", "Also write the labels to PostgreSQL or SQLite.")] = None,
    labels_table: Annotated[str | None, flag("NAME", "The table there. Default loadmesh_labels.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Test data, coordinator and reachability, then exit.")] = False,
    config: Config = None,
    log_format: LogFormat = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Run a site's node beside its data."""
    given = dict(locals()) | {"check": None, "reading": reading.model_dump(exclude_unset=True)}
    if not check:
        signal.signal(signal.SIGTERM, exit_now)
    from loadmesh.wire.service.logs import start_logging
    from loadmesh_node.settings import NodeSettings

    settings = NodeSettings.gather(**given)
    if check:
        return _check(settings)
    start_logging(settings.log_format)
    from loadmesh_node.preload import preload
    from loadmesh_node.service import Node

    # Readings that do not fit in memory wait there. A container's /tmp is small, and may itself be memory.
    os.environ.setdefault("TMPDIR", str(settings.state.absolute()))

    preload([settings.solver or "kmeans"])
    until_signalled(Node(settings).serve())


def _check(settings: "NodeSettings") -> None:
    from loadmesh_node.network.preflight import preflight

    failed = []
    for subject, passed, text in preflight(settings):
        print(f"{'ok  ' if passed else 'FAIL'} {subject}: {text}", flush=True)
        failed += [] if passed else [subject]
    if failed:
        raise InputError(f"This node would not work; see {' and '.join(failed)} above.")
