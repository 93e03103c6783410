import json

import pytest

from loadmesh import InputError, Model
from loadmesh.solvers.registry import SOLVERS
from tests.analysis.commands import run
from tests.analysis.samples import customer_rows, plant_days, write_plant, write_rows
from tests.data import real
from tests.services import loadmesh, rows, shared_columns
from tests.synthetic import write_site

DATA = {
    "customers": (lambda folder: write_site(folder, "site", 90), []),
    "days": (lambda folder: write_plant(folder, plant_days(2, 60)[0], "site"), ["--by", "day"]),
    "table": (lambda folder: write_rows(folder / "site.csv", customer_rows()[0]), []),
}


def model_of(capsys, folder, data, *flags):
    run(capsys, "cluster", data, "--out", folder / "out", *flags)
    return folder / "out/model.json"


def assert_reproduced(capsys, folder, data, *flags):
    run(capsys, "classify", model_of(capsys, folder, data, *flags), data, "--out", folder / "again.csv")
    (labels,) = folder.glob("out/sites/*/labels.csv")
    assert shared_columns(folder / "again.csv") == shared_columns(labels)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", DATA)
def test_the_model_reproduces_the_labels_of_every_solver_and_kind_of_point(tmp_path, capsys, kind, solver):
    make, flags = DATA[kind]
    # More segments than were planted, so that each solver draws borders of its own.
    assert_reproduced(
        capsys, tmp_path, make(tmp_path), "--solver", solver, "--k", 6 if kind == "customers" else 4, *flags
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["--profile", "raw"],
        ["--profile", "day", "--feature", "components=3"],
        ["--weekend", "fri,sat"],
        ["--by", "day", "--level", "absolute"],
        ["--solver", "kkm", "--option", "form=trimmed"],
        ["--solver", "kkm", "--option", "form=landmark"],
    ],
    ids=" ".join,
)
def test_the_model_remembers_its_settings(tmp_path, capsys, flags):
    assert_reproduced(capsys, tmp_path, write_site(tmp_path, "site", 60), "--k", 6, *flags)


def test_another_real_site_is_labelled_and_its_dead_meters_are_listed(tmp_path, capsys):
    model = model_of(capsys, tmp_path, *real("london/london-1.parquet"))
    loadmesh("classify", model, *real("swiss/*.parquet"), "--out", tmp_path / "swiss.csv")
    excluded = rows(tmp_path / "swiss.excluded.csv")
    assert len(rows(tmp_path / "swiss.csv")) + len(excluded) == 537
    assert sum(row["reason"].startswith("dead") for row in excluded) == 6


def test_a_tables_columns_are_matched_by_name(tmp_path, capsys):
    table, _ = customer_rows()
    model = model_of(capsys, tmp_path, write_rows(tmp_path / "site.csv", table))
    turned = [[row[0], *row[:0:-1], "extra" if i == 0 else i] for i, row in enumerate(table[:6])]
    run(capsys, "classify", model, write_rows(tmp_path / "new.csv", turned), "--out", tmp_path / "new-labels.csv")
    assert rows(tmp_path / "new-labels.csv") == rows(tmp_path / "out/sites/site/labels.csv")[:5]
    short = write_rows(tmp_path / "short.csv", [row[:-1] for row in table])
    assert "named 'complaints'" in run(capsys, "classify", model, short, "--out", tmp_path / "x.csv", status=2).err
    assert not (tmp_path / "x.csv").exists()


def test_reasons_from_an_earlier_run_do_not_stay(tmp_path, capsys):
    table, _ = customer_rows()
    model = model_of(capsys, tmp_path, whole := write_rows(tmp_path / "site.csv", table))
    table[1][2] = ""
    for data, expected in ((write_rows(tmp_path / "gap.csv", table), ["C0000"]), (whole, [])):
        run(capsys, "classify", model, data, "--out", tmp_path / "labels.csv")
        assert [row["meter_id"] for row in rows(tmp_path / "labels.excluded.csv")] == expected


@pytest.mark.parametrize(
    ("period", "cause"),
    [(["--from", "2024-01-09", "--to", "2024-01-15"], "starts on a Monday"), ([], "same number of days")],
)
def test_a_raw_profile_that_does_not_line_up_is_refused(tmp_path, capsys, period, cause):
    data = write_site(tmp_path, "site", 60)
    model = model_of(capsys, tmp_path, data, "--profile", "raw", "--to", "2024-01-14")
    assert cause in run(capsys, "classify", model, data, "--out", tmp_path / "x.csv", *period, status=2).err


def test_an_input_is_never_overwritten(tmp_path, capsys):
    data = write_rows(tmp_path / "site.csv", customer_rows()[0])
    model, before = model_of(capsys, tmp_path, data), data.read_bytes()
    for out in (data, model):
        assert "one of the inputs" in run(capsys, "classify", model, data, "--out", out, status=2).err
    assert data.read_bytes() == before


def test_a_file_that_is_no_model_is_refused(tmp_path, capsys):
    (model := tmp_path / "model.json").write_text('{"k": 3}')
    data = write_site(tmp_path, "site", 20)
    assert (
        "damaged or of another kind" in run(capsys, "classify", model, data, "--out", tmp_path / "x.csv", status=2).err
    )


@pytest.mark.parametrize("name", ["l.xlsx", "l.PARQUET", "l.json", "l.csv.gz"])
def test_the_ending_of_another_format_is_refused(tmp_path, capsys, name):
    data = write_rows(tmp_path / "site.csv", customer_rows()[0])
    printed = run(capsys, "classify", model_of(capsys, tmp_path, data), data, "--out", tmp_path / name, status=2)
    assert f"Give --out {tmp_path / 'l.csv'}." in printed.err
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("part", ["centres", "mean"])
def test_a_model_with_numbers_too_large_for_a_distance_is_refused(tmp_path, capsys, part):
    path = model_of(capsys, tmp_path, data := write_site(tmp_path, "site", 90))
    model = json.loads(path.read_text())
    (model["centres"][0] if part == "centres" else model["basis"]["mean"])[0] = 1e308
    path.write_text(json.dumps(model))
    with pytest.raises(InputError, match="too large to measure a distance"):
        Model.load(path).classify(data)
