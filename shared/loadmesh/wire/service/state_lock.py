"""One service at a time in a state folder."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from loadmesh.errors import InputError, option


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Create the folder for its owner alone, and lock it. SQLite's lock is portable and dies with the process."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        lock = sqlite3.connect(folder / "lock", timeout=0)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"{folder}: cannot write to this state folder ({getattr(error, 'strerror', error)}). Check its owner, "
            f"mode and mount, or choose another with {option('state')}."
        ) from None
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise InputError(f"Cannot use {folder / 'lock'} ({error}). It holds no data: delete it.") from None
            raise InputError(
                f"{folder}: another service is using this state folder ({error}). "
                f"Stop it, or choose another {option('state')}."
            ) from None
        yield
