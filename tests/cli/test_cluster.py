import json
import os
import re
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from loadmesh.report.own import attributes
from loadmesh.solvers.metrics import agreement
from tests.analysis.commands import run
from tests.analysis.samples import customer_rows, plant_days, write_plant, write_rows
from tests.data import real
from tests.services import environment, loadmesh, rows
from tests.synthetic import hourly_load, write_site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return write_site(tmp_path_factory.mktemp("data"), "north", 150)


def test_a_real_site_gives_the_listed_files_and_accounts_for_every_meter(tmp_path):
    (data,) = real("swiss/swiss-1.parquet")
    printed = loadmesh("cluster", data, "--out", tmp_path, "--k", 3)
    folder = tmp_path / "sites" / "swiss-1"
    model, summary = (json.loads((tmp_path / name).read_text()) for name in ("model.json", "run.json"))
    assert (summary["k"], summary["k_source"], summary["global_sums"], summary["bytes_sent"]) == (3, "given", 0, 0)
    assert summary["sites"] == ["swiss-1"]
    assert (folder / "model.json").read_bytes() == (tmp_path / "model.json").read_bytes()
    assert model["segments"][0]["name"] in (tmp_path / "report.html").read_text()
    assert model["segments"][0]["name"] in printed.stdout
    labels, excluded = rows(folder / "labels.csv"), rows(folder / "excluded.csv")
    meters = pq.read_table(data, columns=["meter_id"])["meter_id"].unique().to_pylist()
    assert sorted(row["meter_id"] for row in labels + excluded) == sorted(meters)
    features = pq.read_table(folder / "features.parquet")
    assert features["meter_id"].to_pylist() == [row["meter_id"] for row in labels]
    distances = np.linalg.norm(np.column_stack(features.columns[1:])[:, None] - model["centres"], axis=2)
    assert distances.argmin(axis=1).tolist() == [int(row["segment"]) for row in labels]


def test_the_planted_types_are_found_and_a_rerun_gives_the_same_model(site, tmp_path, capsys):
    for name in "ab":
        run(capsys, "cluster", site, "--out", tmp_path / name)
    assert (tmp_path / "a/model.json").read_bytes() == (tmp_path / "b/model.json").read_bytes()
    labels = [row["segment"] for row in rows(tmp_path / "a/sites/north/labels.csv")]
    assert agreement(hourly_load(150)[1], labels).ari > 0.95


def test_a_solvers_option_reaches_it_and_a_model_of_points_is_private(site, tmp_path, capsys):
    printed = run(capsys, "cluster", site, "--out", tmp_path, "--solver", "kkm", "--option", "kernel=poly", "--k", 4)
    model = json.loads((tmp_path / "model.json").read_text())
    assert model["rule"]["function"]["name"] == "polynomial"
    assert model["site_only"]
    assert "site-only, as it holds customers' own points" in printed.err
    assert not (tmp_path / "model.json").stat().st_mode & 0o077


def test_a_small_segment_makes_the_model_site_only(site, tmp_path, capsys):
    assert "segment of fewer than 15" in run(capsys, "cluster", site, "--out", tmp_path, "--k", 12).err


def test_several_files_are_one_site_named_after_their_folder(tmp_path, capsys):
    files = [write_site(tmp_path / "coast", name, 40, seed) for seed, name in enumerate("ab")]
    run(capsys, "cluster", *files, "--out", tmp_path / "out")
    assert len(rows(tmp_path / "out/sites/coast/labels.csv")) == 80


def test_days_are_written_with_their_dates(tmp_path, capsys):
    load, _ = plant_days()
    load[0, 1, 3:8] = np.nan
    printed = run(capsys, "cluster", write_plant(tmp_path, load), "--by", "day", "--out", tmp_path / "out")
    folder = tmp_path / "out/sites/plant"
    assert list(rows(folder / "labels.csv")[0])[:3] == ["meter_id", "day", "segment"]
    assert [row["day"] for row in rows(folder / "excluded.csv")] == ["2024-01-09"]
    assert pq.read_schema(folder / "features.parquet").names[:3] == ["meter_id", "day", "f0"]
    assert "Shut-down days" in printed.out
    assert "Shut-down days" in (tmp_path / "out/report.html").read_text()


