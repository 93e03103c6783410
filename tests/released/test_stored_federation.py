"""Today's coordinator and nodes, started on the states that the release left."""

import json
import shutil

from sklearn.metrics import adjusted_rand_score

from tests.released.agreement import assert_keeps, assert_same_labels
from tests.released.make import LAPSED
from tests.released.readings import FOUNDERS, SITES, planted_type
from tests.services import Deployment, Service, environment, loadmesh, until

# What a node is doing, and where, is not stored.
OF_THE_MOMENT = ("address", "last_contact")


def resume(federation, name, data):
    """Start a member's node with no token. The ports in its state are not this coordinator's, so it is told them."""
    home = federation.folder / name
    flags = ["--data", data, "--state", home / "state", "--out", home / "out", "--listen", "127.0.0.1:0"]
    flags += ["--coordinator", f"127.0.0.1:{federation.control_port}", "--enrol", f"127.0.0.1:{federation.enrol_port}"]
    federation.nodes[name] = Service(home / "node.log", "node", *flags, env=federation.env)


def all_label_with(federation, version):
    def settled():
        nodes = federation.get("/nodes", wait=1, at_least=len(SITES))
        for node in nodes:
            service = federation.nodes[node["name"]]
            assert service.process.poll() is None and not node["problem"], service.log
        return all((node["state"], node["model_version"]) == ("ready", version) for node in nodes)

    until(settled)


def test_a_federation_goes_on_from_where_the_release_left_it(stored, tmp_path):
    old = stored / "federation"
    shutil.copytree(old, tmp_path, dirs_exist_ok=True)
    answers = json.loads((stored / "answers.json").read_text())
    said = answers["api"]
    members = [{name: node[name] for name in node if name not in OF_THE_MOMENT} for node in said.pop("/nodes")]
    links = said.pop("/links")

    with Deployment(tmp_path, env=environment(LOADMESH_BUDGET="off")) as federation:
        assert federation.token == json.loads((old / "operator.json").read_text())["token"]
        for path, answer in said.items():
            assert_keeps(answer, federation.get(path), path)
        reader = federation.api.get("/me", headers={"Authorization": f"Bearer {answers['reader']}"}).json()
        assert (reader["label"], reader["role"]) == ("auditor", "read-only")
        assert federation.api.get("/models/3/report").is_success

        for name in SITES:
            resume(federation, name, stored / "data" / f"{name}.csv")
        all_label_with(federation, 3)
        assert_keeps(members, federation.get("/nodes"))
        assert_keeps(links, federation.get("/links"))
        for name in SITES:
            before, after = (home / name / "out" / "labels.csv" for home in (old, tmp_path))
            until(lambda before=before, after=after: after.stat().st_mtime > before.stat().st_mtime)
            assert_same_labels(before, after)
            assert_keeps(json.loads((old / name / "out" / "model.json").read_text()), federation.site_model(name))
        since = federation.get("/audit")[: -len(said["/audit"])]
        assert {entry["actor"] for entry in since if entry["action"] == "renewed its certificate"} == {f"node {LAPSED}"}

        assert json.loads(federation.credentials.read_text())["url"] == federation.url
        loadmesh("run", "--epsilon", 100, "--credentials", federation.credentials)
        all_label_with(federation, 4)
        model = federation.get("/models/latest")
        assert (model["generation"], model["cohorts"], model["privacy"]["epsilon"]) == (2, False, 100)
        assert (model["k"], sorted(model["sites"]), model["missing"]) == (4, sorted(SITES), {})
        labels = [row for name in FOUNDERS for row in federation.labels(name)]
        planted = [planted_type(row["meter_id"]) for row in labels]
        assert adjusted_rand_score(planted, [row["segment"] for row in labels]) > 0.9
        for path in ("/audit", "/runs", "/models"):
            assert_keeps(said[path], federation.get(path)[-len(said[path]) :], path)
        for name in SITES:
            before, after = ((home / name / "state" / "disclosures.log").read_text() for home in (old, tmp_path))
            assert not (tmp_path / name / "state" / "cohorts").exists() and (old / name / "state" / "cohorts").exists()
            assert after.startswith(before) and len(after) > len(before) > 0
