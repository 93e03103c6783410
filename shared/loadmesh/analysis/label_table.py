"""A site's labels in a PostgreSQL or SQLite table.

One transaction replaces the site's rows, so a reader sees one whole version. A table that lacks any of the columns
is not this one's to change: the insert fails, and the deletion with it.
"""

import re
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from loadmesh.errors import InputError, LoadmeshError
from loadmesh.readings.formats.database import libpq_url, without_password
from loadmesh.readings.sources.paths import redacted

_WAIT_SECONDS = 30
_TEXT, _WHOLE, _REAL, _DATE = "TEXT", "BIGINT", "DOUBLE PRECISION", "DATE"
_ARROW = {_TEXT: pa.string(), _WHOLE: pa.int64(), _REAL: pa.float64(), _DATE: pa.date32()}
# Every column that labels.csv can have. One that it lacks this time is NULL.
_COLUMNS = {
    "site": _TEXT, "meter_id": _TEXT, "segment": _WHOLE, "segment_name": _TEXT, "distance": _REAL, "margin": _REAL,
    "unadapted_segment": _WHOLE, "unmatched": _WHOLE, "previous_segment": _WHOLE, "confidence": _REAL,
    "local_segment": _WHOLE, "model_version": _WHOLE, "period_first": _DATE, "period_last": _DATE,
}  # fmt: skip


def check_database(url: str) -> str:
    if not re.match(r"(postgres(ql)?(\+\w+)?://|sqlite:///.)", url):
        raise InputError("write it as postgresql://user@host/name or sqlite:///path")
    return url


def check_table(name: str) -> str:
    if not re.fullmatch(r"([a-z_][a-z0-9_]{0,62}\.)?[a-z_][a-z0-9_]{0,62}", name):
        raise InputError("write it as NAME or SCHEMA.NAME, in lower-case letters, digits and _")
    return name


def write_label_table(url: str, table: str, site: str, version: int, columns: Mapping[str, Any]) -> None:
    """`columns` are those of `Labels.columns`. The table is made if it is not there."""
    count = len(columns["meter_id"])
    given = {**columns, "site": [site] * count, "model_version": np.full(count, version)}
    rows = pa.table(
        {name: pa.array(given.get(name, [None] * count)).cast(_ARROW[kind]) for name, kind in _COLUMNS.items()}
    )
    quoted = ".".join(f'"{part}"' for part in check_table(table).split("."))
    declared = ", ".join(map(" ".join, _COLUMNS.items()))
    create = f"CREATE TABLE IF NOT EXISTS {quoted} ({declared}, PRIMARY KEY (site, meter_id))"
    scheme, _, rest = check_database(url).partition("://")
    if scheme == "sqlite":
        cause = _to_sqlite(unquote(rest[1:]), quoted, create, site, rows)
    else:
        cause = _to_postgresql(f"postgresql://{rest}", table, quoted, create, site, rows)
    if cause:
        raise LoadmeshError(f"{redacted(url)}: the table {table} was left as it was: {cause.rstrip('.')}.")


def _to_sqlite(path: str, quoted: str, create: str, site: str, rows: pa.Table) -> str | None:
    cells = [(c.cast(pa.string()) if c.type == _ARROW[_DATE] else c).to_pylist() for c in rows.columns]
    insert = f"INSERT INTO {quoted} ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
    try:
        with closing(sqlite3.connect(path, _WAIT_SECONDS)) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(create)
            connection.execute(f"DELETE FROM {quoted} WHERE site = ?", (site,))
            connection.executemany(insert, zip(*cells, strict=True))
    except sqlite3.Error as error:
        return str(error)
    return None


def _to_postgresql(url: str, table: str, quoted: str, create: str, site: str, rows: pa.Table) -> str | None:
    """Returns the cause of a failure. Raising here would chain the driver's message, which may hold the password."""
    from adbc_driver_postgresql import dbapi

    schema, _, name = table.rpartition(".")
    try:
        with dbapi.connect(url := libpq_url(url)) as connection, connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'")
            # Even with IF NOT EXISTS, making a table takes a right that a writer need not have.
            cursor.execute("SELECT to_regclass($1) IS NULL", (quoted,))
            if cursor.fetchall()[0][0]:
                cursor.execute(create)
            cursor.execute(f"DELETE FROM {quoted} WHERE site = $1", (site,))
            cursor.adbc_ingest(name, rows, "append", db_schema_name=schema or None)
            connection.commit()
    except (dbapi.Error, OSError) as error:
        return without_password(" ".join(str(error).split()), url)[:400]
    return None
