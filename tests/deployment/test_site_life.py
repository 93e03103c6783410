"""Three sites from month to month. Each test leaves them running and in the model."""

import json
import re
import socket
import zlib

import httpx
import numpy as np
import pyarrow.parquet as pq
import pytest

from loadmesh.wire.tokens import decode_token
from loadmesh_node.erasure import customers_locked
from tests.services import PATIENCE, Deployment, environment, free_ports, loadmesh, until
from tests.synthetic import hourly_load, write_site

SITES = ["basel", "bern", "chur"]


@pytest.fixture(scope="module")
def monitor():
    return httpx.Client(base_url=f"http://127.0.0.1:{free_ports(1)[0]}", trust_env=False, timeout=PATIENCE)


@pytest.fixture(scope="module")
def federation(tmp_path_factory, monitor):
    """Every proxy variable points at a closed port, so whatever obeyed one would fail."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        names = ["http_proxy", "https_proxy", "grpc_proxy", "all_proxy"]
        proxies = dict.fromkeys([*names, *map(str.upper, names)], f"http://127.0.0.1:{closed.getsockname()[1]}")
        env = environment(**proxies, no_proxy="", NO_PROXY="", no_grpc_proxy="", LOADMESH_WATCH_SECONDS="0.2")
        with Deployment(tmp_path_factory.mktemp("sites"), env=env) as deployment:
            deployment.add("basel", "--monitor", monitor.base_url.netloc.decode())
            deployment.add("bern", "--solver", "minmax")
            deployment.add("chur", "--listen", f"127.0.0.1:{free_ports(1)[0]}")
            deployment.settle()
            refit(deployment)
            yield deployment


def refit(federation, **request):
    run = federation.run(**request)
    federation.settle()
    model = federation.get("/models/latest")
    assert (run["state"], model["sites"]) == ("done", SITES), run
    return run, model


def restart(service, *flags):
    """A later flag replaces an earlier one."""
    assert service.stop() == 0
    service.command += flags
    service.start()


def token_of(node):
    return node.command[node.command.index("--token") + 1]


def segments(federation, site, column="segment"):
    return [row[column] for row in federation.labels(site)]


def disclosures(federation, site, run):
    lines = (federation.folder / site / "state" / "disclosures.log").read_text().splitlines()
    form = r'\S+ run=(\d+) attempt=\d+ kind="[^"]+" values=[1-9]\d* (exact|rho=\S+)'
    return [found[2] for found in (re.fullmatch(form, line) for line in lines) if int(found[1]) == run["id"]]


def test_a_sites_policy_beats_the_plan_and_every_sum_is_logged(federation):
    run, _ = refit(federation, solver="kmeans")
    for site, solver in (("basel", "kmeans"), ("bern", "minmax")):
        assert re.findall(r"Clustered locally with (\w+)", federation.nodes[site].log)[-1] == solver
        assert disclosures(federation, site, run) == ["exact"] * run["global_sums"] != []


def test_a_site_labels_new_readings_alone_and_the_refit_shows_who_moved(federation, monitor):
    old_model, old = federation.get("/models/latest"), segments(federation, "basel")
    seed = zlib.crc32(b"basel")
    types = hourly_load(100, seed)[1]
    movers = [0, int(np.flatnonzero(types != types[0])[0])]

    def next_month(load):
        load[movers] = load[movers[::-1]]
        return np.concatenate([load, load[:10]]) * np.random.default_rng(0).lognormal(0, 0.05, (110, 14, 24))

    assert federation.coordinator.stop() == 0
    write_site(federation.folder / "basel", "basel", seed=seed, change=next_month)
    until(lambda: len(federation.labels("basel")) == 110)
    assert [segments(federation, "basel")[i] for i in movers] == [old[i] for i in movers[::-1]]
    until(lambda: "loadmesh_node_connected 0.0" in monitor.get("/metrics").text)
    assert monitor.get("/healthz").status_code == 200
    federation.coordinator.start()
    federation.wait_for_api()
    federation.settle()

    _, model = refit(federation, seed=5)
    assert model["k"] == old_model["k"] and model["centres"] != old_model["centres"]
    assert segments(federation, "basel", "previous_segment") == old + [""] * 10
    assert [i for i, segment in enumerate(segments(federation, "basel")[:100]) if segment != old[i]] == movers
    assert segments(federation, "bern") == segments(federation, "bern", "previous_segment")


def test_unreadable_data_shows_as_a_code_and_loses_no_result(federation, monitor):
    file, labels = federation.folder / "basel" / "basel.parquet", federation.labels("basel")
    file.rename(aside := file.with_name("aside"))
    until(lambda: monitor.get("/healthz").status_code == 503)
    view = until(lambda: (node := federation.get("/nodes")[0])["problem_code"] == "bad_input" and node)
    assert view["state"] == "problem"
    assert file.name in federation.nodes["basel"].log and file.name not in json.dumps(view) + federation.coordinator.log
    assert 'loadmesh_nodes{state="problem"} 1.0' in federation.api.get("/metrics").text
    assert federation.labels("basel") == labels
    aside.rename(file)
    until(lambda: monitor.get("/healthz").text == "ok\n" and federation.get("/nodes")[0]["state"] == "ready")
    assert f"loadmesh_node_model_version {view['model_version']}.0" in monitor.get("/metrics").text


def test_the_check_passes_beside_a_running_node_and_does_not_disturb_it(federation):
    node = federation.nodes["chur"]
    log = node.log
    done = loadmesh(*node.command[node.command.index("node") :], "--check", env=federation.env)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["ok"] * 5 and "is a member" in done.stdout
    assert node.log == log and federation.settle()["chur"]["state"] == "ready"


def test_a_removed_name_returns_with_a_new_key_and_keeps_its_log(federation):
    node, state = federation.nodes["chur"], federation.folder / "chur" / "state"
    old_key, log = federation.settle()["chur"]["key_id"], (state / "disclosures.log").read_text()
    federation.api.delete("/nodes/chur").raise_for_status()
    assert node.wait() == 1 and "delete key.pem and membership.json" in node.log
    for name in ("key.pem", "membership.json"):
        (state / name).unlink()
    node.command[node.command.index("--token") + 1] = federation.invite("chur")
    node.start()
    returned = federation.settle()["chur"]
    assert returned["key_id"] != old_key and returned["in_model"]
    assert refit(federation)[1]["transferred"] == ["chur"]
    assert (state / "disclosures.log").read_text().startswith(log)


def test_an_erased_customer_is_nowhere_and_stays_out_while_its_readings_are_still_there(federation):
    home, meter = federation.folder / "bern", "synthetic-bern-042"

    def holders():
        def holds(path):
            if path.suffix == ".parquet":
                return meter in pq.read_table(path)["meter_id"].to_pylist()
            return meter.encode() in path.read_bytes()

        with customers_locked(home / "state"):
            files = [path for part in ("state", "out") for path in (home / part).rglob("*") if path.is_file()]
            return {path.parent.name for path in files if holds(path)}

    customers = sum(segment["customers"] for segment in refit(federation)[1]["segments"])
    assert holders() == {"out", "labels", "steady", "history", "readings"}
    assert "Erased 1 of 2" in loadmesh("erase", meter, "nobody", "--state", home / "state").stderr
    assert holders() == set() and len(federation.labels("bern")) == 99
    until((home / "out" / "report.html").exists)
    restart(federation.nodes["bern"])
    federation.settle()
    assert sum(segment["customers"] for segment in refit(federation)[1]["segments"]) == customers - 1
    assert holders() == set() and any((home / "state" / "readings").iterdir())


def test_a_site_sees_what_a_run_costs_and_says_yes_or_no(federation):
    state = federation.folder / "chur" / "state"
    restart(federation.nodes["chur"], "--approve", "manual")
    for answer, missing in (("no", {"chur": "declined"}), ("yes", {})):
        federation.settle()
        log, number = (state / "disclosures.log").read_text(), federation.start_run(quorum=2)
        until(lambda number=number: federation.get(f"/runs/{number}")["progress"]["chur"]["phase"] == "asking")
        assert answer == "yes" or "EXACT sums" in loadmesh("consent", "--state", state).stdout
        assert (state / "disclosures.log").read_text() == log
        loadmesh("consent", answer, "--run", number, "--state", state)
        assert federation.finished(number)["missing"] == missing
    restart(federation.nodes["chur"], "--approve", "auto")
    federation.settle()


def test_secrets_are_private_hashed_and_in_no_log(federation):
    coordinator = federation.folder / "coordinator"
    states = [coordinator, *(federation.folder / site / "state" for site in SITES)]
    assert {state.stat().st_mode & 0o777 for state in states} == {0o700}
    files = [federation.credentials, *(path for state in states for path in state.rglob("*") if path.is_file())]
    assert {path.name for path in files if path.stat().st_mode & 0o077} <= {"lock", "customers.lock", "disclosures.log"}

    tokens = [token_of(node) for node in federation.nodes.values()]
    keys = [(state / "key.pem").read_text().splitlines()[2] for state in states[1:]]
    secrets = [
        *(text.encode() for text in (federation.token, *tokens, *keys)),
        *(decode_token(t).secret for t in tokens),
    ]
    exposed = [*coordinator.iterdir(), *federation.folder.rglob("*.log"), *federation.folder.rglob("membership.json")]
    contents = b"".join(path.read_bytes() for path in exposed)
    assert [secret for secret in secrets if secret in contents or secret.hex().encode() in contents] == []


def test_logs_are_one_json_object_a_line(federation):
    for service in (federation.coordinator, federation.nodes["basel"]):
        entries = [json.loads(line) for line in service.log.splitlines()]
        assert all({"time", "level", "logger", "message"} <= entry.keys() for entry in entries)
        assert any(entry.get("run") == 1 for entry in entries)


def test_every_address_can_change_with_no_new_token(federation):
    control, enrol, mesh = free_ports(3)
    restart(federation.coordinator, "--listen", f"127.0.0.1:{control}", "--enrol-listen", f"127.0.0.1:{enrol}")
    moved = ["--coordinator", f"localhost:{control}", "--enrol", f"localhost:{enrol}"]
    restart(federation.nodes["basel"], *moved)
    restart(federation.nodes["bern"], *moved, "--listen", "0.0.0.0:0")
    restart(federation.nodes["chur"], *moved, "--listen", f"127.0.0.1:{mesh}", "--advertise", "localhost")
    federation.wait_for_api()
    assert federation.settle()["chur"]["address"] == f"localhost:{mesh}"
    assert refit(federation)[0]["cut"] == []
    assert decode_token(federation.invite("new")).enrol_address == f"127.0.0.1:{enrol}"


def test_damaged_labels_and_a_damaged_model_are_rebuilt_or_named(federation):
    node, state = federation.nodes["basel"], federation.folder / "basel" / "state"
    _, model = refit(federation)
    before = segments(federation, "basel")
    baseline = state / "labels" / f"{model['fit_version']}.npz"
    baseline.write_bytes(baseline.read_bytes()[:200])
    _, model = refit(federation)
    assert segments(federation, "basel", "previous_segment") == before and f"Rebuilt {baseline}" in node.log

    assert node.stop() == 0
    for path in (baseline, state / "held.json"):
        path.write_bytes(path.read_bytes()[:200])
    (federation.folder / "basel" / "out" / "labels.csv").unlink()
    node.start()
    until(lambda: (federation.folder / "basel" / "out" / "labels.csv").exists())
    assert federation.settle()["basel"]["model_version"] == model["version"]
    assert f"{baseline} is damaged" in node.log and "held.json is damaged" in node.log and "Traceback" not in node.log
