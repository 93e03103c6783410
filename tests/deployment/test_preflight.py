"""`loadmesh node --check`, and what stops a node as it starts."""

import asyncio
import json
import socket

import pytest

from loadmesh.errors import InputError
from loadmesh.wire.certificates import key_to_pem, new_key
from loadmesh_node.network.enrolment import Enrolment
from loadmesh_node.network.preflight import preflight
from loadmesh_node.service import Node
from loadmesh_node.settings import NodeSettings
from loadmesh_node.state import NodeState
from tests.services import Deployment, loadmesh
from tests.synthetic import write_site


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("preflight")) as deployment:
        yield deployment


@pytest.fixture
def settings(federation, tmp_path):
    """Of a site that has good data and a token."""
    own = {"data": str(write_site(tmp_path, "site")), "state": tmp_path / "state", "listen": "127.0.0.1:0"}
    own["token"] = federation.invite(tmp_path.name)
    return lambda **changed: NodeSettings.exactly(**own | changed)


@pytest.fixture
def closed():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def busy():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def failure(settings):
    (found,) = (f"{verdict.subject}: {verdict.text}" for verdict in preflight(settings) if not verdict.passed)
    return found


def enrol(settings):
    asyncio.run(Enrolment(settings, NodeState(settings.state)).enrol())


def start(settings):
    asyncio.run(asyncio.wait_for(Node(settings).serve(), 60))


def test_a_sound_site_passes_and_keeps_its_token(federation, settings, tmp_path):
    assert [verdict.passed for verdict in preflight(settings())] == [True] * 5
    enrol(settings(state=tmp_path / "elsewhere"))
    assert "has been used" in failure(settings())


def test_each_fault_is_named_with_its_fix(settings, tmp_path, closed):
    (file := tmp_path / "file").touch()
    cut_short = settings().token.get_secret_value()[:-9]
    for changed, expected in [
        ({"data": str(tmp_path / "absent")}, ("data", "no such file")),
        ({"data": str(write_site(tmp_path, "few", 14))}, ("data", "15")),
        ({"out": file / "results"}, ("folders", "--out")),
        ({"token": None}, ("membership", "--token")),
        ({"token": cut_short}, ("membership", "Paste all of it")),
        ({"enrol": closed}, ("coordinator", closed)),
        ({"coordinator": closed}, ("control port", closed)),
    ]:
        subject, _, text = failure(settings(**changed)).partition(": ")
        assert subject == expected[0] and expected[1] in text


def test_a_node_that_cannot_be_reached_fails_the_command(settings, closed):
    given = settings()
    flags = ["--data", given.data, "--state", given.state, "--listen", given.listen, "--advertise", closed]
    done = loadmesh("node", "--check", "--token", given.token.get_secret_value(), *flags, status=2)
    assert f"FAIL reachability: The coordinator cannot reach this node at {closed}" in done.stdout


def test_a_busy_port_is_named(settings, busy):
    assert failure(settings(listen=busy)).startswith(f"reachability: Cannot listen on {busy}")
    for setting in ("listen", "monitor"):
        with pytest.raises(InputError, match=busy):
            start(settings(**{setting: busy}))


def test_bad_data_stops_a_new_node_with_its_token_unspent(settings, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        start(settings(data=str(tmp_path / "absent")))
    enrol(settings(state=tmp_path / "elsewhere"))


def test_a_token_file_may_be_wrapped_and_may_go_once_used(settings, tmp_path):
    token = settings().token.get_secret_value()
    (file := tmp_path / "token").write_text(f"{token[:70]}\r\n{token[70:]}\r\n", "utf-8-sig")
    enrol(given := settings(token=None, token_file=file))
    file.unlink()
    assert all(verdict.passed for verdict in preflight(given))


def test_a_state_is_not_taken_for_another_sites(federation, settings):
    enrol(settings())
    other = settings(token=federation.invite("other"))
    assert "the token is for other" in failure(other)
    (other.state / "membership.json").unlink()
    with pytest.raises(InputError, match="holds the key of"):
        enrol(other)


def test_a_lost_key_or_a_newer_state_is_refused_and_left_alone(settings):
    enrol(given := settings())
    key, membership = given.state / "key.pem", given.state / "membership.json"
    for contents in (b"", key_to_pem(new_key())):
        key.write_bytes(contents)
        assert "key.pem is missing, damaged or not the key" in failure(given)
    key.unlink()
    assert "Restore it from a backup" in failure(given) and not key.exists()
    membership.write_text(newer := json.dumps(json.loads(membership.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="from a newer release"):
        start(given)
    assert membership.read_text() == newer


def test_a_database_password_is_in_no_message(settings, closed):
    given = settings(data=f"postgresql://reader:s3cr3t@{closed}/meters", reading={"table": "readings"})
    flags = ["--data", given.data, "--table", "readings", "--state", given.state]
    done = loadmesh("node", "--token", given.token.get_secret_value(), *flags, status=None)
    for message in (done.stderr, failure(given)):
        assert closed in message and "s3cr3t" not in message
    assert "s3cr3t" not in repr(given) and "lm1_" not in repr(given)
