import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from loadmesh import simulate
from tests.data import real
from tests.faults.held import NOTICE, held
from tests.services import PATIENCE, environment, loadmesh, rows, shared_columns, until
from tests.synthetic import write_site


def read_json(path):
    return json.loads(path.read_text())


def segments(out, pattern="*"):
    labels = [row for path in out.glob(f"sites/{pattern}/labels.csv") for row in rows(path)]
    return {row["meter_id"]: int(row["segment"]) for row in labels}


def everyones_centres(out):
    return [read_json(path)["centres"] for path in out.glob("sites/*/model.json")]


@pytest.fixture(scope="module")
def london(tmp_path_factory):
    loadmesh("simulate", *real("london/*.parquet"), "--k", 4, "--out", out := tmp_path_factory.mktemp("london"))
    return out


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    joins = [f"--join={path}" for path in real("swiss/*.parquet")]
    loadmesh("simulate", *real("london/*.parquet"), *joins, "--k", 4, "--out", out := tmp_path_factory.mktemp("joined"))
    return out


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    return [write_site(folder, name, seed=seed) for seed, name in enumerate(["Zürich Nord", "b", "c", "d"])]


def test_london_agrees_on_segments_close_to_pooled_k_means(london):
    centres = read_json(london / "model.json")["centres"]
    assert everyones_centres(london) == [centres] * 6
    tables = [pq.read_table(path).to_pandas() for path in london.glob("sites/*/features.parquet")]
    features, labelled = np.concatenate([table.iloc[:, 1:] for table in tables]), segments(london)
    labels = [labelled[meter] for table in tables for meter in table["meter_id"]]
    error = np.square(features - np.array(centres)[labels]).sum()
    # One draw in twenty misses night heating, which costs 5%. tests/federation holds the median to its target.
    assert len(centres) == 4 and error <= 1.06 * KMeans(4, n_init=100, random_state=0).fit(features).inertia_


def test_london_stays_within_its_traffic(london):
    run = read_json(london / "run.json")
    assert 0 < run["bytes_sent"] <= 260_000 and 0 < run["global_sums"] <= 40


def test_every_meter_is_labelled_or_excluded_with_a_reason(joined):
    for path in [*real("london/*.parquet"), *real("swiss/*.parquet")]:
        labels, excluded = (rows(joined / "sites" / path.stem / name) for name in ("labels.csv", "excluded.csv"))
        meters = pq.read_table(path, columns=["meter_id"])["meter_id"].unique().to_pylist()
        assert sorted(row["meter_id"] for row in labels + excluded) == sorted(meters)
        assert all(row["reason"] for row in excluded)


def test_the_swiss_cities_join_london(london, joined):
    joins = read_json(joined / "run.json")["joins"]
    assert [(join["site"], join["joined"]) for join in joins] == [(f"swiss-{n}", True) for n in range(1, 5)]
    assert all((join["mmd_after"] or 0) <= join["mmd_before"] for join in joins)
    assert max(join["global_sums"] for join in joins) < read_json(london / "run.json")["global_sums"]
    assert everyones_centres(joined) == [read_json(joined / "model.json")["centres"]] * 10
    assert read_json(joined / "model.json")["adapter"] is None
    after = segments(joined)
    assert np.mean([after[meter] == segment for meter, segment in segments(london).items()]) >= 0.95


def test_with_no_noise_each_swiss_citys_mmd_falls_by_a_third():
    founders, cities = ({path.stem: path for path in real(f"{name}/*.parquet")} for name in ("london", "swiss"))
    joins = simulate(founders, cities, epsilon="off").summary.joins
    assert len(joins) == 4 and all(join.mmd_after < 2 / 3 * join.mmd_before for join in joins)


def test_classify_applies_a_joined_sites_adapter(joined, tmp_path):
    site = joined / "sites" / "swiss-2"
    loadmesh("classify", site / "model.json", *real("swiss/swiss-2.parquet"), "--out", tmp_path / "again.csv")
    labels = rows(site / "labels.csv")
    assert shared_columns(tmp_path / "again.csv") == shared_columns(site / "labels.csv")
    assert any(row["segment"] != row["unadapted_segment"] for row in labels)


