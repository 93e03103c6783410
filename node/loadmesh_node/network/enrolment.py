"""Getting and renewing the node's certificate."""

import asyncio
import contextlib
import logging
from datetime import UTC, datetime

import grpc
from cryptography import x509

from loadmesh.errors import InputError, LoadmeshError, option
from loadmesh.wire import addresses, tls
from loadmesh.wire.certificates import ENROLMENT_HOST, PEM, identity, key_to_pem, renewal_time, signing_request
from loadmesh.wire.tokens import decode_token
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh.wire.v1.control_pb2_grpc import EnrolmentStub
from loadmesh_node.settings import NodeSettings
from loadmesh_node.state import Membership, NodeState

log = logging.getLogger(__name__)

CALL_SECONDS = 10
_FIRST_CONTACT_TRIES = 30


class Enrolment:
    """A member needs no token. Given one all the same, as in a service file that is never edited, it ignores it."""

    def __init__(self, settings: NodeSettings, state: NodeState) -> None:
        self._settings = settings
        self._state = state
        self._secret = b""
        if membership := state.membership():
            _require_same_site(settings, membership)
            self.membership = membership
        else:
            self.membership, self._secret = _invited(settings)
        self.key = state.key(self.membership)
        self.credentials = tls.Credentials(
            self.membership.authority.encode(), key_to_pem(self.key), self.membership.certificate.encode()
        )

    @property
    def enrolled(self) -> bool:
        return bool(self.membership.certificate)

    @property
    def control_address(self) -> str:
        return _moved(self.membership.control_address, self._settings.coordinator)

    @property
    def enrol_address(self) -> str:
        if self.membership.enrol_address == self.membership.control_address:
            return _moved(self.control_address, self._settings.enrol)
        host = self._settings.coordinator and addresses.split(self._settings.coordinator)[0]
        host = f"[{host}]" if host and ":" in host else host
        return _moved(self.membership.enrol_address, self._settings.enrol or host)

    def proof(self) -> pb.EnrolRequest:
        return pb.EnrolRequest(secret=self._secret, signing_request=signing_request(self.key))

    def channel(self) -> grpc.aio.Channel:
        return tls.channel(
            self.enrol_address, ENROLMENT_HOST, tls.Credentials(self.credentials.authority), self._settings.tunnel
        )

    def explain(self, error: grpc.aio.AioRpcError) -> LoadmeshError:
        if error.code() in (grpc.StatusCode.PERMISSION_DENIED, grpc.StatusCode.INVALID_ARGUMENT):
            return InputError(f"The coordinator refused: {error.details()}")
        if "CERTIFICATE_VERIFY_FAILED" in str(error.details()):
            return InputError(
                f"The coordinator at {self.enrol_address} is not the one that made this site's token, or this "
                "machine's clock is wrong, or a firewall or proxy inspects TLS. Check the address and the date, ask "
                "for the address to be exempt, or ask for a new token."
            )
        return LoadmeshError(
            f"Cannot reach the coordinator at {self.enrol_address} ({error.details()}). Check that it runs and that "
            f"firewalls allow the port, or give its address with {option('coordinator')}. {option('check')} says more."
        )

    async def enrol(self) -> None:
        """Wait a minute or so for a coordinator that is still starting."""
        for tries_left in reversed(range(_FIRST_CONTACT_TRIES)):
            try:
                return await self._certify()
            except LoadmeshError as error:
                if isinstance(error, InputError) or not tries_left:
                    raise
                if tries_left % 10 == 9:
                    log.warning("%s Trying again.", error)
                await asyncio.sleep(2)

    async def keep_renewed(self) -> None:
        """Renewal is on the enrolment port, so that it also works after the certificate has run out."""
        while True:
            due = (renewal_time(self.membership.certificate.encode()) - datetime.now(UTC)).total_seconds()
            await asyncio.sleep(min(max(due, 1), 3600))
            if due <= 3600:
                try:
                    await self._certify()
                except (LoadmeshError, OSError) as error:
                    log.warning("Cannot renew the certificate yet: %s", error)
                    await asyncio.sleep(CALL_SECONDS)

    async def _certify(self) -> None:
        async with self.channel() as channel:
            try:
                reply = await EnrolmentStub(channel).Enrol(self.proof(), timeout=CALL_SECONDS)
            except grpc.aio.AioRpcError as error:
                raise self.explain(error) from None
        if (certified := identity(reply.pem).site) != self.membership.site:
            raise InputError(
                f"{self._settings.state} holds the key of {certified}, and the token is for {self.membership.site}. "
                f"Give each site a {option('state')} of its own."
            )
        log.info("%s %s", "Renewed the certificate of" if self.enrolled else "Enrolled as", certified)
        self.membership = self.membership.model_copy(update={"certificate": reply.pem.decode()})
        self.credentials.certificate, self._secret = reply.pem, b""
        self._state.save_membership(self.membership)


def _invited(settings: NodeSettings) -> tuple[Membership, bytes]:
    """The membership that the token offers, and its secret."""
    invitation = decode_token(_token(settings))
    return Membership(
        site=invitation.site,
        control_address=invitation.control_address,
        enrol_address=invitation.enrol_address,
        authority=x509.load_der_x509_certificate(invitation.authority).public_bytes(PEM).decode(),
        certificate="",
    ), invitation.secret


def _require_same_site(settings: NodeSettings, membership: Membership) -> None:
    """Otherwise one site's readings would go to a federation, or under a name, that they were not meant for."""
    offered = membership
    with contextlib.suppress(InputError):
        offered, _ = _invited(settings)
    if (offered.site, offered.authority) != (membership.site, membership.authority):
        where = "" if offered.authority == membership.authority else " in another federation"
        raise InputError(
            f"{settings.state} is the state of {membership.site}, and the token is for {offered.site}{where}. "
            f"Give each site a {option('state')} of its own, or leave out the token."
        )


def _token(settings: NodeSettings) -> str:
    if settings.token:
        return settings.token.get_secret_value()
    if settings.token_file:
        try:
            return settings.token_file.read_text("utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"{settings.token_file}: cannot read the token as UTF-8 text ({error}).") from None
    raise InputError(
        f"This node is not enrolled ({settings.state} has no membership). Give {option('token')} with what "
        f"`loadmesh invite` printed, or {option('state')} with the folder that it used before."
    )


def _moved(address: str, given: str | None) -> str:
    return addresses.advertised(address, addresses.split(address)[1] or 0, given)
