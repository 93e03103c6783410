"""The operator's commands against a live federation."""

import json
import re
import socket

import pytest
from typer.testing import CliRunner

from loadmesh.errors import InputError, LoadmeshError
from loadmesh.wire.tokens import decode_token
from loadmesh_cli.main import app
from tests.faults.held import held
from tests.services import Deployment, environment, loadmesh

SITES = ["basel", "São Paulo [b]"]


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("commands")) as deployment:
        for name in SITES:
            deployment.add(name, command=held("preparing", deployment.folder / "gate"))
        deployment.settle()
        deployment.run()
        deployment.settle()
        yield deployment


@pytest.fixture
def text(federation):
    def command(*words, **env):
        env["LOADMESH_CREDENTIALS"] = str(federation.credentials)
        return CliRunner().invoke(app, list(map(str, words)), env=env, catch_exceptions=False).stdout

    return command


@pytest.fixture
def answer(text):
    return lambda *words: json.loads(text(*words, "--json"))


def test_invite_prints_only_the_token_and_remove_withdraws_it(text, answer):
    (token,) = text("invite", "a?b#c%41").splitlines()
    assert decode_token(token).site == "a?b#c%41"
    issued = answer("invite", "bern", "--founder", "--hours", 1)
    assert issued["founder"] and decode_token(issued["token"]).site == "bern"
    assert text("nodes").count("invited") == 2
    text("remove", "a?b#c%41")
    assert answer("remove", "bern") == {"removed": "bern"}
    assert "invited" not in text("nodes")
    with pytest.raises(InputError, match="no site or invitation called bern"):
        text("remove", "bern")


def test_nodes_tells_an_expired_invitation_from_an_open_one(text):
    text("invite", "late", "--hours", 1e-9)
    assert re.search(r"late +expired", text("nodes"))
    text("remove", "late")


def test_nodes_lists_names_as_they_are_and_gives_up_waiting(text, answer):
    assert all(name in text("nodes", "--wait-for", 2) for name in SITES)
    listed = answer("nodes", "--wait-for", 2)
    assert [(node["state"], node["in_model"], bool(node["last_contact"])) for node in listed] == [
        ("ready", True, True)
    ] * 2
    with pytest.raises(LoadmeshError, match="only 2 of 3 sites"):
        text("nodes", "--wait-for", 3, "--timeout", 0)


def test_links_that_leave_a_site_alone_stop_the_run_with_the_cause(text, answer, tmp_path):
    (file := tmp_path / "links.txt").write_text("basel, bern\n")
    assert answer("links", file)["topology"] == [["basel", "bern"]]
    with pytest.raises(InputError, match="separate parts"):
        text("run")
    assert "basel" in text("links", "ring")
    assert answer("links") == {"topology": "ring", "links": [{"sites": sorted(SITES), "state": "up", "relayed": False}]}


def test_run_makes_a_model_that_runs_models_and_report_show(text, answer, tmp_path):
    assert "Segment" in text("run")
    run = answer("run", "--k", 3, "--seed", 7)
    assert (run["state"], run["request"]["seed"]) == ("done", 7)
    assert answer("runs", "--limit", 1) == [answer("runs", run["id"])] == [run]
    assert "done" in text("runs") and "All sites are ready" in text("runs", run["id"])
    assert [(model["version"], model["k"]) for model in answer("models", "--limit", 1)] == [(run["version"], 3)]
    assert "200" in text("models")
    assert answer("report", "--out", tmp_path / "new") == json.loads((tmp_path / "new" / "run.json").read_text())
    assert "Segment" in text("report", "--version", 1, "--out", tmp_path / "old")
    assert json.loads((tmp_path / "old" / "model.json").read_text())["version"] == 1
    assert "<html" in (tmp_path / "old" / "report.html").read_text()
    with pytest.raises(InputError, match="no model 0"):
        text("report", "--version", 0, "--out", tmp_path)


def test_runs_wait_their_turn_and_a_cancelled_one_commits_nothing(federation, text, answer):
    version = answer("models")[0]["version"]
    (gate := federation.folder / "gate").touch()
    try:
        first, second, third, fourth = (answer("run", "--no-wait", "--k", k) for k in (2, 3, 4, 5))
        assert [run["state"] for run in (first, second, third, fourth)] == ["running", "queued", "queued", "queued"]
        assert answer("runs", first["id"])["progress"]["basel"]["phase"] == "preparing"
        assert answer("cancel", third["id"])["state"] == "cancelled"
        text("cancel", first["id"])
    finally:
        gate.unlink()
    ended = [federation.finished(run["id"]) for run in (first, second, third, fourth)]
    assert [run["version"] for run in ended] == [None, version + 1, None, version + 2]
    assert [model["k"] for model in answer("models", "--limit", 2)] == [5, 3]
    with pytest.raises(InputError, match="already ended"):
        text("cancel", second["id"])


def test_tokens_are_issued_audited_and_revoked(text, answer):
    reader = text("tokens", "--add", "viewer").strip()
    deputy = answer("tokens", "--add", "deputy", "--admin")["token"]
    with pytest.raises(InputError, match="read-only"):
        text("invite", "bern", LOADMESH_API_TOKEN=reader)
    assert "viewer" not in text("tokens", "--revoke", "viewer", LOADMESH_API_TOKEN=deputy)
    with pytest.raises(InputError, match="valid API token"):
        text("nodes", LOADMESH_API_TOKEN=reader)
    assert [token["label"] for token in answer("tokens")] == ["admin", "deputy"]
    assert [(e["actor"], e["action"]) for e in answer("audit", "--limit", 1)] == [("deputy", "revoked the token")]
    assert "node basel" in text("audit", "--limit", 1000)


def test_a_token_is_never_sent_in_the_clear_or_damaged(text):
    with pytest.raises(InputError, match="must start with https"):
        text("nodes", "--api", "http://0.0.0.0:1")
    with pytest.raises(InputError, match="damaged"):
        text("nodes", LOADMESH_API_TOKEN="“lmapi_quoted”")


def test_exit_status_tells_a_bad_request_from_a_coordinator_that_is_down(federation, tmp_path):
    env = environment(XDG_CONFIG_HOME=str(tmp_path))
    assert "--credentials" in loadmesh("nodes", env=env, status=2).stderr
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        env |= {"LOADMESH_API_TOKEN": federation.token, "http_proxy": nowhere, "no_proxy": "", "NO_PROXY": ""}
        assert "basel" in loadmesh("nodes", "--api", federation.url, env=env).stdout
        assert "Is it running?" in loadmesh("nodes", "--api", nowhere, env=env, status=1).stderr
