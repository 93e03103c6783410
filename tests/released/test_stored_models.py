"""The release's model.json and run.json files, opened by today's code."""

import json

import pytest

from loadmesh import Model
from loadmesh.model.run_summary import RunSummary
from tests.released.agreement import assert_keeps, assert_same_labels
from tests.released.make import MODELS
from tests.released.readings import NEWCOMER
from tests.services import loadmesh

# Each folder with a model.json, and the readings behind the labels.csv beside it.
LABELLED = {f"models/{kind}": labelled for kind, (_, labelled, _) in MODELS.items()}
LABELLED |= {f"federation/{site}/out": site for site in ("aarau", NEWCOMER)}
# Only a node remembers the fit before.
NODES_OWN = ["previous_segment"]


@pytest.mark.parametrize("name", LABELLED)
def test_a_model_gives_the_same_labels_and_again_once_it_is_saved_anew(stored, tmp_path, name):
    folder, data = stored / name, LABELLED[name]
    Model.load(folder / "model.json").save(tmp_path / "model.json")
    for home in (folder, tmp_path):
        Model.load(home / "model.json").classify(stored / "data" / f"{data}.csv").save(tmp_path / "labels.csv")
        assert_same_labels(folder / "labels.csv", tmp_path / "labels.csv", but=NODES_OWN)


def test_the_command_line_gives_a_transferred_site_the_same_labels(stored, tmp_path):
    folder = stored / "federation" / NEWCOMER / "out"
    loadmesh("classify", folder / "model.json", stored / "data" / f"{NEWCOMER}.csv", "--out", tmp_path / "labels.csv")
    assert_same_labels(folder / "labels.csv", tmp_path / "labels.csv", but=NODES_OWN)


def test_the_stored_models_cover_every_rule_and_an_adapter(stored):
    models = [Model.load(path) for path in stored.rglob("model.json")]
    rules = {"nearest_centre", "scaled_centre", "mixture", "nearest_kernel_mean", "nearest_point"}
    assert {model.rule.kind if model.rule else "nearest_centre" for model in models} == rules
    assert {model.points for model in models} == {"customers", "days", "table"}
    assert any(model.adapter for model in models)


@pytest.mark.parametrize("folder", LABELLED)
def test_a_model_keeps_every_field(stored, folder):
    path = stored / folder / "model.json"
    assert_keeps(json.loads(path.read_text()), Model.load(path).model_dump(mode="json"))


def test_a_run_summary_keeps_every_field(stored):
    texts = [path.read_text() for path in stored.rglob("run.json")]
    texts.append(json.dumps(json.loads((stored / "answers.json").read_text())["api"]["/models/3/summary"]))
    assert len(texts) > len(MODELS)
    for text in texts:
        assert_keeps(json.loads(text), RunSummary.parse(text, "run.json").model_dump(mode="json"))
