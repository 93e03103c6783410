import sqlite3
from contextlib import closing

import numpy as np
import pytest
from adbc_driver_postgresql import dbapi

from loadmesh.analysis.label_table import write_label_table
from loadmesh.errors import InputError, LoadmeshError
from tests.readings.formats.conftest import PASSWORD, postgres  # noqa: F401


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """A URL, and a function that runs SQL there."""
    is_file = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/labels.db" if is_file else request.getfixturevalue("postgres")

    def sql(statement):
        with closing(sqlite3.connect(tmp_path / "labels.db") if is_file else dbapi.connect(url)) as connection:
            with closing(connection.cursor()) as cursor:
                cursor.execute(statement)
                found = cursor.fetchall()
            connection.commit()
            return found

    return url, sql


def labels(*meters):
    names = ["x'); DROP TABLE labels; --"] * len(meters)
    more = {"previous_segment": [None] * len(meters), "period_first": ["2024-01-08"] * len(meters)}
    return {"meter_id": list(meters), "segment": np.arange(len(meters)), "segment_name": names, **more}


def test_a_version_replaces_the_sites_rows_whole_or_not_at_all(database):
    url, sql = database
    write_label_table(url, "labels", "north", 1, labels("a", "b"))
    write_label_table(url, "labels", "south", 1, labels("a"))
    write_label_table(url, "labels", "north", 2, labels("b", "007"))
    with pytest.raises(LoadmeshError, match="left as it was"):
        write_label_table(url, "labels", "north", 3, labels("c", "d", "d"))
    assert sql("SELECT site, meter_id, segment, model_version FROM labels ORDER BY 1, 2") == [
        ("north", "007", 1, 2),
        ("north", "b", 0, 2),
        ("south", "a", 0, 1),
    ]
    assert sql("SELECT DISTINCT CAST(period_first AS TEXT), confidence FROM labels") == [("2024-01-08", None)]


def test_a_table_of_another_kind_is_left_alone(database):
    url, sql = database
    sql("CREATE TABLE readings AS SELECT 'north' AS site, 'a' AS meter_id")
    with pytest.raises(LoadmeshError, match="segment"):
        write_label_table(url, "readings", "north", 1, labels("a"))
    assert sql("SELECT * FROM readings") == [("north", "a")]
    with pytest.raises(InputError):
        write_label_table(url, 'x"; DROP TABLE readings', "north", 1, labels("a"))


def test_a_failure_does_not_show_the_password(postgres):  # noqa: F811
    with pytest.raises(LoadmeshError, match="authentication failed") as failure:
        write_label_table(postgres.replace(PASSWORD, "wrong-s3cret"), "labels", "north", 1, labels("a"))
    assert "s3cret" not in str(failure.value)
    assert failure.value.__context__ is None
