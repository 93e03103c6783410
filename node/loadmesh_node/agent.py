"""The node's side of the control protocol: directives in, status out. The caller owns the network."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from loadmesh.model.record import Model
from loadmesh.wire import PROTOCOL
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_node.attempt import Attempt, Means, log_failure
from loadmesh_node.task import Publication

HEARTBEAT_SECONDS = 1.0
_RETRY_SECONDS = 10


class Agent:
    def __init__(self, address: str, means: Means) -> None:
        self._means = means
        self._status = pb.Status(protocol=PROTOCOL, address=address, limits=means.budget.limits.model_dump_json())
        self._problems = {"data": "", "model": "", "draft": ""}
        self._changed = asyncio.Event()
        self._attempt: Attempt | None = None
        self._taking: dict[str, tuple[str, asyncio.Task[None]]] = {}

    @property
    def status(self) -> pb.Status:
        status = pb.Status(
            progress=self._attempt.progress if self._attempt else None,
            problem=next(filter(None, self._problems.values()), ""),
            ledger=self._means.budget.news,
            months=self._means.work.months,
        )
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
        self._status.data_epoch = int.from_bytes(self._means.keys.random_bytes(8)) | 1
        self._problems["data"] = problem
        self._changed.set()

    def holds(self, model: Model) -> None:
        self._status.model_version, self._status.model_digest = model.version, model.digest()
        self._changed.set()

    def follow(self, directive: pb.Directive) -> None:
        self._means.budget.hear(directive.ledger)
        if directive.HasField("publication"):
            self._take_soon("model", directive.publication)
        if directive.HasField("draft") or not directive.draft_version:
            self._take_soon("draft", directive.draft)
        request, last = directive.attempt, self._attempt
        if last and last.request.id != request.id:
            last.close()
            self._attempt = None
        if request.id and not self._attempt:
            goes_on = last and (last.request.run, last.request.stage) == (request.run, request.stage)
            self._attempt = Attempt(
                self._means, request, self._changed.set, last.groundwork if last and goes_on else None
            )
        if self._attempt and request.HasField("plan"):
            self._attempt.offer(request.plan)
        if self._means.budget.news or last is not self._attempt:
            self._changed.set()

    async def close(self) -> None:
        tasks = [*(self._attempt.close() if self._attempt else ()), *(task for _, task in self._taking.values())]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _take_soon(self, slot: str, message: pb.Publication) -> None:
        if slot in self._taking:
            model, task = self._taking[slot]
            if model == message.model:
                return
            task.cancel()
        self._taking[slot] = message.model, asyncio.create_task(self._take(slot, message))

    async def _take(self, slot: str, message: pb.Publication) -> None:
        """Keeps trying, since a full disk or missing data may be put right while the node runs."""
        while True:
            try:
                publication = Publication.of(message) if message.model else None
                if slot == "draft":
                    await self._means.work.preview(publication)
                    self._status.draft_version = publication.model.version if publication else 0
                elif publication:
                    await self._means.work.adopt(publication)
                    self.holds(publication.model)
                self._problems[slot] = ""
                return self._changed.set()
            except Exception as error:
                self._problems[slot] = log_failure(error, f"Cannot take up the new {slot}")
                self._changed.set()
                await asyncio.sleep(_RETRY_SECONDS)
