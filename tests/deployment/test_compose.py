import contextlib
import json
import os
import shutil
import subprocess

import networkx as nx
import pytest

from loadmesh_cli.simulation.synthetic import FOUNDERS, NEWCOMERS
from tests.data import ROOT
from tests.deployment.containers import Project, compose_services, dockerfile, mounts
from tests.namespaces import Network
from tests.services import rows

CITIES = [*FOUNDERS, *NEWCOMERS]
HOST_USER = 1234


def compose_command():
    if program := os.environ.get("DOCKER_COMPOSE") or shutil.which("docker-compose"):
        return [program]
    if shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode:
        return ["docker", "compose"]
    pytest.skip("needs docker-compose or `docker compose` on PATH, or its path in DOCKER_COMPOSE")


def test_docker_compose_accepts_the_file_and_publishes_on_loopback_only():
    done = subprocess.run([*compose_command(), "config", "--format", "json"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    assert services.keys() == compose_services().keys()
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"]


def test_a_node_mounts_only_its_own_data_token_and_state():
    services = compose_services()
    for city in CITIES:
        own = [(f"{city}-data", "/data", True), (f"{city}-token", "/token", True), (f"{city}-state", "/state", False)]
        assert mounts(services[city]) == own
    assert [source for source, *_ in mounts(services["coordinator"])] == ["coordinator-state", "operator"]


def test_only_the_step_that_writes_to_the_host_is_root():
    services = compose_services()
    assert dockerfile("USER") == ["10001:10001"]
    assert [name for name, service in services.items() if "user" in service or "cap_add" in service] == ["result"]
    assert all(service["cap_drop"] == ["ALL"] for service in services.values())


def test_up_leaves_the_ten_site_model_and_a_second_up_keeps_it(tmp_path):
    volumes = tmp_path / "volumes"
    (result := volumes / "deploy" / "result").mkdir(parents=True)
    with contextlib.ExitStack() as stack:
        try:
            network = stack.enter_context(Network(compose_services()))
            os.chown(result, HOST_USER, HOST_USER)
        except pytest.skip.Exception:
            network = None
        project = stack.enter_context(Project(tmp_path, network))
        project.up()

        model, run = (json.loads((result / name).read_text()) for name in ("model.json", "run.json"))
        assert (model["sites"], model["transferred"], model["missing"]) == (sorted(CITIES), sorted(NEWCOMERS), {})
        assert sorted(join["site"] for join in run["joins"] if join["joined"]) == sorted(NEWCOMERS)
        assert run["synthetic"]
        graph = nx.Graph(run["links"])
        assert set(graph) == set(FOUNDERS) and nx.is_biconnected(graph) and nx.density(graph) < 0.7
        owners = {path.name: path.stat().st_uid for path in result.iterdir()}
        assert owners == dict.fromkeys(["model.json", "run.json", "report.html"], result.stat().st_uid)
        for name, city in (FOUNDERS | NEWCOMERS).items():
            own = volumes / f"{name}-state" / "results"
            assert json.loads((own / "model.json").read_text())["centres"] == model["centres"]
            assert len(rows(own / "labels.csv")) == city.customers
            assert project.healthy(name)
        assert "mesa" in project.execute("coordinator", "loadmesh", "nodes").stdout

        assert set(project.stop().values()) == {0}
        assert not project.healthy("coordinator") and not project.healthy("mesa")
        (result / "model.json").unlink()
        project.up()
        assert json.loads((result / "model.json").read_text()) == model
