"""The live HTTP API: who may call it, and what it does with any request."""

import json
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from loadmesh.limits import MAX_MESSAGE_BYTES
from tests.data import ROOT
from tests.services import PATIENCE, Deployment, environment


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("api")) as deployment:
        deployment.add("basel")
        deployment.settle()
        assert deployment.run()["state"] == "done"
        yield deployment


@pytest.fixture(scope="module")
def schema(federation):
    return federation.api.get(f"{federation.url}/openapi.json").json()


@pytest.fixture(scope="module")
def operations(schema):
    """Every method and path that the API has, with names that exist."""
    names = {"name": "basel", "run_id": 1, "version": 1, "other": 1, "segment": 0, "label": "admin"}
    return [
        (method.upper(), path.removeprefix("/api/v1").format(**names))
        for path, methods in schema["paths"].items()
        for method in methods
        if path.startswith("/api/v1")
    ]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def issue(federation, label, **fields):
    return federation.api.post("/tokens", json={"label": label, **fields}).raise_for_status().json()["token"]


def test_every_operation_refuses_a_missing_wrong_or_revoked_token(federation, operations):
    revoked = issue(federation, "gone", role="admin")
    federation.api.delete("/tokens/gone").raise_for_status()
    assert len(operations) > 15
    with httpx.Client(base_url=federation.api.base_url, trust_env=False, timeout=PATIENCE) as stranger:
        for headers in ({}, bearer("lmapi_wrong"), bearer(revoked), bearer(federation.invite("site"))):
            assert {stranger.request(*operation, headers=headers).status_code for operation in operations} == {401}
        assert stranger.get(f"{federation.url}/healthz").json() == {"status": "ok"}


def test_a_read_only_token_reads_everything_and_writes_nothing(federation, operations):
    reader = bearer(issue(federation, "viewer"))
    for method, path in operations:
        assert federation.api.request(method, path, headers=reader).status_code == (200 if method == "GET" else 403)
    refused = [entry["detail"] for entry in federation.get("/audit") if entry["actor"] == "viewer"]
    assert sorted(refused) == sorted(f"{method} /api/v1{path}" for method, path in operations if method != "GET")


def test_the_last_admin_token_cannot_be_lost_through_the_api(federation):
    assert federation.api.delete("/tokens/admin").status_code == 409
    assert federation.api.post("/tokens", json={"label": "admin"}).status_code == 409
    assert federation.get("/me")["role"] == "admin"


def test_a_bad_request_is_told_its_cause(federation):
    for path, body, status, cause in [
        ("/invitations", {"name": "basel"}, 409, "already a member"),
        ("/invitations", {"name": "../etc"}, 422, "cannot name a site"),
        ("/runs", {"kk": 4}, 422, "kk"),
        ("/runs", {"budget": 100}, 422, "budget"),
        ("/runs", {"features": {"profile": "raw"}}, 422, "would expose"),
    ]:
        answer = federation.api.post(path, json=body)
        assert answer.status_code == status and cause in answer.json()["detail"]
    assert federation.api.post("/runs", content=bytes(MAX_MESSAGE_BYTES + 1)).status_code == 413
    for wait in ("31", "-1", "nan", "soon"):
        assert federation.api.get("/nodes", params={"wait": wait}).status_code == 422


def test_an_idle_connection_outlasts_the_time_for_which_a_client_reuses_it(federation):
    with closing(HTTPConnection(federation.url.removeprefix("http://"), timeout=PATIENCE)) as connection:
        connection.request("GET", "/healthz")
        first = connection.getresponse().read()
        federation.get("/nodes", wait=httpx.Limits().keepalive_expiry + 0.5, at_least=2)
        connection.request("GET", "/healthz")
        assert connection.getresponse().read() == first


def test_the_manual_lists_exactly_the_paths_of_the_api(schema):
    listed = re.findall(r"`(/[^`]*)`", "".join(re.findall(r"(?m)^\| `/[^|]*", (ROOT / "docs" / "api.md").read_text())))
    assert {f"/api/v1{path}" for path in listed} | {"/healthz"} == set(schema["paths"])


def test_schemathesis_finds_no_server_error(federation, schema, tmp_path):
    """Last, since it changes the federation. `wait` is left out, or each case would take its seconds."""
    for operation in (operation for methods in schema["paths"].values() for operation in methods.values()):
        operation["parameters"] = [given for given in operation.get("parameters", []) if given["name"] != "wait"]
    (tmp_path / "openapi.json").write_text(json.dumps(schema))
    before = federation.get("/audit", limit=1)[0]["id"]
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", "--url", federation.url),
        *("--header", f"Authorization: Bearer {federation.token}", "--checks", "not_a_server_error"),
        *("--seed", "1", "--max-examples", "20", "--phases", "coverage,fuzzing", "--suppress-health-check", "all"),
        *("--request-timeout", str(PATIENCE)),
    ]
    done = subprocess.run(command, cwd=tmp_path, env=environment(no_proxy="*"), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert federation.get("/audit", limit=1)[0]["id"] > before + 20
    assert "Traceback" not in federation.coordinator.log
