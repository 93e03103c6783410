"""A workbook's sheets as text cells, opened by the program in sheet_process.py."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa

from loadmesh.errors import InputError
from loadmesh.readings.formats import sheet_process
from loadmesh.readings.sources.documents import Document


class _Kept(threading.local):
    users = 0
    process: subprocess.Popen | None = None


_kept = _Kept()


@contextmanager
def one_process() -> Iterator[None]:
    """The workbooks that this thread opens meanwhile share a process, which the first of them starts."""
    _kept.users += 1
    try:
        yield
    finally:
        _kept.users -= 1
        if _kept.process and not _kept.users:
            process, _kept.process = _kept.process, None
            with suppress(BrokenPipeError), process:
                process.kill()


@one_process()
def sheets(document: Document, wanted: str | None) -> dict[str, pa.Table]:
    data, sheet = document.whole(), (wanted or "").encode()
    command = [sys.executable, "-P", sheet_process.__file__]
    process = _kept.process = _kept.process or subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        process.stdin.writelines([sheet_process.REQUEST.pack(len(sheet), len(data)), sheet, data])
        process.stdin.flush()
    if not (line := process.stdout.readline()):
        raise InputError(
            f"{document.name} is damaged, or too large to open in {sheet_process.allowance(len(data)) >> 20:,} MB of "
            "memory: a sheet has a stray cell far from its table (Ctrl+End finds the last cell), or cells of enormous "
            "size. Delete them, or save the table as CSV."
        )
    answer = json.loads(line)
    if "error" in answer:
        raise InputError(
            f"{document.name} is not a readable workbook: {answer['error']}. Save it again, without a password."
        )
    if not answer["sent"]:
        raise InputError(f"{document.name} has no sheet {wanted!r}. Its sheets: {', '.join(answer['all'])}.")
    return {name: pa.ipc.open_stream(process.stdout).read_all() for name in answer["sent"]}
