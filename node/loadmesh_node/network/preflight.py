"""`loadmesh node --check`: would this node work? It spends no token and sends nothing about the data."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import NamedTuple

import grpc
from cryptography import x509

from loadmesh.errors import InputError, LoadmeshError, option
from loadmesh.files import write_text
from loadmesh.model.fit_settings import FitSettings
from loadmesh.readings.attributes import read_attributes
from loadmesh.wire import addresses, tls
from loadmesh.wire.certificates import COORDINATOR_HOST, ENROLMENT_HOST, certify, key_id, node_host
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh.wire.v1.control_pb2_grpc import EnrolmentStub
from loadmesh_node.data import SiteData
from loadmesh_node.network.enrolment import CALL_SECONDS, Enrolment
from loadmesh_node.network.probe import probe
from loadmesh_node.settings import NodeSettings
from loadmesh_node.state import NodeState

_WITHOUT_PORT = "It dials the neighbours that it can reach, and meets the others at the relay."


class Verdict(NamedTuple):
    subject: str
    passed: bool
    text: str


def preflight(settings: NodeSettings) -> Iterator[Verdict]:
    yield _check_data(settings)
    yield (folders := _check_folders(settings))
    if not folders.passed:
        return
    try:
        state = NodeState(settings.state)
        state.held()
        enrolment = Enrolment(settings, state)
    except (LoadmeshError, OSError) as error:
        yield Verdict("membership", False, str(error))
        return
    # Before enrolment there is no certificate to show, so the control port can only be tried as far as its own.
    ports = (
        ("coordinator", enrolment.enrol_address, ENROLMENT_HOST),
        ("control port", enrolment.control_address, COORDINATOR_HOST),
    )
    for subject, address, host in ports:
        try:
            probe(address, host, enrolment.credentials.authority, settings.tunnel)
        except LoadmeshError as error:
            yield Verdict(subject, False, str(error))
            return
    try:
        reachability = asyncio.run(_check_reachability(settings, enrolment))
    except LoadmeshError as error:
        yield Verdict("coordinator", False, str(error))
        return
    standing = "is a member" if enrolment.enrolled else "has a valid token"
    yield Verdict("coordinator", True, f"{enrolment.enrol_address} answers, and {enrolment.membership.site} {standing}")
    way = f" through the proxy at {settings.tunnel.address}" if settings.tunnel else ""
    yield Verdict("control port", True, f"{enrolment.control_address} answers{way}, for control and the relay")
    yield reachability


def _check_data(settings: NodeSettings) -> Verdict:
    try:
        load = SiteData(settings.model_copy(update={"cache_readings": False})).get(FitSettings()).load
        if settings.attributes:
            read_attributes(settings.attributes, settings.reading, load.meter_ids)
    except (LoadmeshError, OSError) as error:
        return Verdict("data", False, str(error))
    period = f"{load.inspection.first:%Y-%m-%d} to {load.inspection.last:%Y-%m-%d}"
    return Verdict("data", True, f"{len(load.meter_ids):,} usable meters, {len(load.excluded):,} set aside, {period}")


def _check_folders(settings: NodeSettings) -> Verdict:
    for folder, flag in ((settings.state, "state"), (settings.results, "out")):
        try:
            folder.mkdir(mode=0o700 if flag == "state" else 0o777, parents=True, exist_ok=True)
            write_text(folder / ".check", "")
            (folder / ".check").unlink()
        except OSError as error:
            return Verdict(
                "folders", False, f"Cannot write to {folder}: {error.strerror}. Choose another {option(flag)}."
            )
    return Verdict("folders", True, f"{settings.state} and {settings.results} are writable")


async def _check_reachability(settings: NodeSettings, enrolment: Enrolment) -> Verdict:
    """A stand-in answers on the node's port while the coordinator dials it. A running node answers for itself."""
    if not settings.listens:
        await _ask(enrolment)
        return Verdict("reachability", True, f"no inbound port is needed. {_WITHOUT_PORT}")
    key, own = enrolment.key, enrolment.credentials
    host, (interface, port) = node_host(key_id(key.public_key())), addresses.split(settings.listen)
    trusted = certify("check", key.public_key(), [x509.DNSName(host)], timedelta(minutes=5), key, None)
    async with AsyncExitStack() as stack:
        try:
            server, port = tls.server(settings.listen, tls.Credentials(trusted, own.key, trusted), mutual=False)
            await server.start()
            stack.push_async_callback(server.stop, None)
        except InputError as busy:
            trusted = own.authority
            try:
                probe(addresses.completed(settings.listen, "::1" if ":" in interface else "127.0.0.1"), host, trusted)
            except LoadmeshError:
                await _ask(enrolment)
                return Verdict("reachability", False, str(busy))
        reply = await _ask(enrolment, addresses.advertised(settings.listen, port or 0, settings.advertise), trusted)
    advice = (
        f"not reached at {reply.address}, which the node can do without. {_WITHOUT_PORT} For direct links, ask the "
        f"firewall team to allow inbound TCP to port {port} from the other sites and the coordinator, or set "
        f"{option('advertise')} to the address that they must dial. Otherwise set {option('listen', 'none')}."
    )
    return Verdict("reachability", True, f"reached at {reply.address}" if reply.reachable else advice)


async def _ask(enrolment: Enrolment, address: str = "", trusted: bytes = b"") -> pb.CheckReply:
    request = pb.CheckRequest(proof=enrolment.proof(), address=address, trusted=trusted)
    async with enrolment.channel() as channel:
        try:
            reply: pb.CheckReply = await EnrolmentStub(channel).Check(request, timeout=CALL_SECONDS)
        except grpc.aio.AioRpcError as error:
            raise enrolment.explain(error) from None
    return reply
