"""The work that a node does on its own data. It runs on one thread, in order, away from the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from loadmesh.features.profiles import PeriodProfiles
from loadmesh.federation.checks import check_summer_time
from loadmesh.federation.customers import Carry, Customers, shifting
from loadmesh.federation.stages import STAGES
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.unseen_seasons import with_swings
from loadmesh.model.year import Year
from loadmesh.privacy.ledger import Ledger
from loadmesh.readings.sources.paths import fingerprint
from loadmesh_node.budget import Budget
from loadmesh_node.consent import Consent
from loadmesh_node.data import Readings, SiteData
from loadmesh_node.erasure import customers_locked
from loadmesh_node.labelling import Labelling
from loadmesh_node.settings import NodeSettings
from loadmesh_node.state import Account, NodeState
from loadmesh_node.task import Prepared, Publication, Task

log = logging.getLogger(__name__)
T = TypeVar("T")


class Site:
    def __init__(self, settings: NodeSettings, state: NodeState) -> None:
        def save(ledger: Ledger) -> None:
            state.save_account(Account(limits=settings.limits, ledger=ledger, results=settings.results.absolute()))

        state.migrate()
        save(ledger := account.ledger if (account := state.account()) else Ledger())
        self.budget = Budget(settings.limits, ledger, save, time.time)
        self._settings, self._state, self._data = settings, state, SiteData(settings)
        self.labelling = Labelling(settings, state, self._data, self.budget)
        self._consent = Consent(state.folder)
        self._consent.withdraw()
        self._worker = ThreadPoolExecutor(1, "loadmesh-site")
        self._watched: str | None = ""  # the fingerprint of the data when it was last found good

    @property
    def months(self) -> Sequence[int]:
        return self._data.months

    async def refresh(self) -> bool:
        """Read the data if it has changed, and label it with the last model. Says whether it had changed."""
        return await self._off_loop(self._refresh)

    async def consent(self, task: Task, asking: Callable[[], None]) -> None:
        def tell() -> None:
            log.warning("Run %s waits for this site's consent. See `loadmesh consent`.", task.run)
            asking()

        if self._settings.approve == "manual":
            await self._consent.ask(task, self.budget.standing, tell)

    async def prepare(self, task: Task) -> Prepared:
        return await self._off_loop(lambda: self._prepare(task))

    async def compute(self, work: Callable[[], T], /) -> T:
        """On a thread of its own, since the neighbours wait for it and the worker may be deep in a file."""
        return await asyncio.to_thread(work)

    async def adopt(self, publication: Publication) -> None:
        await self._off_loop(lambda: self.labelling.adopt(publication))

    async def preview(self, draft: Publication | None) -> None:
        await self._off_loop(lambda: self.labelling.preview(draft))

    def disclose(self, task: Task, kind: str, values: int, cost: float) -> None:
        self._state.disclose(task.run, task.attempt, kind, values, cost if task.terms.epsilon else None)

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    async def _off_loop(self, work: Callable[[], T]) -> T:
        def locked() -> T:
            with customers_locked(self._state.folder):
                return work()

        return await asyncio.get_running_loop().run_in_executor(self._worker, locked)

    def _refresh(self) -> bool:
        mark, held = fingerprint(self._settings.data), self.labelling.held
        if changed := mark != self._watched:
            self._data.fresh(held.model.settings if held else FitSettings())
        self.labelling.keep_current(mark)
        self._watched = mark
        return changed

    def _prepare(self, task: Task) -> Prepared:
        labelling, model, confirmed = self.labelling, task.model, self._settings.confirm
        readings = (self._data.get if STAGES[task.stage].follows else self._data.fresh)(task.settings)
        check_summer_time(readings.load.inspection.clock_doubt, self._settings.confirm)
        log.info("Taking part in run %s (%s)", task.run, task.stage, extra={"run": task.run})
        profiles, months, held = readings.profiles, readings.months, labelling.held
        # Labels from an adapter depend on all of the site's customers, so no row may depend on them.
        baseline = (
            self._state.baseline(model, readings.load.meter_ids, adapted=False) if model and task.founder else None
        )
        if task.stage == "fit":
            vote = None if task.terms.epsilon else labelling.local_segments(task.settings, readings).peaks
            return Prepared(Customers(profiles, task.settings.features, baseline=baseline), months, vote, confirmed)
        assert model
        profiles = PeriodProfiles(*(with_swings(part, model) for part in profiles))
        if task.stage == "profiles":
            year = Year(readings.load.hourly, readings.load.first_day, self._data.calendar)
            return Prepared(Customers(profiles, task.settings.features, year=year))
        if task.stage == "assess":
            adapter = labelling.adapter(model, readings, afresh=True)
            return Prepared(Customers(profiles, task.settings.features, None if task.terms.epsilon else adapter))
        if held and held.outline and labelling.site in model.sites:
            labelling.check_new_data(held.outline, readings)
        else:
            labelling.newcomer(model, readings)
        own = model.model_copy(update=dict(self._data.calendar) | {"radius": None if task.founder else 1.0})
        steady, prior, _ = labelling.memory.recall(own, readings.load.meter_ids, readings.profiles)
        usable = task.founder or not task.terms.epsilon
        customers = Customers(
            profiles._replace(whole=with_swings(steady, model)),
            task.settings.features,
            self._carry(task, readings),
            prior if usable else None,
            baseline,
        )
        return Prepared(customers, months if task.stage == "update" else (), None, confirmed)

    def _carry(self, task: Task, readings: Readings) -> Carry | None:
        assert task.model
        if task.founder:
            return None
        if task.terms.epsilon:
            transfer = task.model.transfers[self.labelling.site]
            return shifting(transfer.shift, transfer.scale)
        return self.labelling.adapter(task.model, readings) or (lambda points: points)