def test_every_topology_and_the_relay_give_the_same_model(sites, tmp_path):
    (tmp_path / "links.csv").write_text("# allowed\nZürich Nord,c\nc d\r\nb;d\n", encoding="utf-8-sig")
    models, steps = set(), []
    for topology in ("complete", "ring", "line", "star", tmp_path / "links.csv"):
        loadmesh("simulate", *sites, "--topology", topology, "--out", tmp_path / "out")
        models.add((tmp_path / "out" / "model.json").read_bytes())
        steps.append(read_json(tmp_path / "out" / "run.json")["steps_per_sum"])
    loadmesh("simulate", *sites, "--relay", "--out", tmp_path / "out")
    models.add((tmp_path / "out" / "model.json").read_bytes())
    assert len(models) == 1 and steps == [1, 2, 3, 2, 3]


def test_the_demo_finds_its_planted_types(tmp_path):
    done = loadmesh("demo", "--out", tmp_path)
    assert "synthetic" in done.stdout and "brought segment 5" in done.stdout
    progress = "Generating|Starting|Compiling|6 sites have|[a-z-]+ is joining|palm-bay proposes|The report is"
    assert [line for line in done.stderr.splitlines() if not re.match(progress, line)] == []
    run, found = read_json(tmp_path / "run.json"), segments(tmp_path)
    planted = {row["meter_id"]: row["planted_type"] for row in rows(tmp_path / "planted-types.csv")}
    assert (run["k"], run["k_source"], len(run["sites"])) == (len(set(planted.values())), "density_peaks", 10)
    assert adjusted_rand_score(list(planted.values()), [found[meter] for meter in planted]) >= 0.95


def test_a_new_segment_keeps_its_number_through_an_update_and_a_refit(sites, tmp_path):
    sunny = write_site(tmp_path, "sunny", 200, seed=9, of_new_type=150)
    command = [
        "simulate",
        *sites,
        "--join",
        sunny,
        "--k",
        "5",
        "--state",
        tmp_path / "state",
        "--out",
        tmp_path / "out",
    ]
    names = set()
    for flags in ([], [], ["--refit"]):
        told = loadmesh(*(command[:7] + command[9:] if names else command), *flags).stderr
        assert ("sunny proposes a new segment" in told) == (not names)
        names.add(tuple(segment["name"] for segment in read_json(tmp_path / "out" / "model.json")["segments"]))
        labels = rows(tmp_path / "out" / "sites" / "sunny" / "labels.csv")
        assert [row["segment"] == "5" for row in labels] == [False] * 200 + [True] * 150
        assert all(row.get("previous_segment", row["segment"]) == row["segment"] for row in labels)
    assert len(names) == 1 and "previous_segment" in labels[0]


def test_a_stopped_city_leaves_the_model_untouched_and_can_confirm(sites, tmp_path):
    wrong = write_site(tmp_path, "late", seed=9, change=lambda load: np.roll(load, 8, axis=2))
    loadmesh("simulate", *sites, "--out", tmp_path / "alone")
    stopped = loadmesh("simulate", *sites, "--join", wrong, "--out", out := tmp_path / "out", status=2)
    assert "8 hours earlier" in stopped.stderr and "--confirm late=clock" in stopped.stderr
    assert (out / "model.json").read_bytes() == (tmp_path / "alone" / "model.json").read_bytes()
    assert [(join["joined"], join["stopped_by"]) for join in read_json(out / "run.json")["joins"]] == [(False, "clock")]
    assert not (out / "sites" / "late").exists()
    loadmesh("simulate", *sites, "--join", wrong, "--confirm", "late=clock", "--out", out)
    assert len(rows(out / "sites" / "late" / "labels.csv")) == 100


def test_a_founders_wrong_unit_is_named_and_its_own_setting_fixes_it(sites, tmp_path):
    wrong = write_site(tmp_path, "watts", change=lambda load: 1000 * load)
    wrong_table = pq.read_table(wrong).rename_columns(["meter_id", "timestamp", "value"])
    pq.write_table(wrong_table, wrong)
    failed = loadmesh("simulate", *sites, wrong, "--site", "watts:unit=kwh", "--out", tmp_path / "out", status=2)
    assert "Site watts" in failed.stderr and "--site watts:unit=wh" in failed.stderr
    loadmesh(
        "simulate",
        *sites,
        wrong,
        "--site",
        "watts:unit=wh",
        "--site",
        "b:solver=pso",
        "--site",
        "c:column=value=kwh",
        "--out",
        tmp_path / "out",
    )


