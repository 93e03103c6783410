"""The real services as child processes that cannot outlive their parent.

They are forked where that is safe, from a parent that has loaded the code and has not yet started gRPC, so that
imports and kernels are paid for once.
"""

import asyncio
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, NamedTuple

import uvloop

from loadmesh.errors import InputError, LoadmeshError, spell_options
from loadmesh.files import write_only_scratch
from loadmesh_cli.options.spelling import as_site_flag

if TYPE_CHECKING:
    from loadmesh_coordinator.settings import CoordinatorSettings
    from loadmesh_node.settings import NodeSettings

_CONTEXT = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")


class Failure(NamedTuple):
    """A child's error in full. The parent is on the same machine and has the data anyway."""

    code: str
    message: str
    bad_input: bool


class Note(NamedTuple):
    """Something that a node assumed in reading."""

    text: str


class Child:
    def __init__(self, name: str, body: Callable[..., None], *arguments: Any) -> None:
        self.name = name
        self.pipe, theirs = _CONTEXT.Pipe()
        self.failure: Failure | None = None
        self.notes: list[str] = []
        gc.freeze()
        self._process = _CONTEXT.Process(target=_live, args=(theirs, body, arguments), name=name)
        self._process.start()
        theirs.close()

    def receive(self, seconds: float = 0) -> Any:
        """The child's next message, or None. Failures and notes are kept."""
        try:
            while self.pipe.poll(seconds):
                if isinstance(message := self.pipe.recv(), Note):
                    self.notes.append(message.text)
                elif isinstance(message, Failure):
                    self.failure, seconds = message, 0
                else:
                    return message
        except (EOFError, ConnectionError):
            self._process.join(1)
        return None

    @property
    def death(self) -> str | None:
        if (code := self._process.exitcode) is None:
            return None
        if code < 0:
            return f"was killed by {signal.Signals(-code).name}"
        return f"stopped: {self.failure.message}" if self.failure else f"stopped with exit code {code}"

    def kill(self) -> None:
        self._process.kill()

    def join(self) -> None:
        self._process.join()


class _Forward(logging.Handler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__(logging.WARNING)
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        if note := getattr(record, "note", None):
            self._pipe.send(Note(note))
        elif isinstance(error := getattr(record, "error", None), LoadmeshError):
            self._pipe.send(Failure(error.code, str(error), isinstance(error, InputError)))
        elif record.levelno >= logging.ERROR:
            self._pipe.send(Failure("failed", self.format(record), False))


def _live(pipe: Connection, body: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # Ctrl-C reaches the whole process group, and the parent answers it for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=follow_parent, daemon=True).start()
    logging.basicConfig(handlers=[_Forward(pipe)], format="%(message)s", force=True)
    try:
        body(pipe, *arguments)
    except Exception as error:
        logging.exception("%s", error, extra={"error": error})
    os._exit(1)


def run_coordinator(pipe: Connection, settings: "CoordinatorSettings") -> None:
    from loadmesh_coordinator.service import serve

    uvloop.run(serve(settings, lambda credentials, at: pipe.send((credentials, at.control_address, at.enrol_address))))


def run_node(pipe: Connection, site: str, settings: "NodeSettings", threads: int, secret: bytes, scratch: bool) -> None:
    import pyarrow

    from loadmesh.compute.threads import set_thread_count
    from loadmesh_node.service import Node

    async def invited() -> dict[str, Any]:
        return dict(await asyncio.to_thread(pipe.recv))

    spell_options(partial(as_site_flag, site))
    if scratch:
        write_only_scratch()
    set_thread_count(threads)
    pyarrow.set_cpu_count(threads)
    uvloop.run(Node(settings, secret).serve(invited))
