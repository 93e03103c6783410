"""One service at a time in a state folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from loadmesh.errors import InputError, option


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Create the folder for its owner alone, and lock it. SQLite's lock is portable and dies with the process."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = sqlite3.connect(folder / "lock", timeout=0)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"{folder}: cannot use this state folder ({error}). Choose another with {option('state')}."
        ) from None
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise InputError(
                f"{folder}: another service is using this state folder ({error}). "
                f"Stop it, or choose another {option('state')}."
            ) from None
        yield
