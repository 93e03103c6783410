"""One node's part in one attempt: prepare, offer a fresh mask key, wait for the plan, make the sums, report."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from loadmesh.consensus.masked_sum import MaskedSum
from loadmesh.consensus.masks import MaskKey, Words
from loadmesh.consensus.totals import Totals
from loadmesh.consensus.weights import link_weights
from loadmesh.errors import LoadmeshError, PeerError
from loadmesh.federation.reference import publish_reference
from loadmesh.federation.run import Checkpoint, LazyCheckpoint, Run
from loadmesh.stored import Record
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_node.network.links import TICK_SECONDS, Links
from loadmesh_node.task import Prepared, SiteWork, Task

log = logging.getLogger(__name__)

# Moves the links' frames to and from these neighbours until it is cancelled.
Carrier = Callable[[Links, Mapping[str, pb.Plan.Member]], Coroutine[Any, Any, None]]


def log_failure(error: Exception, doing: str, **fields: object) -> str:
    """Log the whole story here, and return the code, which is all that may leave the site."""
    expected = isinstance(error, LoadmeshError | OSError)
    code = error.code if isinstance(error, LoadmeshError) else "cannot_write" if expected else "failed"
    log.error(
        "%s: %s",
        doing,
        error,
        exc_info=None if expected else error,
        extra={"code": code, "error": error} | fields,
    )
    return code


class Attempt:
    """It lives until the coordinator moves on, because neighbours may still ask for its last frames."""

    def __init__(
        self,
        site: str,
        request: pb.Attempt,
        work: SiteWork,
        carrier: Carrier,
        mask_key: MaskKey,
        changed: Callable[[], None],
        checkpoint: LazyCheckpoint | None,
    ) -> None:
        self.request = request
        self.checkpoint = checkpoint
        self._site = site
        self._work = work
        self._carrier = carrier
        self._mask_key = mask_key
        self._changed = changed
        self._progress = pb.Progress(attempt=request.id)
        self._plan: asyncio.Future[pb.Plan] = asyncio.get_running_loop().create_future()
        self._links: Links | None = None
        self._tasks = [asyncio.create_task(self._live())]

    @property
    def progress(self) -> pb.Progress:
        self._progress.has_checkpoint = self.checkpoint is not None
        if self._links:
            self._progress.steps, self._progress.bytes_sent = self._links.step, self._links.bytes_sent
        return self._progress

    def offer(self, plan: pb.Plan) -> None:
        if not self._plan.done():
            self._plan.set_result(plan)

    def close(self) -> list[asyncio.Task[None]]:
        for task in self._tasks:
            task.cancel()
        return self._tasks

    async def _live(self) -> None:
        progress = self._progress
        try:
            task = Task.of(self.request)
            if task.stage == pb.Attempt.ASSESS:
                await self._assess(task)
            else:
                prepared = await self._work.prepare(task)
                progress.mask_key = self._mask_key.public
                self._enter(pb.Progress.READY)
                progress.result = (await self._take_part(task, prepared, await self._plan)).model_dump_json()
            self._enter(pb.Progress.DONE)
        except Exception as error:
            progress.failure = log_failure(error, f"Run {self.request.run}", attempt=self.request.id)
            progress.blamed = error.peer if isinstance(error, PeerError) else ""
            self._enter(pb.Progress.FAILED)
        if self._links:
            self._links.finished = True

    def _enter(self, phase: pb.Progress.Phase) -> None:
        self._progress.phase = phase
        self._changed()

    async def _assess(self, task: Task) -> None:
        assert task.model and task.reference
        before, after, objection = await self._work.assess(task.model, task.reference)
        self._work.disclose(task, "MMD", 1 if after is None else 2, None)
        self._progress.MergeFrom(pb.Progress(mmd_before=before, mmd_after=after))
        if objection:
            raise objection

    async def _take_part(self, task: Task, prepared: Prepared, plan: pb.Plan) -> Record:
        self._enter(pb.Progress.RUNNING)
        masked_sum = self._connect(plan)
        cohorts = prepared.contribution.cohorts
        smallest = int(cohorts.counts.min())

        async def add(kind: str, words: Words) -> Words:
            self._work.disclose(task, kind, len(words), smallest)
            self._progress.sum_kind = kind
            total = await masked_sum(words)
            self._progress.sums += 1
            return total

        totals = await Totals.begin(add, cohorts.customers, leads=plan.leader == self._site)
        run = Run(
            prepared.contribution, task.settings, totals, task.model, prepared.adapter, self._keep, self._work.compute
        )
        if task.stage == pb.Attempt.FIT:
            assert prepared.local
            resumed = await run.resume(self._kept) if plan.resume else None
            model = resumed or await run.fit(prepared.local, prepared.confirmed)
            await self._work.contributed(model)
            return model
        assert task.model
        if task.stage == pb.Attempt.REFERENCE:
            return await publish_reference(prepared.contribution, task.model, totals, self._work.compute)
        return await run.join(task.model, task.reference)

    def _connect(self, plan: pb.Plan) -> MaskedSum:
        members = {member.site: member for member in plan.members}
        masks = self._mask_key.open(self._site, {name: m.mask_key for name, m in members.items()}, self.request.id)
        names = list(members)
        weights = link_weights([(names[link.a], names[link.b]) for link in plan.links]).get(self._site, {})
        self._links = links = Links(self.request.id, weights)
        self._tasks.append(asyncio.create_task(self._carrier(links, {name: members[name] for name in weights})))
        self._tasks.append(asyncio.create_task(_keep_time(links)))
        return MaskedSum(links.exchange, masks, weights, list(plan.schedule), len(members))

    def _keep(self, checkpoint: LazyCheckpoint) -> None:
        self.checkpoint = checkpoint

    def _kept(self) -> Checkpoint:
        if self.checkpoint is None:
            raise LoadmeshError("The plan resumes from a checkpoint that this node lacks.", code="stale_plan")
        return self.checkpoint()


async def _keep_time(links: Links) -> None:
    while True:
        await asyncio.sleep(TICK_SECONDS)
        links.tick()
