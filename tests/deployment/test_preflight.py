"""`loadmesh node --check`, and what stops a node as it starts."""

import asyncio
import json
import socket

import pytest

from loadmesh.errors import InputError, option
from loadmesh.wire.certificates import key_to_pem, new_key
from loadmesh_node.network.enrolment import Enrolment
from loadmesh_node.network.preflight import preflight
from loadmesh_node.service import Node
from loadmesh_node.settings import NodeSettings
from loadmesh_node.state import NodeState
from tests.deployment.firewalls import tinyproxy
from tests.services import Deployment, free_ports, loadmesh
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
        ({"out": file / "results"}, ("folders", option("out"))),
        ({"token": None}, ("membership", option("token"))),
        ({"token": cut_short}, ("membership", "Paste all of it")),
        ({"enrol": closed}, ("coordinator", closed)),
        ({"coordinator": closed}, ("control port", closed)),
    ]:
        subject, _, text = failure(settings(**changed)).partition(": ")
        assert subject == expected[0] and expected[1] in text


def test_a_node_that_cannot_be_reached_passes_and_is_told_what_to_ask_for(settings, closed):
    *_, unreached = verdicts = list(preflight(settings(advertise=closed)))
    assert all(verdict.passed for verdict in verdicts)
    assert f"not reached at {closed}" in unreached.text and "allow inbound TCP" in unreached.text


def test_a_node_with_no_port_still_has_its_token_checked(settings, tmp_path):
    assert "no inbound port is needed" in list(preflight(settings(listen="none")))[-1].text
    enrol(settings(state=tmp_path / "elsewhere"))
    assert "has been used" in failure(settings(listen="none"))


def test_each_refusal_of_a_proxy_is_named_and_its_password_is_not(federation, settings, tmp_path, closed, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with tinyproxy(tmp_path, address, [federation.control_port, federation.enrol_port]) as url:
        assert [verdict.passed for verdict in preflight(settings(proxy=url))] == [True] * 5
        for changed, expected in [
            ({"proxy": f"http://{address}"}, "wants a user and password"),
            ({"proxy": url.replace("s3cr3t", "s3cr3t2")}, "refused the user and password"),
            ({"proxy": url.replace(address, closed)}, f"allow outbound TCP from this machine to {closed}"),
            ({"proxy": url, "coordinator": closed}, f"allow CONNECT from this machine to {closed}"),
        ]:
            assert expected in (text := failure(settings(**changed))) and "s3cr3t" not in text
    assert "s3cr3t" not in repr(settings(proxy=url))


@pytest.mark.parametrize("url", ["u:s3cr3t@h:1", "https://u:s3cr3t@h:1", "http://u:s3cr3t/x@h:1", "http://u:s3cr3t@"])
def test_a_bad_proxy_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="write http://HOST:PORT") as caught:
        NodeSettings.exactly(data="readings", proxy=url)
    assert "s3cr3t" not in str(caught.value)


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
    with pytest.raises(InputError, match="Upgrade loadmesh"):
        start(given)
    assert membership.read_text() == newer


def test_a_database_password_is_in_no_message(settings, closed):
    given = settings(data=f"postgresql://reader:s3cr3t@{closed}/meters", reading={"table": "readings"})
    flags = ["--data", given.data, "--table", "readings", "--state", given.state]
    done = loadmesh("node", "--token", given.token.get_secret_value(), *flags, status=None)
    for message in (done.stderr, failure(given)):
        assert closed in message and "s3cr3t" not in message
    assert "s3cr3t" not in repr(given) and "lm1_" not in repr(given)
