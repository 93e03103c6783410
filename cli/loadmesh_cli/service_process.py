"""What the two service commands share. A flag that is left out comes from LOADMESH_* or the TOML file."""

import os
import signal
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

if TYPE_CHECKING:
    pass


def flag(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Config = Annotated[Path | None, flag("FILE", "Settings in TOML.")]
LogFormat = Annotated[str | None, flag("text|json", "Default: text at a terminal, JSON elsewhere.")]


def exit_now(*_: object) -> NoReturn:
    """A thread may be minutes into a file. Every write is atomic, so there is nothing to wait for."""
    os._exit(0)


def until_signalled(service: Coroutine[Any, Any, None]) -> None:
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
            exit_now()

    uvloop.run(run())
