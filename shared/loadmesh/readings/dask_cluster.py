"""Reducing files on a dask.distributed cluster. Workers answer in plain bytes, which are never unpickled."""

import io
import ipaddress
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from loadmesh.errors import InputError, LoadmeshError, option
from loadmesh.readings.grid.packing import restore, save
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.reduction import Window, reduce_file
from loadmesh.readings.scratch import Damaged, Scratch

_CONNECT_SECONDS, _NO_WORKER_SECONDS, _TRANSFER_SECONDS = 10, 60, 3600
_REFUSED, _FAILED = b"refused\n", b"failed\n"


def reduce_on_cluster(
    files: dict[Path, str], options: ReadOptions, window: Window
) -> Iterator[tuple[Path, Reduced | InputError]]:
    """In order. Dask runs a lost worker's files again on the others."""
    address = checked_address(options.dask or "")
    try:
        import distributed
    except ImportError:
        raise InputError(f"{option('dask')} needs dask.distributed. Install loadmesh[dask].") from None
    try:
        client = distributed.Client(
            address, timeout=_CONNECT_SECONDS, set_as_default=False, deserializers=["dask", "msgpack"]
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{option('dask', address)}: cannot reach the scheduler ({error}). Check the address and Dask's TLS "
            "settings."
        ) from error
    with client:
        waiting, scratch = iter(files.items()), Scratch()
        running: list[tuple[Path, Any]] = []
        while True:
            # Finished results wait in the workers' memory, so only a few files run ahead of the merge.
            for path, meter in islice(waiting, max(0, 2 * sum(client.nthreads().values()) + 2 - len(running))):
                task = client.submit(_reduce, str(path.resolve()), meter, options.model_dump_json(), window, pure=False)
                running.append((path, task))
            if not running:
                return
            path, task = running.pop(0)
            answer = _result(client, task, path)
            task.release()
            if answer.startswith(_FAILED):
                raise LoadmeshError(f"A Dask worker failed on {path}: {answer.removeprefix(_FAILED).decode()}")
            if answer.startswith(_REFUSED):
                # A worker does not know how this caller spells options, so the refusal is made again here.
                if isinstance(outcome := reduce_file(path, files[path], options, window), Reduced):
                    raise InputError(f"On a Dask worker: {answer.removeprefix(_REFUSED).decode()}")
                yield path, outcome
                continue
            try:
                reduced = _put_aside(answer, scratch, options)
            except Damaged as error:
                raise LoadmeshError(
                    f"A Dask worker sent {path} in another form. Install the same loadmesh on all of them."
                ) from error
            yield path, reduced


def _put_aside(answer: bytes, scratch: Scratch, options: ReadOptions) -> Reduced:
    start = scratch.append(np.frombuffer(answer, np.uint8))
    return restore(lambda into, offset: scratch.fill(into, start + offset), len(answer), options.timezone)


def checked_address(address: str) -> str:
    address = address if "://" in address else f"tcp://{address}"
    try:
        parts = urlsplit(address)
        if (
            parts.scheme == "tls"
            or parts.hostname == "localhost"
            or ipaddress.ip_address(parts.hostname or "").is_loopback
        ):
            return address
    except ValueError:
        pass
    raise InputError(f"{option('dask', address)}: readings may leave this machine only over TLS. Use a tls:// address.")


def _result(client: Any, task: Any, path: Path) -> bytes:
    import distributed

    last_worker = time.monotonic()
    while time.monotonic() - last_worker < _NO_WORKER_SECONDS:
        try:
            # A time-out of `result` cancels the transfer too, so the short wait is for the work alone.
            with suppress(TimeoutError), client.as_current():
                distributed.wait(task, timeout=2)
            if task.done():
                return bytes(task.result(timeout=_TRANSFER_SECONDS))
            if client.nthreads():
                last_worker = time.monotonic()
        except Exception as error:
            raise LoadmeshError(f"The Dask cluster could not read {path}: {error!r}. See its workers' logs.") from error
    raise LoadmeshError(
        f"The Dask cluster has had no workers for {_NO_WORKER_SECONDS} s. Start some, or leave out {option('dask')}."
    )


def _reduce(path: str, meter: str, settings: str, window: Window) -> bytes:
    try:
        if not Path(path).exists():
            raise InputError(f"{path} is not there. Mount the data at the same path on every worker.")
        outcome = reduce_file(Path(path), meter, ReadOptions.model_validate_json(settings), window)
        if isinstance(outcome, InputError):
            raise outcome
    except InputError as error:
        return _REFUSED + str(error).encode(errors="replace")
    except Exception as error:
        # Dask would send it pickled.
        return _FAILED + repr(error).encode(errors="replace")
    answer = io.BytesIO()
    save(outcome, answer)
    return answer.getvalue()
