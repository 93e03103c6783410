"""The coordinator as a running service: its ports, what is behind them, and the clock that drives the conductor."""

import asyncio
import contextlib
import logging
import socket
import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from loadmesh.wire import addresses, tls
from loadmesh.wire.certificates import COORDINATOR_HOST, DER, ENROLMENT_HOST, key_to_pem, new_key, renewal_time
from loadmesh.wire.operator import OperatorCredentials
from loadmesh.wire.service.listeners import INSIDE, Listener, Reception
from loadmesh.wire.service.state_lock import holding
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh.wire.v1.control_pb2_grpc import add_ControlServicer_to_server, add_EnrolmentServicer_to_server
from loadmesh_coordinator.api.app import make_app
from loadmesh_coordinator.api.server import ApiServer
from loadmesh_coordinator.authority import Authority, Intermediate
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.control import ControlService, EnrolmentService
from loadmesh_coordinator.credentials import provide_credentials
from loadmesh_coordinator.relay.streams import RelayService
from loadmesh_coordinator.relay.switchboard import Switchboard
from loadmesh_coordinator.roster import TICK_SECONDS
from loadmesh_coordinator.settings import CoordinatorSettings
from loadmesh_coordinator.store import Store

log = logging.getLogger(__name__)

_SAVE_CONTACTS_TICKS = 120
_HOSTS = [COORDINATOR_HOST, ENROLMENT_HOST]


async def serve(
    settings: CoordinatorSettings, ready: Callable[[OperatorCredentials | None, pb.Invitation], None] | None = None
) -> None:
    """Run until cancelled. `ready` is called once every port is open, with where the nodes dial."""
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(holding(settings.state))
        store = Store(settings.state / "coordinator.sqlite", lambda: datetime.now(UTC))
        stack.callback(store.close)
        if settings.synthetic:
            store.set_setting("synthetic", "yes")
        files = settings.authority_certificate, settings.authority_key
        intermediate = Intermediate.read(files[0], files[1]) if files[0] and files[1] else None
        authority = Authority(store, timedelta(days=settings.certificate_days), intermediate)
        conductor = Conductor(store, timedelta(minutes=settings.attempt_minutes))
        stack.callback(_save_contacts, conductor)
        switchboard = Switchboard(conductor)
        stack.callback(switchboard.tick)

        key, reception = new_key(), Reception()
        own = tls.Credentials(authority.pem, key_to_pem(key), authority.certify_server(_HOSTS, key.public_key()))
        control_listener = Listener(reception, settings.listen, dual_stack=True)
        enrol_listener = (
            None if settings.enrol_listen == "none" else Listener(reception, settings.enrol_listen, dual_stack=True)
        )
        template = _invitation_template(settings, control_listener, enrol_listener, authority)
        host = addresses.split(template.control_address)[0]

        control, control_port = tls.server(f"{INSIDE}:0", own, behind_listener=True)
        add_ControlServicer_to_server(ControlService(conductor, host, reception), control)
        RelayService(switchboard, conductor.roster).serve_on(control)
        # With optional client certificates gRPC shows the server no identity, so enrolment needs its own server.
        enrolment, enrol_port = tls.server(f"{INSIDE}:0", own, mutual=False, behind_listener=True)
        add_EnrolmentServicer_to_server(EnrolmentService(conductor, authority, own, host, reception), enrolment)
        for server in (control, enrolment):
            await server.start()
            stack.push_async_callback(server.stop, None)
        await stack.enter_async_context(control_listener.leading_to(control_port, {ENROLMENT_HOST: enrol_port}))
        if enrol_listener:
            await stack.enter_async_context(enrol_listener.leading_to(enrol_port))

        api = ApiServer(make_app(conductor, switchboard, template, reception), settings, host, authority, reception)
        await stack.enter_async_context(api.running())
        credentials = provide_credentials(store, settings, api.url, api.authority)
        log.info("Nodes dial %s and %s; the API is at %s", template.control_address, template.enrol_address, api.url)
        if ready:
            ready(credentials, template)

        while True:
            for _ in range(_SAVE_CONTACTS_TICKS):
                await asyncio.sleep(TICK_SECONDS)
                conductor.tick()
                switchboard.tick()
                if renewal_time(own.certificate or b"") <= store.now():
                    own.certificate = authority.certify_server(_HOSTS, key.public_key())
                api.keep_current()
            _save_contacts(conductor)


def _invitation_template(
    settings: CoordinatorSettings, control_listener: Listener, enrol_listener: Listener | None, authority: Authority
) -> pb.Invitation:
    control = addresses.advertised(settings.listen, control_listener.port, settings.advertise)
    control = addresses.completed(control, socket.gethostname())
    enrol_listen = settings.enrol_listen if enrol_listener and not settings.advertise else control
    enrol_port = enrol_listener.port if enrol_listener else addresses.split(control)[1] or 0
    enrol = addresses.advertised(enrol_listen, enrol_port, settings.enrol_advertise)
    return pb.Invitation(
        control_address=control,
        enrol_address=addresses.completed(enrol, addresses.split(control)[0]),
        authority=authority.certificate.public_bytes(DER),
    )


def _save_contacts(conductor: Conductor) -> None:
    # Times of last contact are a convenience, and the conductor already reports a full disk.
    with contextlib.suppress(sqlite3.OperationalError):
        conductor.roster.save_contacts()
