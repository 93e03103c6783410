"""A table or query in PostgreSQL or SQLite. Connections are read-only, and no message holds the password."""

import csv
import io
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from loadmesh.errors import InputError, option
from loadmesh.readings.formats.arrow_table import ArrowTable
from loadmesh.readings.formats.cells import Table
from loadmesh.readings.formats.text_table import TextTable
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources.paths import redacted

_CONNECT_SECONDS = 10
# The driver may know these two by their numbers alone.
_TIME_RANGES = ("tsrange", "tstzrange", "unnamed<oid:3908>", "unnamed<oid:3910>")


def database_table(url: str, options: ReadOptions) -> Table:
    scheme, _, rest = url.partition("://")
    scheme = scheme.lower().partition("+")[0]
    if scheme in ("postgresql", "postgres"):
        return _postgresql(f"postgresql://{rest}", options)
    if scheme == "sqlite":
        # Three slashes lead a relative path and four an absolute one, but three are often written for either.
        relative = Path(unquote(rest).removeprefix("/"))
        return sqlite_table(relative if relative.exists() else Path("/", relative), options)
    raise InputError(f"{redacted(url)}: only postgresql:// and sqlite:// URLs can be read. Download other data first.")


def _select(options: ReadOptions, tables: Sequence[tuple[str, ...]], name: str) -> str:
    """A table's name is looked up among the database's own and quoted, so it never becomes SQL."""
    if options.query:
        return options.query.strip().rstrip(";")
    found = list(tables)
    if wanted := options.table:
        found = [table for table in tables if wanted in (table[-1], ".".join(table))]
        found = found or [table for table in tables if wanted.lower() in (table[-1].lower(), ".".join(table).lower())]
    if len(found) != 1:
        listed = ", ".join(".".join(table) for table in (found or tables)[:12]) or "none"
        problem = f"has no table {wanted!r}" if wanted and not found else "does not have exactly one table to read"
        raise InputError(
            f"{name} {problem}. Its tables: {listed}. Give {option('table', 'NAME')} or {option('query', 'SQL')}."
        )
    return "SELECT * FROM " + ".".join(map(_quoted, found[0]))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def libpq_url(url: str) -> str:
    # libpq would take what follows the password's own @ for a host, and look it up.
    url = re.sub(r"(?<=://)[^/?]*(?=@)", lambda user: user[0].replace("@", "%40"), url, count=1)
    if "connect_timeout" not in url:
        url += f"{'&' if '?' in url.rpartition('@')[2] else '?'}connect_timeout={_CONNECT_SECONDS}"
    return url


def _postgresql(url: str, options: ReadOptions) -> Table:
    import adbc_driver_manager
    import adbc_driver_postgresql

    name, url = redacted(url), libpq_url(url)

    @contextmanager
    def rows_of(query: str) -> Iterator[pa.RecordBatchReader]:
        # The driver's DB-API layer would import pandas.
        try:
            with (
                adbc_driver_postgresql.connect(url) as database,
                adbc_driver_manager.AdbcConnection(database) as connection,
                adbc_driver_manager.AdbcStatement(connection) as statement,
            ):
                # A setting of the connection would pass on to a pooler's next client.
                statement.set_sql_query("BEGIN READ ONLY")
                statement.execute_update()
                statement.set_sql_query(query)
                with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
                    yield reader
                statement.set_sql_query("ROLLBACK")
                statement.execute_update()
        except (adbc_driver_manager.Error, pa.ArrowException, OSError) as error:
            cause = without_password(" ".join(str(error).split()), url)
        else:
            return
        # Raised outside the handler, so that the driver's own message is not chained to it.
        raise InputError(
            f"{name}: {cause[:400].rstrip('.')}. Check the URL, and {option('table')} or {option('query')}."
        )

    tables: list[tuple[str, ...]] = []
    if not options.query:
        with rows_of(
            "SELECT n.nspname::text, c.relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
            "WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND n.nspname NOT IN ('pg_catalog', 'information_schema') "
            "ORDER BY 1, 2"
        ) as reader:
            tables = list(zip(*(column.to_pylist() for column in reader.read_all().columns), strict=True))
    query = _select(options, tables, name)
    with rows_of(f"SELECT * FROM ({query}\n) AS readings LIMIT 0") as reader:
        query = _with_plain_types(query, reader.read_all().schema)

    def batches(columns: Sequence[int], size: int) -> Iterator[pa.RecordBatch]:
        with rows_of(f"SELECT * FROM ({query}\n) AS readings") as reader:
            for batch in reader:
                for start in range(0, len(batch), size):
                    yield batch.select(list(columns)).slice(start, size)

    with rows_of(f"SELECT * FROM ({query}\n) AS readings LIMIT 400") as reader:
        head = reader.read_all()
    return ArrowTable(name, head.column_names, head.num_columns, batches, head.combine_chunks().to_batches())


