"""The federation's authority as an intermediate of an organisation's own CA."""

from datetime import UTC, datetime, timedelta

import grpc
import pytest
from cryptography import x509
from grpc_health.v1 import health_pb2, health_pb2_grpc

from loadmesh.errors import InputError
from loadmesh.wire import tls
from loadmesh.wire.certificates import key_to_pem, new_key
from loadmesh_coordinator.authority import Authority, Intermediate
from loadmesh_coordinator.store import Store
from tests.deployment.organisation import issue, openssl

LIFE = timedelta(days=90)
ELLIPTIC = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"


@pytest.fixture
def store():
    return Store(None, lambda: datetime.now(UTC))


def authority(store, files):
    return Authority(store, LIFE, Intermediate.read(*files))


def test_a_nodes_certificate_leads_to_the_organisations_root_and_ends_with_the_intermediate(tmp_path, store):
    files = issue(tmp_path, "loadmesh", days=30)
    (tmp_path / "node.pem").write_bytes(pem := authority(store, files).certify_node("bern", new_key().public_key()))
    openssl(tmp_path, "verify", "-x509_strict", "-CAfile", "root.pem", "-untrusted", "node.pem", "node.pem")
    node, issuer = x509.load_pem_x509_certificates(pem)
    assert node.not_valid_after_utc - issuer.not_valid_after_utc <= timedelta(seconds=1)
    assert store.setting("authority_key") is None


async def test_nodes_trust_a_renewed_intermediate_and_nothing_else_of_the_organisations(tmp_path, store):
    trusted = authority(store, issue(tmp_path, "loadmesh", key=ELLIPTIC)).pem

    async def answer(issuer):
        key = new_key()
        own = tls.Credentials(trusted, key_to_pem(key), issuer.certify_server(["host"], key.public_key()))
        server, port = tls.server("127.0.0.1:0", own)
        await server.start()
        try:
            async with tls.channel(f"127.0.0.1:{port}", "host", own) as channel:
                await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=60)
        finally:
            await server.stop(None)

    await answer(authority(store, issue(tmp_path, "loadmesh", key=None, days=800)))
    with pytest.raises(grpc.aio.AioRpcError, match="CERTIFICATE_VERIFY_FAILED"):
        await answer(authority(Store(None, store.now), issue(tmp_path, "other", key=ELLIPTIC)))


def test_an_unfit_or_changed_authority_is_refused_with_the_cause(tmp_path, store):
    own, other = (issue(tmp_path, name, key=ELLIPTIC) for name in ("loadmesh", "other"))
    first = authority(store, own).pem
    for files, cause in [
        (other, "another name or key"),
        ((own[0], other[1]), "is not the key of"),
        ((own[1], own[0]), "in PEM"),
        ((tmp_path / "absent", own[1]), "Cannot read"),
        (issue(tmp_path, "web", ["basicConstraints=CA:FALSE"], ELLIPTIC), "may not sign"),
        (issue(tmp_path, "edwards", key=("-newkey", "ed25519")), "RSA or ECDSA"),
    ]:
        with pytest.raises(InputError, match=cause):
            authority(store, files)
    with pytest.raises(InputError, match=r"CN=loadmesh.*Give its"):
        Authority(store, LIFE)
    assert authority(store, own).pem == first
