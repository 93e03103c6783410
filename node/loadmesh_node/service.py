"""The node as a running service: data, enrolment, the mesh server and the stream to the coordinator."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any

import grpc

from loadmesh.errors import LoadmeshError
from loadmesh.wire import addresses, tls
from loadmesh.wire.certificates import COORDINATOR_HOST
from loadmesh.wire.outbox import stop_if_cancelled
from loadmesh.wire.service.listeners import INSIDE, Listener, Reception
from loadmesh.wire.service.noise_keys import NoiseKeys
from loadmesh.wire.service.state_lock import holding
from loadmesh.wire.v1.control_pb2_grpc import ControlStub
from loadmesh_node.agent import Agent
from loadmesh_node.attempt import Means, log_failure
from loadmesh_node.network.enrolment import Enrolment
from loadmesh_node.network.mesh import Mesh
from loadmesh_node.settings import NodeSettings
from loadmesh_node.site import Site
from loadmesh_node.state import NodeState

log = logging.getLogger(__name__)

_REDIAL_SECONDS = 0.5


class Node:
    def __init__(self, settings: NodeSettings, noise_secret: bytes | None = None) -> None:
        """Only a simulation has a `noise_secret`."""
        self._settings = settings
        self._keys = NoiseKeys(secrets.token_bytes, noise_secret)
        self._connected = False

    async def serve(self, invited: Callable[[], Awaitable[dict[str, Any]]] | None = None) -> None:
        """Run until cancelled or removed. `invited` gives the token or addresses later, while it reads."""
        settings = self._settings
        async with AsyncExitStack() as stack:
            stack.enter_context(holding(settings.state))
            state = NodeState(settings.state)
            site = Site(settings, state)
            stack.callback(site.close)
            if invited:
                site.labelling.site = known.site if (known := state.membership()) else ""
                await site.refresh()
                settings = settings.model_copy(update=await invited())
            enrolment = Enrolment(settings, state)
            name = site.labelling.site = enrolment.membership.site
            if not enrolment.enrolled:
                # Bad data stops the node while the token is still unspent.
                await site.refresh()
                await enrolment.enrol()

            mesh = Mesh(name, enrolment.credentials)
            address = await self._listen(stack, mesh, enrolment)
            agent = Agent(address, Means(name, site, mesh.carry, site.budget, self._keys))
            stack.push_async_callback(agent.close)
            if held := site.labelling.held:
                agent.holds(held.model)
            if settings.monitor:
                await self._monitor(stack, settings.monitor, agent, site)
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._watch_data(site, agent))
                    group.create_task(self._stay_in_contact(enrolment, agent, mesh))
                    group.create_task(enrolment.keep_renewed())
            except* LoadmeshError as errors:
                raise errors.exceptions[0] from None

    async def _listen(self, stack: AsyncExitStack, mesh: Mesh, enrolment: Enrolment) -> str:
        """Where the neighbours dial this node, which is empty if they cannot."""
        settings, site = self._settings, enrolment.membership.site
        if not settings.listens:
            log.info("%s opens no port: it dials its neighbours, or uses the relay", site, extra={"site": site})
            return ""
        server, port = tls.server(settings.listen, enrolment.credentials)
        mesh.serve_on(server)
        await server.start()
        stack.push_async_callback(server.stop, None)
        log.info("%s listens for its neighbours on port %s", site, port, extra={"site": site})
        return addresses.advertised(settings.listen, port, settings.advertise)

    async def _monitor(self, stack: AsyncExitStack, listen: str, agent: Agent, site: Site) -> None:
        from loadmesh_node.monitor import monitoring

        listener = Listener(Reception(), listen)
        with socket.create_server((INSIDE, 0)) as spare:
            port = spare.getsockname()[1]
        stack.enter_context(monitoring(f"{INSIDE}:{port}", lambda: agent.status, lambda: self._connected, site.budget))
        await stack.enter_async_context(listener.leading_to(port))

    async def _watch_data(self, site: Site, agent: Agent) -> None:
        reported = None
        while True:
            try:
                if await site.refresh() or reported != "":
                    agent.data_read()
                reported = ""
            except Exception as error:
                if str(error) != reported:
                    agent.data_read(log_failure(error, "Cannot read and label the data"))
                reported = str(error)
            await asyncio.sleep(self._settings.watch_seconds)

    async def _stay_in_contact(self, enrolment: Enrolment, agent: Agent, mesh: Mesh) -> None:
        reported, proxy = False, self._settings.tunnel
        while True:
            async with tls.channel(
                enrolment.control_address, COORDINATOR_HOST, enrolment.credentials, proxy
            ) as channel:
                relaying = asyncio.create_task(mesh.relay_over(channel))
                try:
                    async for directive in ControlStub(channel).Session(agent.statuses()):
                        if not self._connected:
                            log.info("In contact with the coordinator at %s", enrolment.control_address)
                        self._connected, reported = True, False
                        agent.follow(directive)
                except grpc.aio.AioRpcError as error:
                    if error.code() in (
                        grpc.StatusCode.PERMISSION_DENIED,
                        grpc.StatusCode.FAILED_PRECONDITION,
                    ):
                        raise LoadmeshError(f"The coordinator refused this node: {error.details()}") from None
                    if not reported:
                        log.warning(
                            "No contact with the coordinator at %s: %s",
                            enrolment.control_address,
                            error.details(),
                        )
                        reported = True
                finally:
                    relaying.cancel()
                    stop_if_cancelled()
            self._connected = False
            await asyncio.sleep(_REDIAL_SECONDS)
