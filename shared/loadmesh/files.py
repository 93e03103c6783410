"""Writes that leave either the old file or the whole new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_durable = True


def write_only_scratch() -> None:
    """For a process whose files would all be thrown away after a crash, and so need not wait for the disk."""
    global _durable
    _durable = False


@contextmanager
def replacing(path: Path, *, private: bool = False, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes `path`'s place once it is complete and on disk. `private` means mode 0600.

    What checks itself and can be made again need not be `durable`, and does not wait for the disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    mode = 0o600 if private else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if durable and _durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
        # What a killed writer left would otherwise fill the disk in time.
        for name in os.listdir(path.parent):  # noqa: PTH208
            if name.endswith(".partial") and name.rsplit(".", 2)[0] == f".{path.name}":
                (path.parent / name).unlink(missing_ok=True)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_all(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files take their places in `folder` once all are complete."""
    aside = folder / ".next"
    shutil.rmtree(aside, ignore_errors=True)
    try:
        yield aside
        for path in sorted(aside.iterdir()):
            path.replace(folder / path.name)
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    with replacing(path, private=private) as file:
        file.write(text.encode())
