"""The gRPC services that nodes call."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

import grpc
from cryptography import x509

from loadmesh.errors import InputError
from loadmesh.privacy.ledger import Ledger, Limits
from loadmesh.wire import PROTOCOL, addresses, tls
from loadmesh.wire.certificates import key_id, node_host
from loadmesh.wire.service.listeners import Reception
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.authority import Authority, requested_key
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.roster import HOW_TO_RETURN

log = logging.getLogger(__name__)

_PROBE_SECONDS = 4
_NOT_A_MEMBER = f"it is not a member, or was removed. {HOW_TO_RETURN}"


class EnrolmentService:
    def __init__(
        self, conductor: Conductor, authority: Authority, credentials: tls.Credentials, host: str, reception: Reception
    ) -> None:
        self._reception = reception
        self._host = host
        self._roster = conductor.roster
        self._authority = authority
        self._credentials = credentials

    async def Enrol(self, request: pb.EnrolRequest, context: grpc.aio.ServicerContext) -> pb.Certificate:
        try:
            key = requested_key(request.signing_request)
            member = self._roster.enrol(request.secret, key_id(key))
        except InputError as error:
            log.warning("Refused an enrolment from %s: %s", self._source(context), error)
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, str(error))
        log.info("Certified %s", member.name, extra={"site": member.name})
        return pb.Certificate(pem=self._authority.certify_node(member.name, key))

    async def Check(self, request: pb.CheckRequest, context: grpc.aio.ServicerContext) -> pb.CheckReply:
        """The answer is yes only if the caller's own key answers there, so this reveals nothing of other hosts."""
        try:
            member = self._roster.applicant(request.proof.secret, key_id(requested_key(request.proof.signing_request)))
            address = _dialled_at(request.address, self._source(context), self._host)
            if address:
                x509.load_pem_x509_certificate(request.trusted)
        except ValueError as error:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, str(error))
        if not address:
            return pb.CheckReply()
        credentials = tls.Credentials(request.trusted, self._credentials.key, self._credentials.certificate)
        async with tls.channel(address, node_host(member.key_id), credentials) as channel:
            try:
                await asyncio.wait_for(channel.channel_ready(), _PROBE_SECONDS)
            except TimeoutError:
                return pb.CheckReply(reachable=False, address=address)
        return pb.CheckReply(reachable=True, address=address)

    def _source(self, context: grpc.aio.ServicerContext) -> str:
        return self._reception.guest(tls.source_port(context)).host


class ControlService:
    def __init__(self, conductor: Conductor, host: str, reception: Reception) -> None:
        self._reception = reception
        self._conductor = conductor
        self._host = host

    async def Session(self, statuses: AsyncIterator[pb.Status], context: grpc.aio.ServicerContext) -> None:
        caller, roster = tls.caller(context), self._conductor.roster
        if not roster.admits(caller):
            log.warning("Refused a node that calls itself %r", caller.site)
            # If the refusal overtook the caller's first write, gRPC would show it an internal error instead.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_PROBE_SECONDS):
                    await anext(statuses, None)
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, _NOT_A_MEMBER)
        # Only the newest directive matters, so a slow node holds one, not a backlog.
        newest: asyncio.Queue[pb.Directive | None] = asyncio.Queue(1)
        refusal, closed = "", False
        guest = self._reception.guest(tls.source_port(context))

        def send(directive: pb.Directive | None) -> None:
            nonlocal closed
            if not closed:
                if newest.full():
                    newest.get_nowait()
                newest.put_nowait(directive)
                closed = directive is None

        async def listen() -> None:
            nonlocal refusal
            try:
                async for status in statuses:
                    if closed:
                        break
                    _require_protocol(status)
                    _require_records(status)
                    status.address = _dialled_at(status.address, guest.host, self._host)
                    self._conductor.hear(caller.site, status)
            except InputError as error:
                refusal = str(error)
            finally:
                send(None)

        self._conductor.connect(caller.site, send)
        listener = asyncio.create_task(listen())
        try:
            with guest.vouched():
                while (directive := await newest.get()) is not None:
                    await context.write(directive)
        finally:
            listener.cancel()
            self._conductor.disconnect(caller.site, send)
        if not roster.admits(caller):
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, _NOT_A_MEMBER)
        if refusal:
            log.warning("Refused %s: %s", caller.site, refusal, extra={"site": caller.site})
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, refusal)


def _require_protocol(status: pb.Status) -> None:
    if status.protocol != PROTOCOL:
        raise InputError(
            f"it speaks protocol {status.protocol} and the coordinator {PROTOCOL}. Run the same release on both."
        )


def _require_records(status: pb.Status) -> None:
    Ledger.parse(status.ledger or "{}", "its ledger")
    try:
        Limits.model_validate_json(status.limits or "{}")
    except ValueError:
        raise InputError("its limits on ε cannot be read.") from None
    if any(not 12 <= month < 12 * 10_000 for month in (*status.months, *status.progress.months)):
        raise InputError("it names months that no calendar has.")


def _dialled_at(advertised: str, source: str, own_host: str) -> str:
    """A node that names no host is where it calls from, which on loopback is wherever the coordinator is."""
    if not advertised:
        return ""
    host = own_host if addresses.is_loopback(source) else source
    return addresses.check_address(addresses.completed(addresses.check_address(advertised), host))
