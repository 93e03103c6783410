import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import davies_bouldin_score, silhouette_score

from loadmesh.solvers.kkm import forms as kkm
from loadmesh.solvers.registry import SOLVERS
from loadmesh_cli.simulation.synthetic import FIRST_DAY
from tests.analysis.commands import run
from tests.analysis.samples import customer_rows, plant_days, write_plant, write_rows
from tests.data import real, shape
from tests.services import loadmesh, rows
from tests.synthetic import write_site


def compared(capsys, *arguments):
    answer = json.loads(run(capsys, "compare", *arguments, "--json").out)
    return {f"{row['method']} {row['variant']}".strip(): row for row in answer["rows"]}


def test_real_sites_get_federated_pooled_and_alone_rows_within_100_columns(tmp_path):
    printed = loadmesh("compare", *real("london/london-[145].parquet"), "--k", 4, "--out", tmp_path / "table.csv")
    assert max(map(len, printed.stdout.splitlines())) <= 100
    table = {f"{row['method']} {row['variant']}".strip(): row for row in rows(tmp_path / "table.csv")}
    assert {row["method"] for row in table.values()} == {
        *SOLVERS, "hierarchical", "dbscan", "pooled", "federated", "alone", "dbdc"
    }  # fmt: skip
    assert all(name in printed.stdout and not row["error"] for name, row in table.items())
    error = {name: float(row["squared_error"]) for name, row in table.items()}
    assert error["pooled"] < error["federated"] < 1.005 * error["pooled"]
    alone = [error[f"alone london-{n}"] for n in (1, 4, 5)]
    assert min(alone) > error["pooled"]
    assert np.mean(alone) > error["federated"]
    assert 0.2 < float(table["federated"]["repeatability"]) < 0.8


def test_a_row_measures_the_labels_that_cluster_gives(tmp_path, capsys):
    data = write_site(tmp_path, "site", 120)
    row = compared(capsys, data, "--k", 7)["minmax"]
    run(capsys, "cluster", data, "--k", 7, "--solver", "minmax", "--out", tmp_path)
    labels = [int(row["segment"]) for row in rows(tmp_path / "sites/site/labels.csv")]
    features = np.column_stack(pq.read_table(tmp_path / "sites/site/features.parquet").columns[1:])
    assert row["silhouette"] == pytest.approx(silhouette_score(features, labels), abs=1e-4)
    assert row["davies_bouldin"] == pytest.approx(davies_bouldin_score(features, labels))
    assert row["smallest"] == np.bincount(labels).min()


def test_repeatability_falls_when_customers_swap_habits_halfway(tmp_path, capsys):
    def swap(load):
        load[:, 7:] = np.roll(load[:, 7:], 1, axis=0)
        return load

    steady, swapped = write_site(tmp_path, "steady", 120), write_site(tmp_path, "swapped", 120, change=swap)
    assert compared(capsys, steady, "--k", 5)["kmeans"]["repeatability"] > 0.95
    assert compared(capsys, swapped, "--k", 5)["kmeans"]["repeatability"] < 0.1


def test_known_labels_show_that_only_a_kernel_separates_a_core_from_its_shell(tmp_path, capsys):
    points, classes = shape("atom")
    table = [["id", "x", "y", "z", "class"], *([f"p{i}", *points[i], classes[i]] for i in range(len(points)))]
    data = write_rows(tmp_path / "atom.csv", table)
    found = compared(capsys, data, "--labels", data, "--k", 2)
    assert found["kkm exact"]["ari"] > 0.95
    assert found["kmeans"]["ari"] < 0.5


def test_known_labels_of_a_meters_days_are_matched_by_date(tmp_path, capsys):
    load, kinds = plant_days()
    known = [[np.datetime64(FIRST_DAY) + day, f"kind {kinds[0, day]}"] for day in range(119, 20, -1)]
    labels = write_rows(tmp_path / "known.csv", [["day", "kind"], *known])
    printed = run(capsys, "compare", write_plant(tmp_path, load), "--by", "day", "--labels", labels).out
    assert "Labels are known for 99" in " ".join(printed.split())
    assert ["minmax", "1.000", "1.000", "1.000"] in [line.split() for line in printed.splitlines()]


def test_a_solver_that_fails_gets_a_row_that_says_why(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(kkm, "EXACT_LIMIT", 100)
    data = write_rows(tmp_path / "table.csv", customer_rows()[0])
    assert "kkm exact failed: Exact kernel" in run(capsys, "compare", data, "--out", tmp_path / "out.json").out
    failed = [row for row in json.loads((tmp_path / "out.json").read_text())["rows"] if row["error"]]
    assert [(row["variant"], row["k"]) for row in failed] == [("exact", None)]


def test_methods_may_choose_their_own_k(tmp_path, capsys):
    found = compared(capsys, *real("london/london-4.parquet"), "--own-k")
    assert len({row["k"] for row in found.values() if row["method"] in SOLVERS}) > 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "table.xlsx"], "must end in .csv or .json"),
        (["--labels", "known.csv"], "labels for under two"),
        (["--labels", "known.csv", "--label-column", "tariff"], "name the column of labels"),
        (["--labels", "known.csv", "--out", "known.csv"], "one of the inputs"),
        (["--k", 50], "at most 40 distinct"),
        (["few.parquet"], "few: There are 5 usable customers"),
        (["few.parquet", "--by", "day"], "compared by customer"),
    ],
)
def test_bad_input_exits_2_with_the_cause(tmp_path, capsys, monkeypatch, flags, cause):
    monkeypatch.chdir(tmp_path)
    write_site(tmp_path, "few", 5)
    write_rows(tmp_path / "known.csv", [["meter_id", "label"], ["a", "x"], ["b", "y"], ["c", "y"]])
    assert cause in run(capsys, "compare", write_site(tmp_path, "site", 40), *flags, status=2).err
