"""`loadmesh node --check`: would this node work? It spends no token and sends nothing about the data."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import NamedTuple

import grpc
from cryptography import x509

from loadmesh.errors import InputError, LoadmeshError
from loadmesh.files import write_text
from loadmesh.readings.customers import read_customers
from loadmesh.wire import addresses, tls
from loadmesh.wire.certificates import certify, key_id, node_host
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh.wire.v1.control_pb2_grpc import EnrolmentStub
from loadmesh_node.data import SiteData
from loadmesh_node.network.enrolment import CALL_SECONDS, Enrolment
from loadmesh_node.settings import NodeSettings
from loadmesh_node.state import NodeState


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
    try:
        reachability = asyncio.run(_check_reachability(settings, enrolment))
    except LoadmeshError as error:
        yield Verdict("coordinator", False, str(error))
        return
    standing = "is a member" if enrolment.enrolled else "has a valid token"
    yield Verdict("coordinator", True, f"{enrolment.enrol_address} answers, and {enrolment.membership.site} {standing}")
    yield _check_control_port(enrolment)
    yield reachability


def _check_data(settings: NodeSettings) -> Verdict:
    try:
        load = SiteData(settings.model_copy(update={"cache_readings": False})).get().load
        if settings.attributes:
            read_customers(settings.attributes)
    except (LoadmeshError, OSError) as error:
        return Verdict("data", False, str(error))
    period = f"{load.inspection.first:%Y-%m-%d} to {load.inspection.last:%Y-%m-%d}"
    return Verdict("data", True, f"{len(load.meter_ids):,} usable meters, {len(load.excluded):,} set aside, {period}")


def _check_folders(settings: NodeSettings) -> Verdict:
    for folder, flag in ((settings.state, "--state"), (settings.results, "--out")):
        try:
            folder.mkdir(mode=0o700 if flag == "--state" else 0o777, parents=True, exist_ok=True)
            write_text(folder / ".check", "")
            (folder / ".check").unlink()
        except OSError as error:
            return Verdict("folders", False, f"Cannot write to {folder}: {error.strerror}. Choose another {flag}.")
    return Verdict("folders", True, f"{settings.state} and {settings.results} are writable")


async def _check_reachability(settings: NodeSettings, enrolment: Enrolment) -> Verdict:
    """A stand-in answers on the node's port while the coordinator dials it. A running node answers for itself."""
    key, own = enrolment.key, enrolment.credentials
    host = x509.DNSName(node_host(key_id(key.public_key())))
    stand_in = certify("check", key.public_key(), [host], timedelta(minutes=5), key, None)
    trusted, port, busy = stand_in, addresses.split(settings.listen)[1] or 0, ""
    async with AsyncExitStack() as stack:
        try:
            server, port = tls.server(settings.listen, tls.Credentials(stand_in, own.key, stand_in), mutual=False)
            await server.start()
            stack.push_async_callback(server.stop, None)
        except InputError as error:
            trusted, busy = own.authority, f"{error} If this node is what uses the port: "
        address = addresses.advertised(settings.listen, port, settings.advertise)
        channel = await stack.enter_async_context(enrolment.channel())
        request = pb.CheckRequest(proof=enrolment.proof(), address=address, trusted=trusted)
        try:
            reply = await EnrolmentStub(channel).Check(request, timeout=CALL_SECONDS)
        except grpc.aio.AioRpcError as error:
            raise enrolment.explain(error) from None
    advice = busy + (
        f"The coordinator cannot reach this node at {reply.address}. Open the port in the firewall, or set --advertise "
        "to the address that the other sites must dial."
    )
    return Verdict("reachability", reply.reachable, f"reached at {reply.address}" if reply.reachable else advice)


def _check_control_port(enrolment: Enrolment) -> Verdict:
    """Before enrolment there is no certificate to show, so this only tests that the port is open."""
    host, port = addresses.split(address := enrolment.control_address)
    try:
        socket.create_connection((host, port or 0), CALL_SECONDS / 2).close()
    except OSError as error:
        return Verdict("control port", False, f"Cannot connect to {address} ({error}). Allow it in the firewall.")
    return Verdict("control port", True, f"{address} is open")
