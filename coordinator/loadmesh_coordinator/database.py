"""Opening the state's file: whole, writable and of this release's schema, or not at all."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from loadmesh.errors import InputError

_SMALLEST_PAGE_BYTES = 512
_JSON_COLUMNS = ("record", "model", "draft", "reference")


def open_database(path: Path | None, migrations: Sequence[str]) -> sqlite3.Connection:
    """Only a file that does not exist founds a federation. Without a path the state is kept in memory."""
    existing = path if path and path.exists() else None
    # SQLite would take an empty file for a new database, and delete its write-ahead log.
    if existing and existing.stat().st_size < _SMALLEST_PAGE_BYTES:
        raise _damaged(existing, "it is empty")
    if path and not existing and Path(f"{path}-wal").exists():
        raise _damaged(path, "only its write-ahead log is left")
    with ExitStack() as on_failure:
        try:
            if path and not existing:
                path.touch(mode=0o600)
            database = sqlite3.connect(path or ":memory:", isolation_level=None)
            on_failure.callback(database.close)
            version = _checked_version(database, existing, len(migrations)) if existing else 0
            # SQLite opens a read-only file without a word, until it is asked to write.
            database.executescript("PRAGMA journal_mode = WAL; BEGIN; PRAGMA user_version = 0; ROLLBACK")
            for number, script in enumerate(migrations[version:], version + 1):
                database.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
        except (OSError, sqlite3.OperationalError) as error:
            raise InputError(
                f"Cannot write to {path} ({error}). Check its owner and mode, and that the disk has room."
            ) from None
        except sqlite3.DatabaseError as error:
            raise _damaged(path, error) from None
        on_failure.pop_all()
    return database


def _checked_version(database: sqlite3.Connection, path: Path, newest: int) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > newest:
        raise InputError(f"{path} has schema {version} and this release reads up to {newest}. Upgrade.")
    if version < 1:
        raise _damaged(path, "it holds no federation")
    # As bytes, so that garbled text is found here and not taken for a failure of the disk.
    database.text_factory = bytes
    if database.execute("PRAGMA integrity_check(1)").fetchone()[0] != b"ok":
        raise _damaged(path, "it fails SQLite's integrity check")
    # That check does not look inside a value, and a long one fills pages of its own.
    for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        try:
            _read_rows(database.execute(f"SELECT * FROM {table.decode()}"))
        except ValueError:
            raise _damaged(path, f"a row of its {table.decode(errors='replace')} is garbled") from None
    database.text_factory = str
    return version


def _read_rows(rows: sqlite3.Cursor) -> None:
    for row in rows:
        for (column, *_), value in zip(rows.description, row, strict=True):
            text = value.decode() if isinstance(value, bytes) else None
            if text and column in _JSON_COLUMNS:
                json.loads(text)


def _damaged(path: Path | None, why: object) -> InputError:
    return InputError(
        f"{path} is damaged ({why}). Restore it from a backup. Or move the state folder away to found a new "
        "federation, to which every site must be invited again."
    )
