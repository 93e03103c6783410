"""A federation in one process: the production run at every site, with plain addition in place of the network."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from loadmesh.consensus.masks import Words
from loadmesh.consensus.totals import Totals
from loadmesh.federation.checks import Check
from loadmesh.federation.contribution import cluster_locally, contribute
from loadmesh.federation.run import Run
from loadmesh.federation.snapshot import Snapshot
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Model

T = TypeVar("T")


class InProcessFederation:
    """`seen` collects every total, with the kind of sum that it is."""

    def __init__(self, snapshots: Iterable[Snapshot]) -> None:
        self.snapshots = list(snapshots)
        self.seen: list[tuple[str, Words]] = []

    def each(self, settings: FitSettings, work: Callable[[int, Run], Awaitable[T]]) -> list[T]:
        """Run `work(index, run)` at every site, and return their results."""
        waiting: list[tuple[Words, asyncio.Future[Words]]] = []

        async def add(kind: str, words: Words) -> Words:
            waiting.append((words, future := asyncio.get_running_loop().create_future()))
            if len(waiting) == len(self.snapshots):
                total = np.add.reduce([words for words, _ in waiting], dtype=np.uint32)
                self.seen.append((kind, total))
                for _, each in waiting:
                    each.set_result(total)
                waiting.clear()
            return await future

        async def site(index: int, snapshot: Snapshot) -> T:
            contribution = contribute(snapshot, settings.features)
            totals = await Totals.begin(add, contribution.cohorts.customers, leads=index == 0)
            return await work(index, Run(contribution, settings, totals))

        async def everyone() -> list[T]:
            return await asyncio.gather(*(site(*pair) for pair in enumerate(self.snapshots)))

        return asyncio.run(everyone())

    def models(
        self,
        settings: FitSettings,
        previous: Model | None = None,
        solvers: Sequence[str] | None = None,
        confirmed: Collection[Check] = (),
    ) -> list[Model]:
        """Fit, and return each site's copy of the model. `solvers` has one for each site."""

        def work(index: int, run: Run) -> Awaitable[Model]:
            solver, rng = solvers[index] if solvers else settings.solver, np.random.default_rng(settings.seed)
            local = cluster_locally(self.snapshots[index], settings.features, solver, None, rng)
            return replace(run, previous=previous).fit(local, confirmed)

        return self.each(settings, work)