def test_what_a_site_assumed_is_told(sites, tmp_path):
    vague = write_site(tmp_path, "vague")
    pq.write_table(pq.read_table(vague).rename_columns(["meter_id", "timestamp", "value"]), vague)
    assert "vague: No unit is stated" in loadmesh("simulate", *sites, vague, "--out", tmp_path / "out").stderr


def test_a_rerun_sets_aside_its_own_stale_files_and_no_others(sites, tmp_path):
    loadmesh("simulate", *sites, "--out", tmp_path)
    (tmp_path / "sites" / "d" / "notes.txt").write_text("mine")
    loadmesh("simulate", *sites[:2], "--out", tmp_path)
    assert [path.name for path in (tmp_path / "sites" / "d").iterdir()] == ["notes.txt"]
    assert not (tmp_path / "sites" / "c").exists() and (tmp_path / "earlier-sites" / "c" / "labels.csv").exists()


STAMPS = [f"2024-01-01 {hour:02}:00" for hour in range(24)]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (None, [], "no such file"),
        ("", [], "empty"),
        ("meter_id,timestamp\n" + "".join(f"m,{stamp}\n" for stamp in STAMPS), [], "--site extra:column="),
        ("meter_id,timestamp,kwh\n" + "".join(f"m,{stamp},high\n" for stamp in STAMPS), [], "number"),
        (
            "meter_id,timestamp,kwh\n"
            + "".join(f"m,{s},{i + 1}.5\n" for i, s in zip([3, 1] * 12, STAMPS, strict=True)),
            [],
            "at least 15",
        ),
        ("good", ["--k", "40"], "do not form 40 distinct segments"),
        ("good", ["--k", "65"], "less than or equal to 64"),
        ("good", ["--profile", "raw"], "`loadmesh cluster` only"),
        ("good", ["--epsilon", "0"], "a number from 0.05"),
        ("good", ["--topology", "links.txt"], "{b, c} and {extra}"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_exits_2_with_the_cause_and_writes_nothing(sites, tmp_path, text, flags, cause):
    (tmp_path / "links.txt").write_text("b c\n")
    extra = write_site(tmp_path, "extra") if text == "good" else tmp_path / "extra.csv"
    if text not in (None, "good"):
        extra.write_text(text)
    assert cause in loadmesh("simulate", *sites[1:3], extra, *flags, "--out", "out", status=2, cwd=tmp_path).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("victim", "how", "status", "cause"),
    [
        ("group", signal.SIGINT, 130, "Interrupted"),
        ("parent", signal.SIGTERM, 143, ""),
        ("parent", signal.SIGKILL, -9, ""),
        ("node", signal.SIGKILL, 1, "was killed by SIGKILL"),
        ("coordinator", signal.SIGKILL, 1, "The coordinator was killed by SIGKILL"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="only forked nodes inherit the hold")
def test_no_process_is_left_behind(sites, tmp_path, victim, how, status, cause):
    (gate := tmp_path / "gate").touch()
    command = [*held("preparing", gate), "simulate", *sites[:3], "--join", sites[3], "--out", tmp_path / "out"]
    env = environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, env=env) as parent:
        try:
            assert any(NOTICE in line for line in parent.stderr)
            # In the order of their birth, also where process ids have wrapped around.
            children = sorted(psutil.Process(parent.pid).children(), key=lambda c: (c.pid < parent.pid, c.pid))
            pids = {"group": -parent.pid, "parent": parent.pid, "coordinator": children[0].pid}
            os.kill(pids.get(victim, children[-1].pid), how)
            if victim == "node":
                gate.unlink()
            message = parent.communicate(timeout=PATIENCE)[1]
        finally:
            parent.kill()
    assert parent.returncode == status and cause in message and "Traceback" not in message
    until(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
    assert len(children) == 5 and not (tmp_path / "out").exists()