def test_a_table_is_recognised_and_its_columns_are_named(tmp_path, capsys):
    table = write_rows(tmp_path / "accounts.csv", customer_rows()[0])
    printed = run(capsys, "cluster", table, "--out", tmp_path / "out", "--solver", "deg")
    assert "'monthly_spend', 'contract_capacity', 'arrears', 'complaints'" in printed.err
    assert json.loads((tmp_path / "out/run.json").read_text())["k_source"] in ("density_peaks", "sweep")
    assert len(rows(tmp_path / "out/sites/accounts/labels.csv")) == 240


def test_the_slow_imports_stay_off_the_path(site, tmp_path):
    printed = loadmesh("cluster", site, "--out", tmp_path, env=environment(PYTHONPROFILEIMPORTTIME="1"))
    imported = {line.rpartition("|")[2].strip() for line in printed.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"pandas", "sklearn", "networkx", "fastapi", "grpc"}


def text(folder, content):
    (path := folder / "data.csv").write_text(content)
    return path


@pytest.mark.parametrize(
    ("make", "flags", "cause"),
    [
        (lambda folder: folder / "absent.csv", [], "no such file"),
        (lambda folder: text(folder, ""), [], "is empty"),
        (lambda folder: text(folder, "meter_id,timestamp\na,2024-01-01 00:00\na,2024-01-01 01:00\n"), [], "column"),
        (lambda folder: text(folder, "meter_id,kwh\na,1\na,2\nb,3\nb,4\n"), [], "no column with the date and time"),
        (lambda folder: write_site(folder, "few", 14), [], "14 usable customers.*--by day"),
        (lambda folder: write_site(folder, "few", 20), ["--k", 21], "at most 20 distinct segments"),
        (
            lambda folder: write_site(folder, "same", 20, change=lambda load: 0 * load + np.arange(1, 25)),
            [],
            "all alike",
        ),
        (lambda folder: write_rows(folder / "t.csv", customer_rows(9)[0]), [], "9 usable customers"),
        (lambda folder: write_rows(folder / "t.csv", customer_rows()[0]), ["--from", "2024-01-01"], "has no times"),
        (None, ["--k", 65], "less than or equal to 64"),
        (None, ["--solver", "best"], "is not a solver"),
        (None, ["--option", "kernel=poly"], "The options are"),
        (None, ["--option", "cls=1"], "The options are"),
        (None, ["--option", "n_init"], "NAME=VALUE"),
        (None, ["--level", "absolute"], "--by day"),
        (None, ["--by", "week"], "'customer', 'day' or 'row'"),
        (None, ["--weekend", "caturday"], "weekend"),
        (None, ["--attributes", "absent.csv"], "no such file"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_writes_nothing(site, tmp_path, capsys, make, flags, cause):
    printed = run(capsys, "cluster", make(tmp_path) if make else site, "--out", tmp_path / "out", *flags, status=2)
    assert re.search(cause, printed.err), printed.err
    assert not (tmp_path / "out").exists()


def test_attributes_that_match_no_meter_are_reported_in_the_terminal(site, tmp_path, capsys):
    (tmp_path / "a.csv").write_text("meter_id,tariff\nnobody,flat\nno one,night\n")
    printed = run(capsys, "cluster", site, "--out", tmp_path / "out", "--k", 3, "--attributes", tmp_path / "a.csv")
    assert "none of its ids is a clustered meter" in printed.err


def test_the_attributes_are_read_once(site, tmp_path, capsys, monkeypatch):
    paths, read = [], attributes.read_attributes
    monkeypatch.setattr(attributes, "read_attributes", lambda path, *more: paths.append(path) or read(path, *more))
    (tmp_path / "a.csv").write_text("meter_id,tariff\nnobody,flat\nno one,night\n")
    run(capsys, "cluster", site, "--out", tmp_path / "out", "--k", 3, "--attributes", tmp_path / "a.csv")
    assert paths == [tmp_path / "a.csv"]


def test_what_a_failing_command_printed_reaches_a_pipe():
    script = "import loadmesh_cli.main as cli; cli.app = lambda: (print('so far'), open('/')); cli.main()"
    quiet = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=quiet)
    assert (done.returncode, done.stdout) == (1, "so far\n")
