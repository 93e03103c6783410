"""`--state`: the next call is next month's."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tests.analysis.commands import run
from tests.services import loadmesh, rows
from tests.synthetic import write_site


def in_month(folder, name, month, customers=400, seed=0):
    noise = np.random.default_rng(month)
    path = write_site(folder, name, customers, seed, change=lambda load: load * noise.lognormal(0, 0.2, load.shape))
    table = pq.read_table(path)
    pq.write_table(
        table.set_column(
            1, "timestamp", pc.add(table["timestamp"], pa.scalar(np.timedelta64(28 * 86_400 * month, "s")))
        ),
        path,
    )
    return path


def names(model):
    return [segment["name"] for segment in model["segments"]]


def test_cluster_keeps_its_segments_and_options_until_it_is_asked_to_refit(tmp_path, capsys):
    def month(number, *flags):
        run(
            capsys,
            "cluster",
            in_month(tmp_path, "site", number),
            "--state",
            tmp_path / "state",
            "--out",
            tmp_path / "out",
            *flags,
        )
        return json.loads((tmp_path / "out/model.json").read_text()), rows(tmp_path / "out/sites/site/labels.csv")

    (first, before), (second, after) = month(0, "--k", 5, "--feature", "components=4"), month(1)
    assert (second["basis"], names(second)) == (first["basis"], names(first)) and second["centres"] != first["centres"]
    assert [row["previous_segment"] for row in after] == [row["segment"] for row in before]
    assert second["period"] == {"first": "2024-02-05", "last": "2024-02-18"} and "own use" in second["privacy_note"]
    assert month(1) == (second, after)
    refitted, labels = month(2, "--refit")
    assert (refitted["generation"], names(refitted)) == (1, names(first)) and len(refitted["basis"]["components"]) == 4
    assert [row["segment"] for row in labels] == [row["segment"] for row in before]


def test_simulate_updates_its_model_with_the_founders_and_a_joined_city(tmp_path):
    def month(number, *flags):
        *founders, city = (in_month(tmp_path, name, number, seed=seed) for seed, name in enumerate("abcd"))
        loadmesh(
            "simulate", *founders, "--join", city, "--state", tmp_path / "state", "--out", tmp_path / "out", *flags
        )
        return json.loads((tmp_path / "out/model.json").read_text())

    first, second = month(0, "--k", 5), month(1)
    assert (second["version"], second["generation"], second["sites"], second["transferred"]) == (3, 1, [*"abcd"], ["d"])
    assert (second["basis"], names(second)) == (first["basis"], names(first)) and second["centres"] != first["centres"]
    assert second["period"] == {"first": "2024-02-01", "last": "2024-02-29"} and not second["changes"]["refit_advised"]
    labels = pq.read_table(tmp_path / "out/sites/d/labels.parquet").to_pandas()
    assert labels.astype(str).to_dict("records") == rows(tmp_path / "out/sites/d/labels.csv")
    assert (labels["segment"] == labels["previous_segment"]).mean() > 0.97 and set(labels["model_version"]) == {3}
