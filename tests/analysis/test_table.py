import numpy as np
import pytest

from loadmesh.analysis.clustering import cluster
from loadmesh.analysis.points.reading import PointSettings, read_points
from loadmesh.errors import InputError
from loadmesh.model.fit_settings import FitSettings
from loadmesh.readings.options import ReadOptions
from loadmesh.solvers.metrics import agreement
from tests.analysis.samples import COLUMNS, customer_rows, write_rows

ROWS, TYPES = customer_rows()
NOISE = np.random.default_rng(0).random((20, 240))


def points(folder, rows, **settings):
    return read_points([str(write_rows(folder / "table.csv", rows))], ReadOptions(), PointSettings(**settings))


def with_column(name, cell):
    return [[*ROWS[0], name], *([*row, cell(i)] for i, row in enumerate(ROWS[1:]))]


def test_columns_count_alike_whatever_their_units(tmp_path):
    labels = cluster(points(tmp_path, ROWS), FitSettings(solver="deg"))
    assert labels.features.mean(axis=0) == pytest.approx(0, abs=1e-9)
    assert labels.features.std(axis=0) == pytest.approx(1)
    assert agreement(TYPES, labels.segments).ari == 1


def test_segments_have_their_columns_means_and_are_named_after_what_sets_them_apart(tmp_path):
    labels = cluster(points(tmp_path, ROWS), FitSettings())
    late = labels.model.segments[labels.segments[TYPES == 2][0]]
    assert late.name in ("High arrears, high complaints", "High complaints, high arrears")
    means = np.array([row[2:] for row in ROWS[1:]], float)[TYPES == 2].mean(axis=0)
    assert late.indices == pytest.approx(dict(zip(COLUMNS, means, strict=True)))
    assert (late.curve.size, late.daily_kwh) == (0, None)


def test_an_incomplete_row_is_excluded_with_the_column_that_it_lacks(tmp_path):
    rows = [list(row) for row in ROWS]
    rows[4][4] = ""
    found = points(tmp_path, rows)
    assert found.excluded == {"C0003": "no number in arrears"}
    assert len(found.meter_ids) == 239


@pytest.mark.parametrize(
    ("name", "cell", "why"),
    [
        ("vat", lambda i: 0.2, "the same in every row"),
        ("deposit", lambda i: "" if i % 5 else i, "mostly blank"),
        ("contract_start", lambda i: f"2020-{i % 12 + 1:02}-{i % 27 + 1:02}", "not a quantity"),
    ],
)
def test_a_column_that_is_not_used_is_named_with_the_reason(tmp_path, name, cell, why):
    found = points(tmp_path, with_column(name, cell))
    assert found.remembered["columns"] == COLUMNS
    assert f"{name!r} ({why})" in found.notes[1]
    assert not found.excluded


def test_columns_can_be_picked(tmp_path):
    assert points(tmp_path, ROWS, use=["Arrears"]).remembered["columns"] == ["arrears"]
    with pytest.raises(InputError, match="no column of numbers named 'region'"):
        points(tmp_path, ROWS, use=["region"])


def test_a_table_without_ids_is_labelled_by_row_number(tmp_path):
    assert points(tmp_path, [row[1:] for row in ROWS]).meter_ids[:2] == ["1", "2"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (["meter_id", "slot", "kwh"], lambda m, s: [f"m{m}", s]),
        (["hh", "nr", "q"], lambda m, s: [1000 + m, s]),
        (["hh", "tag", "nr", "q"], lambda m, s: [f"x{m}", s // 24, s % 24]),
        (["when", "kwh"], lambda m, s: [f"T{m}/{s}"]),
        (["n", "volt", "kwh"], lambda m, s: [240 * m + s, 230 + NOISE[-m, -s]]),
        (["time", "voltage", "current"], lambda m, s: [f"20{m:02}-01-{1 + s // 24:02} {s % 24:02}:00", NOISE[-m, -s]]),
    ],
)
def test_readings_that_cannot_be_read_are_never_taken_for_a_table(tmp_path, header, row):
    rows = [header, *([*row(m, s), NOISE[m, s]] for m in range(20) for s in range(240))]
    with pytest.raises(InputError, match=r"'(time|value)': 'NAME'"):
        points(tmp_path, rows)


def test_a_table_that_looks_like_readings_is_taken_when_the_user_says_so(tmp_path):
    rows = [row[::2][:2] for row in ROWS]
    with pytest.raises(InputError, match="by='row'"):
        points(tmp_path, rows)
    assert points(tmp_path, rows, by="row").kind == "table"
