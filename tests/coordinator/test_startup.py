"""The coordinator's ports, certificate for the API, and state folder."""

import contextlib
import json
import os
import socket
import sqlite3
import ssl
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from loadmesh.wire.certificates import key_to_pem, new_key
from loadmesh_coordinator.authority import Authority
from loadmesh_coordinator.store import MIGRATIONS, Store
from tests.services import LOADMESH, Service, free_ports, loadmesh, until


def flags(folder, **more):
    given = dict.fromkeys(("listen", "enrol_listen", "api_listen"), "127.0.0.1:0")
    given |= {"state": folder / "state", "credentials": folder / "operator.json"} | more
    return ["coordinator", *(f"--{name.replace('_', '-')}={value}" for name, value in given.items())]


@contextlib.contextmanager
def running(folder, **more):
    log = folder / "log"
    log.unlink(missing_ok=True)
    service = Service(log, *flags(folder, **more))
    try:
        until(lambda: "the API is at" in service.log or service.process.poll())
        assert service.process.poll() is None, service.log
        yield service
    finally:
        status = service.stop()
    assert status == 0


def answers(url, authority):
    trust = ssl.create_default_context(cadata=authority)
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz", verify=trust, trust_env=False, timeout=30).is_success


@pytest.mark.parametrize("port", ["listen", "enrol_listen", "api_listen"])
def test_a_busy_port_is_named(tmp_path, port):
    # With SO_REUSEPORT, as another gRPC server would hold it.
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as busy:
        address = f"127.0.0.1:{busy.getsockname()[1]}"
        assert f"Cannot listen on {address}" in loadmesh(*flags(tmp_path, **{port: address}), status=2).stderr


def test_off_loopback_the_api_is_https_only_and_one_coordinator_holds_the_state(tmp_path):
    with running(tmp_path, api_listen="0.0.0.0:0", advertise="127.0.0.1"):
        saved = json.loads((tmp_path / "operator.json").read_text())
        assert saved["url"].startswith("https://127.0.0.1:")
        assert answers(saved["url"], saved["authority"])
        assert not answers(saved["url"].replace("https", "http"), None)
        assert loadmesh("nodes", "--json", "--credentials", tmp_path / "operator.json").stdout == "[]\n"
        assert (tmp_path / "state" / "api.pem").stat().st_mode & 0o777 == 0o600
        assert "another service is using" in loadmesh(*flags(tmp_path), status=2).stderr


def test_the_apis_certificate_renews_with_no_restart(tmp_path):
    (config := tmp_path / "coordinator.toml").write_text(f"certificate_days = {3 / 86_400}")
    with running(tmp_path, api_listen="0.0.0.0:0", advertise="127.0.0.1", config=config):
        saved = json.loads((tmp_path / "operator.json").read_text())
        address = "127.0.0.1", httpx.URL(saved["url"]).port
        first = ssl.get_server_certificate(address)
        until(lambda: ssl.get_server_certificate(address) != first and answers(saved["url"], saved["authority"]))


def test_the_operators_own_certificate_is_taken_up_when_it_changes_and_a_broken_pair_is_not(tmp_path):
    certificate, key_file = tmp_path / "api.crt", tmp_path / "api.key"

    def issue():
        authority, key = Authority(Store(None, lambda: datetime.now(UTC)), timedelta(days=1)), new_key()
        certificate.write_bytes(authority.certify_server(["127.0.0.1"], key.public_key()))
        return authority.pem.decode(), key_to_pem(key)

    first, key = issue()
    key_file.write_bytes(key)
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with running(tmp_path, api_listen=address, api_certificate=certificate, api_key=key_file) as coordinator:
        second, key = issue()
        until(lambda: "keeps its last certificate" in coordinator.log)
        assert answers(f"https://{address}", first)
        key_file.write_bytes(key)
        until(lambda: answers(f"https://{address}", second))


def test_another_federations_credentials_are_kept(tmp_path):
    other = json.dumps({"url": "http://127.0.0.1:1", "token": "lmapi_other"})
    (tmp_path / "operator.json").write_text(other)
    with running(tmp_path):
        assert [path.read_text() for path in tmp_path.glob("operator.*.json")] == [other]


def test_a_newer_or_damaged_state_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "state" / "coordinator.sqlite").parent.mkdir()
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA user_version = {len(MIGRATIONS) + 1}")
    for contents, cause in ((path.read_bytes(), "Upgrade"), (b"not a database" * 100, "Restore it from a backup")):
        path.write_bytes(contents)
        assert cause in loadmesh(*flags(tmp_path), status=2).stderr
        assert path.read_bytes() == contents


@pytest.mark.parametrize("name", [".", "coordinator.sqlite"])
def test_a_read_only_state_is_called_that(tmp_path, name):
    (state := tmp_path / "state").mkdir()
    Store(state / "coordinator.sqlite", lambda: datetime.now(UTC)).close()
    (state / name).chmod(0o500)
    bound_by_modes = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    service = Service(tmp_path / "log", *flags(tmp_path), command=[*bound_by_modes, *LOADMESH])
    try:
        until(lambda: "the API is at" in service.log or service.process.poll())
    finally:
        status = service.stop()
    assert status == 2 and "annot write to" in service.log and "damaged" not in service.log
