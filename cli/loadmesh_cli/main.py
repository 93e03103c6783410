"""The command table, and how errors become exit codes. Commands import what is heavy when they run."""

import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from loadmesh.errors import InputError, LoadmeshError, spell_options
from loadmesh_cli.commands import (
    classify,
    cluster,
    compare,
    coordinator,
    demo,
    inspect,
    node,
    operator,
    profiles,
    simulate,
    site,
    tariff,
    versions,
)
from loadmesh_cli.options.spelling import as_flag

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _add(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(rich_help_panel=panel)(command)


_add("Try a federation on this machine", demo.demo, simulate.simulate, demo.generate)
_add("One site's data", inspect.inspect, cluster.cluster, compare.compare, classify.classify)
_add("From segments to decisions", tariff.tariff, tariff.target, profiles.profiles, profiles.feeders)
_add("Services", coordinator.coordinator, node.node)
_add("Operate a federation", *operator.COMMANDS, *versions.COMMANDS)
_add("Beside a node", *site.COMMANDS)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"loadmesh {version('loadmesh')}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Shared customer segments from smart-meter data that never leaves its datacenter."""


def set_library_defaults() -> None:
    """NumPy and gRPC read these when they are imported."""
    # The matrices are narrow and the kernels have threads of their own; BLAS's would only spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")


def main() -> None:
    # Every file is closed by then, and taking the libraries apart would be a twentieth of a short command.
    os._exit(exit_status())


def exit_status() -> int:
    """Run the command in `sys.argv`."""
    set_library_defaults()
    spell_options(as_flag)
    notices = logging.getLogger("loadmesh.compute")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    notices.propagate = False
    status: Any = 0
    try:
        try:
            app()
        except SystemExit as leaving:
            status = leaving.code
        finally:
            sys.stdout.flush()
    except (LoadmeshError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        status = 2 if isinstance(error, InputError) else 1
    return int(status or 0)
