"""The node's side of the control protocol: directives in, status out. The caller owns the network."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from loadmesh.consensus.masks import MaskKey
from loadmesh.model.record import Model
from loadmesh.wire import PROTOCOL
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_node.attempt import Attempt, Carrier, log_failure
from loadmesh_node.task import Publication, SiteWork

HEARTBEAT_SECONDS = 1.0
_RETRY_SECONDS = 10


class Agent:
    def __init__(
        self, site: str, address: str, work: SiteWork, carrier: Carrier, random_bytes: Callable[[int], bytes]
    ) -> None:
        self._site = site
        self._work = work
        self._carrier = carrier
        self._random_bytes = random_bytes
        self._status = pb.Status(protocol=PROTOCOL, address=address)
        self._data_problem = self._adoption_problem = ""
        self._changed = asyncio.Event()
        self._attempt: Attempt | None = None
        self._adopting: tuple[str, asyncio.Task[None]] | None = None

    @property
    def status(self) -> pb.Status:
        progress = self._attempt.progress if self._attempt else None
        status = pb.Status(progress=progress, problem=self._data_problem or self._adoption_problem)
        status.MergeFrom(self._status)
        return status

    async def statuses(self) -> AsyncIterator[pb.Status]:
        """For one stream: the status now, on every change, and as a heartbeat."""
        while True:
            self._changed.clear()
            yield self.status
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._changed.wait()

    def data_read(self, problem: str = "") -> None:
        self._status.data_epoch = int.from_bytes(self._random_bytes(8)) | 1
        self._data_problem = problem
        self._changed.set()

    def holds(self, model: Model) -> None:
        self._status.model_version, self._status.model_digest = model.version, model.digest()
        self._changed.set()

    def follow(self, directive: pb.Directive) -> None:
        if directive.HasField("publication"):
            self._adopt_soon(directive.publication)
        request, last = directive.attempt, self._attempt
        if last and last.request.id != request.id:
            last.close()
            self._attempt = None
            self._changed.set()
        if request.id and not self._attempt:
            goes_on = last and (last.request.run, last.request.stage) == (request.run, request.stage)
            checkpoint = last.checkpoint if last and goes_on else None
            key = MaskKey(self._random_bytes(32))
            self._attempt = Attempt(self._site, request, self._work, self._carrier, key, self._changed.set, checkpoint)
        if self._attempt and request.HasField("plan"):
            self._attempt.offer(request.plan)

    async def close(self) -> None:
        tasks = [*(self._attempt.close() if self._attempt else ())]
        if self._adopting:
            self._adopting[1].cancel()
            tasks.append(self._adopting[1])
        await asyncio.gather(*tasks, return_exceptions=True)

    def _adopt_soon(self, message: pb.Publication) -> None:
        if self._adopting:
            model, task = self._adopting
            if model == message.model:
                return
            task.cancel()
        self._adopting = message.model, asyncio.create_task(self._adopt(message))

    async def _adopt(self, message: pb.Publication) -> None:
        """Keeps trying, since a full disk or missing data may be put right while the node runs."""
        while True:
            try:
                publication = Publication.of(message)
                await self._work.adopt(publication)
            except Exception as error:
                self._adoption_problem = log_failure(error, "Cannot take up the new model")
                self._changed.set()
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._adoption_problem = ""
                return self.holds(publication.model)
