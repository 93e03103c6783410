"""One node's part in one attempt: prepare, offer a fresh mask key, wait for the plan, make the sums, report."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from loadmesh.consensus.masked_sum import MaskedSum
from loadmesh.consensus.masks import MaskKey, Words
from loadmesh.consensus.weights import link_weights
from loadmesh.errors import LoadmeshError, PeerError, option
from loadmesh.features.seasons import is_year
from loadmesh.federation.checks import stop
from loadmesh.federation.part import Groundwork, Part
from loadmesh.federation.period import is_out_of_season
from loadmesh.federation.stages import fraction
from loadmesh.model.record import Model
from loadmesh.privacy.door import Door
from loadmesh.wire.service.noise_keys import NoiseKeys
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_node.budget import Budget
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


@dataclass(frozen=True)
class Means:
    """What a node brings to every attempt."""

    site: str
    work: SiteWork
    carrier: Carrier
    budget: Budget
    keys: NoiseKeys


class Attempt:
    """It lives until the coordinator moves on, because neighbours may still ask for its last frames."""

    def __init__(
        self, means: Means, request: pb.Attempt, changed: Callable[[], None], groundwork: Groundwork | None
    ) -> None:
        self.request = request
        self.groundwork = groundwork
        self._site, self._work, self._carrier = means.site, means.work, means.carrier
        self._budget, self._keys = means.budget, means.keys
        self._mask_key = MaskKey(means.keys.random_bytes(32))
        self._changed = changed
        self._progress = pb.Progress(attempt=request.id)
        self._plan: asyncio.Future[pb.Plan] = asyncio.get_running_loop().create_future()
        self._links: Links | None = None
        self._tasks = [asyncio.create_task(self._live())]

    @property
    def progress(self) -> pb.Progress:
        self._progress.has_groundwork = self.groundwork is not None
        if self._links:
            self._progress.steps, self._progress.bytes_sent = self._links.step, self._links.bytes_sent
        return self._progress

    def offer(self, plan: pb.Plan) -> None:
        if not self._plan.done():
            self._plan.set_result(plan)

    def close(self) -> list[asyncio.Task[None]]:
        if self._progress.phase == pb.Progress.READY:
            self._budget.waive(self._mask_key.public, self.request.run)
        for task in self._tasks:
            task.cancel()
        return self._tasks

    async def _live(self) -> None:
        progress = self._progress
        try:
            task = Task.of(self.request)
            self._budget.check(task.terms._replace(fraction=0))
            await self._work.consent(task, self._asking)
            progress.asking = False
            prepared = await self._work.prepare(task)
            progress.rows_mark = await self._work.compute(lambda: self._keys.mark(prepared.customers))
            progress.mask_key, progress.months[:] = self._mask_key.public, prepared.months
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

    def _asking(self) -> None:
        self._progress.asking = True
        self._changed()

    async def _take_part(self, task: Task, prepared: Prepared, plan: pb.Plan) -> Model:
        self._enter(pb.Progress.RUNNING)
        self._budget.waive(self._mask_key.public, task.run)
        others = [member.months for member in plan.members if member.months and member.site != self._site]
        if task.founder and "season" not in prepared.confirmed and is_out_of_season(prepared.months, others):
            fix = f"Use the same months at every site, or choose a period with {option('start')} and {option('end')}."
            raise stop("season", "The readings here are from another season than those of the other founders.", fix)
        masked_sum = self._connect(plan)

        async def add(kind: str, words: Words, cost: float) -> Words:
            self._work.disclose(task, kind, len(words), cost)
            self._progress.sum_kind = kind
            total = await masked_sum(words)
            self._progress.sums += 1
            return total

        terms, last = task.terms._replace(fraction=fraction(task.stage, plan.resume)), task.model
        key = self._keys.key(self._site, self.request, plan)
        sites, leads = len(plan.members), plan.leader == self._site
        door = Door(add, terms, key, sites=sites, members=plan.enrolled, leads=leads, compute=self._work.compute)
        published = Groundwork(basis=last.basis, summary=last.summary) if last and last.summary else None
        part = Part(
            self._site,
            prepared.customers,
            task.settings,
            door,
            last,
            prepared.confirmed,
            prepared.vote,
            plan.resume,
            self.groundwork or published,
            self._keep,
        )
        if task.stage == "fit":
            part = part.settled(is_year(member.months for member in plan.members))
        with self._budget.spending(self._mask_key.public, task, terms, door):
            return await part.take(task.stage)

    def _connect(self, plan: pb.Plan) -> MaskedSum:
        members = {member.site: member for member in plan.members}
        masks = self._mask_key.open(self._site, {name: m.mask_key for name, m in members.items()}, self.request.id)
        names = list(members)
        weights = link_weights([(names[link.a], names[link.b]) for link in plan.links]).get(self._site, {})
        self._links = links = Links(self.request.id, weights)
        self._tasks.append(asyncio.create_task(self._carrier(links, {name: members[name] for name in weights})))
        self._tasks.append(asyncio.create_task(_keep_time(links)))
        return MaskedSum(links.exchange, masks, weights, list(plan.schedule), len(members))

    def _keep(self, groundwork: Groundwork) -> None:
        self.groundwork = groundwork


async def _keep_time(links: Links) -> None:
    while True:
        await asyncio.sleep(TICK_SECONDS)
        links.tick()
