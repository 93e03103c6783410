"""Who the coordinator lets in, over its real gRPC ports."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID
from grpc_health.v1 import health_pb2, health_pb2_grpc

from loadmesh.wire import PROTOCOL, tls
from loadmesh.wire.certificates import COORDINATOR_HOST, DER, PEM, identity, key_to_pem, new_key, signing_request
from loadmesh.wire.tokens import decode_token, encode_token
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh.wire.v1.control_pb2_grpc import ControlStub, EnrolmentStub
from loadmesh_coordinator.authority import Authority
from loadmesh_coordinator.store import Store
from tests.services import Deployment, loadmesh
from tests.synthetic import write_site

DAY = timedelta(days=1)
DENIED, UNAVAILABLE = grpc.StatusCode.PERMISSION_DENIED, grpc.StatusCode.UNAVAILABLE


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("admission")) as deployment:
        yield deployment


def authority_in(path):
    with closing(Store(path, lambda: datetime.now(UTC))) as store:
        return Authority(store, DAY)


@pytest.fixture(scope="module")
def authority(federation):
    return authority_in(federation.folder / "coordinator" / "coordinator.sqlite")


async def enrol(token, key=None, request=None):
    invitation, key = decode_token(token), key or new_key()
    trusted = x509.load_der_x509_certificate(invitation.authority).public_bytes(PEM)
    async with tls.channel(invitation.enrol_address, COORDINATOR_HOST, tls.Credentials(trusted)) as channel:
        proof = pb.EnrolRequest(secret=invitation.secret, signing_request=request or signing_request(key))
        reply = await EnrolmentStub(channel).Enrol(proof, timeout=60)
    return tls.Credentials(trusted, key_to_pem(key), reply.pem)


async def session(federation, credentials, then=None, **status):
    """Open a control stream and get a directive. After `then`, wait for the coordinator's next word."""
    async with tls.channel(f"127.0.0.1:{federation.control_port}", COORDINATOR_HOST, credentials) as channel:
        call = ControlStub(channel).Session(timeout=60)
        await call.write(pb.Status(**{"protocol": PROTOCOL, "address": "127.0.0.1:1"} | status))
        assert (await call.read()).protocol == PROTOCOL
        if then:
            then()
            await call.read()


async def refusal(attempt):
    with pytest.raises(grpc.aio.AioRpcError) as caught:
        await attempt
    return caught.value.code(), caught.value.details()


def members(federation):
    return {node["name"]: node for node in federation.get("/nodes")}


async def test_a_token_admits_one_key_which_may_ask_again(federation):
    token, key = federation.invite("once"), new_key()
    await enrol(token, key)
    code, text = await refusal(enrol(token))
    assert code == DENIED and "has been used" in text
    await session(federation, await enrol(token, key))


async def test_an_expired_token_is_refused(federation):
    code, text = await refusal(enrol(federation.invite("late", hours=1e-9)))
    assert code == DENIED and "expired" in text
    assert "late" not in members(federation)


async def test_a_replaced_or_withdrawn_token_is_refused(federation):
    first, second = federation.invite("twice"), federation.invite("twice")
    assert (await refusal(enrol(first)))[0] == DENIED
    federation.api.delete("/nodes/twice").raise_for_status()
    assert (await refusal(enrol(second)))[0] == DENIED


async def test_a_secret_of_another_federation_is_refused(federation):
    invitation = decode_token(federation.invite("stranger"))
    invitation.secret = bytes(24)
    code, text = await refusal(enrol(encode_token(invitation)))
    assert code == DENIED and "unknown here" in text


def test_a_node_with_a_foreign_token_does_not_trust_this_coordinator(federation, tmp_path):
    invitation = decode_token(federation.invite("foreign"))
    invitation.authority = authority_in(None).certificate.public_bytes(DER)
    own = ["--data", write_site(tmp_path, "foreign"), "--state", tmp_path / "state", "--listen", "127.0.0.1:0"]
    done = loadmesh("node", "--token", encode_token(invitation), *own, status=2)
    assert "is not the one that made this site's token" in done.stderr
    assert "foreign" not in members(federation)


async def test_a_request_must_prove_a_key_and_a_bad_one_spends_no_token(federation):
    token = federation.invite("proof")
    signed = bytearray(x509.load_pem_x509_csr(signing_request(new_key())).public_bytes(DER))
    signed[-1] ^= 1
    unsigned = x509.load_der_x509_csr(bytes(signed)).public_bytes(PEM)
    for request in (b"no request", unsigned, signing_request(ec.generate_private_key(ec.SECP384R1()))):
        assert (await refusal(enrol(token, request=request)))[0] == DENIED
    await enrol(token)


async def test_the_control_port_refuses_no_certificate_and_another_authoritys(federation, authority):
    key = new_key()
    own = await enrol(federation.invite("certified"), key)
    foreign = authority_in(None).certify_node("certified", key.public_key())
    assert (await refusal(session(federation, tls.Credentials(authority.pem))))[0] == UNAVAILABLE
    assert (await refusal(session(federation, tls.Credentials(authority.pem, own.key, foreign))))[0] == UNAVAILABLE
    await session(federation, own)


async def test_a_member_cannot_take_anothers_name(federation, authority):
    await enrol(federation.invite("victim"))
    key, name = new_key(), x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "victim")])
    request = x509.CertificateSigningRequestBuilder().subject_name(name).sign(key, hashes.SHA256()).public_bytes(PEM)
    claim = decode_token(federation.invite("claimant"))
    claim.site = "victim"
    own = await enrol(encode_token(claim), key, request)
    assert identity(own.certificate).site == "claimant"
    own.certificate = authority.certify_node("victim", key.public_key())
    assert (await refusal(session(federation, own)))[0] == DENIED


async def test_a_removed_key_is_cut_off_and_stays_out_when_its_name_returns(federation):
    key, token = new_key(), federation.invite("removed")
    old = await enrol(token, key)
    assert (await refusal(session(federation, old, lambda: federation.api.delete("/nodes/removed"))))[0] == DENIED
    assert (await refusal(session(federation, old)))[0] == DENIED
    again = federation.invite("removed")
    for offered in (token, again):
        assert "was removed" in (await refusal(enrol(offered, key)))[1]
    await session(federation, await enrol(again))
    assert (await refusal(session(federation, old)))[0] == DENIED


async def test_another_protocol_or_a_bad_address_is_refused_with_the_cause(federation):
    own = await enrol(federation.invite("odd"))
    assert "Run the same release" in (await refusal(session(federation, own, protocol=PROTOCOL + 1)))[1]
    assert "is not an address" in (await refusal(session(federation, own, address="not an address")))[1]


async def test_a_node_that_names_no_host_is_placed_by_the_coordinator(federation):
    await session(federation, await enrol(federation.invite("anywhere")), address="0.0.0.0:7402")
    assert members(federation)["anywhere"]["address"] == "127.0.0.1:7402"


async def test_both_ports_serve_the_standard_health_check(federation, authority):
    own = await enrol(federation.invite("probe"))
    for port, credentials in ((federation.control_port, own), (federation.enrol_port, tls.Credentials(authority.pem))):
        async with tls.channel(f"127.0.0.1:{port}", COORDINATOR_HOST, credentials) as channel:
            reply = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=60)
        assert reply.status == reply.SERVING
