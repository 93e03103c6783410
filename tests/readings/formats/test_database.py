import os
import sqlite3
import tempfile
import traceback
from contextlib import closing
from datetime import datetime
from pathlib import Path

import adbc_driver_postgresql.dbapi
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from loadmesh.readings.sources.paths import fingerprint
from tests.readings.samples import assert_holds, energy, long_rows

KWH = energy(4)
VALUES = ",".join(long_rows(KWH, form="('0{id}', '{s}', {v})"))


def password_of(url):
    return url.split(":")[2].partition("@")[0]


@pytest.fixture(scope="module")
def server(postgres):
    statements = [
        "CREATE TABLE readings (id serial, meter_id text, read_at timestamp, kwh numeric(8, 3), extra jsonb, ok bool)",
        f"INSERT INTO readings (meter_id, read_at, kwh) VALUES {VALUES}",
        "CREATE SCHEMA ami",
        """CREATE VIEW ami."Odd ""name" AS SELECT md5(meter_id)::uuid AS meter, read_at::date AS day,
           read_at::time AS time, (kwh * 1000)::int AS wh FROM readings""",
    ]
    with adbc_driver_postgresql.dbapi.connect(postgres, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
    return postgres


def test_a_postgresql_table_view_or_query_is_read(server):
    load = read(server, table="readings")
    assert load.meter_ids == ["0M0", "0M1", "0M2", "0M3"]
    assert_holds(load, KWH)
    view = read(server, table='ami.Odd "name')
    assert (view.inspection.meters, view.inspection.total_kwh) == (4, pytest.approx(KWH.sum()))
    query = "SELECT meter_id, read_at AT TIME ZONE 'Asia/Tokyo' AS t, kwh::float FROM readings WHERE meter_id < '0M2';"
    assert_holds(read(server, query=query, timezone="Asia/Tokyo"), KWH[:2])


@pytest.mark.parametrize(
    "when",
    [
        "read_at::date AS day, read_at - read_at::date AS time",
        "read_at::date AS day, justify_hours(read_at - read_at::date + '30 min') AS end_time",
        "read_at::date AS day, (read_at::time || '+05:30')::timetz AS time",
        "read_at::date AS day, (read_at::time || '-03:30')::timetz AS time",
        "tsrange(read_at, read_at + '30 min') AS period",
        "read_at, interval '30 min' AS duration, inet '10.0.0.1' AS gateway, int4range(1, 5) AS band",
    ],
)
def test_postgresqls_own_types_are_read(server, when):
    uuid = "('00000000-0000-0000-0000-00000000000' || right(meter_id, 1))::uuid"
    load = read(server, query=f"SELECT {uuid} AS meter, {when}, kwh FROM readings")
    assert load.meter_ids[1] == "00000000-0000-0000-0000-000000000001"
    assert_holds(load, KWH)


def test_only_the_transaction_is_read_only_so_that_a_pooled_connection_is_left_as_it_was(server):
    settings = "current_setting('transaction_read_only') || ' ' || current_setting('default_transaction_read_only')"
    assert read(
        server, query=f"SELECT {settings} AS meter, read_at, kwh FROM readings WHERE meter_id = '0M0'"
    ).meter_ids == ["on off"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "public.readings.*table="),
        ({"table": "readings; DROP TABLE readings"}, "has no table"),
        ({"query": "SELECT nothing FROM readings"}, '"nothing" does not exist'),
        ({"query": "SELECT * FROM readings WHERE false"}, "no rows"),
        ({"query": "SELECT nextval('readings_id_seq')"}, "read-only"),
        ({"query": "SELECT meter_id, read_at, kwh / (500 - id) AS kwh FROM readings"}, "division by zero"),
    ],
)
def test_a_wrong_table_or_query_is_refused_without_the_password(server, options, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(server, **options)
    assert password_of(server) not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("wrong", ["wrong-Secret", "wrong%zzSecret", "wrong Secret"])
def test_a_wrong_password_is_not_repeated(server, wrong):
    in_query = f"{server.replace(':' + password_of(server), '')}?password={wrong}"
    for url in (server.replace(password_of(server), wrong), in_query):
        with pytest.raises(InputError, match="postgresql://meters") as caught:
            read(url, table="readings")
        assert "Secret" not in "".join(traceback.format_exception(caught.value)[1:])


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "site.db")) as connection:
        connection.executescript(f"CREATE TABLE load (meter, time, kwh); INSERT INTO load VALUES {VALUES};")
    return tmp_path / "site.db"


def test_sqlite_is_read_by_url_or_as_a_file(database):
    for data in (f"sqlite:///{database}", f"sqlite://{database}", database):
        assert_holds(read(data), KWH)
    load = read(f"sqlite:///{database}", query="SELECT * FROM load WHERE time >= '2024-01-16'")
    assert_holds(load, KWH[:, 48:], start=datetime(2024, 1, 16))


def test_sqlite_is_never_changed_or_created(database):
    before = database.read_bytes()
    for query in ("DELETE FROM load", f"VACUUM INTO '{database}.copy'"):
        with pytest.raises(InputError, match=r"site\.db"):
            read(f"sqlite:///{database}", query=query)
    with pytest.raises(InputError, match="no such SQLite database"):
        read(f"sqlite:///{database}.missing")
    assert (database.read_bytes(), list(database.parent.iterdir())) == (before, [database])


def test_a_commit_that_is_still_in_sqlites_log_is_seen(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        before, state = read(database, cache=database.parent / "cache"), fingerprint(str(database))
        writer.execute("DELETE FROM load WHERE meter = '0M3'")
        assert read(database, cache=database.parent / "cache").meter_ids == before.meter_ids[:3]
        assert fingerprint(str(database)) != state


def test_sqlite_with_a_log_is_read_in_a_read_only_folder(database):
    read(database)
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "site.db")).write_bytes(database.read_bytes())
        (logged := Path(folder, "logged.db")).write_bytes(database.read_bytes())
        Path(folder, "logged.db-wal").write_bytes(b"commits")
        Path(folder).chmod(0o555)
        # Root may write anywhere.
        user = os.geteuid()
        os.seteuid(user or 65534)
        try:
            assert_holds(read(copy), KWH)
            with pytest.raises(InputError, match=r"commits in logged\.db-wal.*read-only folder"):
                read(logged)
        finally:
            os.seteuid(user)