def _with_plain_types(query: str, schema: pa.Schema) -> str:
    """The driver hands over the types that Arrow lacks as raw bytes, so the server converts them."""
    columns = []
    for place, field in enumerate(schema):
        kind, column = (field.metadata or {}).get(b"ADBC:postgresql:typname", b"").decode(), f"c{place}"
        if kind in _TIME_RANGES:
            columns += [(f"lower({column})", f"{field.name} start"), (f"upper({column})", f"{field.name} end")]
        elif pa.types.is_interval(field.type):
            columns.append((f"make_interval(secs => extract(epoch FROM {column}))::text", field.name))
        else:
            is_raw = kind or isinstance(field.type, pa.BaseExtensionType)
            columns.append((f"{column}::text" if is_raw else column, field.name))
    if not columns:
        return query
    listed = ", ".join(f"{value} AS {_quoted(name)}" for value, name in columns)
    return f"SELECT {listed} FROM ({query}\n) AS given({', '.join(f'c{place}' for place in range(len(schema)))})"


def without_password(message: str, url: str) -> str:
    """libpq quotes the parts of a URL that it cannot parse, and a password with `@` or `/` in it falls into several."""
    secrets = re.findall(r"://[^:/]*:(.*)@", url, re.DOTALL) + re.findall(
        r"password=(.*?)(?:&connect_timeout=\d+)?$", url, re.IGNORECASE
    )
    pieces = {
        piece
        for secret in secrets
        for form in (secret, unquote(secret))
        for piece in (form, *re.split(r"[@/:?&=,\s]", form))
    }
    for piece in sorted(filter(None, pieces), key=len, reverse=True):
        message = re.sub(
            rf"(?<![^\W\d]){re.escape(piece)}(?![^\W\d])" if len(piece) < 6 else re.escape(piece), "***", message
        )
    return message


def sqlite_table(path: Path, options: ReadOptions) -> Table:
    """SQLite's cells have no fixed type, so they are read as the text that they print as."""
    if not path.is_file():
        raise InputError(f"{path}: no such SQLite database. Check the path.")
    query = options.query
    if not query:
        listing = (
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%' ORDER BY 1"
        )
        with closing(_connect(path)) as connection, _sqlite_errors(path):
            query = _select(options, connection.execute(listing).fetchall(), str(path))
    table = TextTable(str(path), partial(_as_csv, path, query), "utf-8", delimiter=",")
    table.has_schema, table.row_word = True, "row"
    return table


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _connect(path: Path) -> sqlite3.Connection:
    path, mode = path.resolve(), "mode=ro"
    with path.open("rb") as file:
        has_log = file.read(19)[18:] == b"\2"
    # To read a database with a write-ahead log, SQLite needs the log's index beside it, or leave to make one.
    if has_log and not _is_writable(path.parent) and not Path(f"{path}-shm").exists():
        if (log := Path(f"{path}-wal")).exists() and log.stat().st_size:
            raise InputError(
                f"{path} has commits in {log.name}, which SQLite cannot read in a read-only folder without "
                f"{path.name}-shm. Copy that file too, or run PRAGMA wal_checkpoint(TRUNCATE) on the database."
            )
        mode += "&immutable=1"
    with _sqlite_errors(path):
        connection = sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, check_same_thread=False)
    # Read-only mode alone still lets ATTACH and VACUUM INTO create files.
    connection.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
    )
    return connection


@contextmanager
def _sqlite_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, sqlite3.Warning) as error:
        raise InputError(f"{path}: {error}. Check the database, and {option('table')} or {option('query')}.") from error


def _as_csv(path: Path, query: str) -> IO[bytes]:
    return io.BufferedReader(_QueryText(path, query))


class _QueryText(io.RawIOBase):
    def __init__(self, path: Path, query: str) -> None:
        self._path, self._connection = path, _connect(path)
        with _sqlite_errors(path):
            self._cursor = self._connection.execute(query)
        self._waiting = self._text([[column[0] for column in self._cursor.description or ()]])

    @staticmethod
    def _text(rows: list[Any]) -> memoryview:
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        return memoryview(text.getvalue().encode())

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._waiting:
            with _sqlite_errors(self._path):
                self._waiting = self._text(self._cursor.fetchmany(2000))
        size = min(len(buffer), len(self._waiting))
        buffer[:size], self._waiting = self._waiting[:size], self._waiting[size:]
        return size

    def close(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()
        super().close()
