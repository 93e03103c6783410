"""The site's privacy budget: its own limits, and its ledger, which is saved before anything is sent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loadmesh.errors import LoadmeshError, option
from loadmesh.model import codes
from loadmesh.privacy.accounting import Terms
from loadmesh.privacy.door import Door
from loadmesh.privacy.ledger import Charge, Ledger, Limits, Standing
from loadmesh_node.task import Task

# All attempts at one run may together cost this many times its price: enough for a fit to be resumed twice.
MOST_FOR_A_RUN = 2.1
_RUN_SECONDS = 7 * 86_400


class Budget:
    def __init__(
        self, limits: Limits, ledger: Ledger, save: Callable[[Ledger], None], now: Callable[[], float]
    ) -> None:
        self.limits, self.ledger = limits, ledger
        self.news = ""  # what the coordinator's copy lacks, as JSON
        self._save, self._now = save, now
        self._copy: Ledger | None = None

    @property
    def standing(self) -> Standing:
        return self.ledger.standing(self.limits, self._now())

    def hear(self, copy: str) -> None:
        """Take the union with the coordinator's copy. It is saved with the next charge."""
        self._copy = Ledger.model_validate_json(copy)
        self._become(self.ledger.joined(self._copy, other_is_the_sites=False))

    def check(self, terms: Terms) -> None:
        if code := self.ledger.refusal(terms, self.limits, self._now()):
            name = "budget" if code == "over_budget" else "max_epsilon"
            raise LoadmeshError(
                f"This site {codes.reason(code)}: it has {option(name, getattr(self.limits, name))}.", code=code
            )

    @contextmanager
    def spending(self, key: bytes, task: Task, terms: Terms, door: Door) -> Iterator[None]:
        """Charge the most that the attempt can cost, and settle that to what went through the door."""
        self.check(terms)
        # Class profiles come on top of a fit, in the same run.
        price = task.terms._replace(fraction=task.terms.fraction + (task.stage == "profiles")).price
        if self.ledger.of_run(task.run, self._now() - _RUN_SECONDS) + terms.price > MOST_FOR_A_RUN * price:
            raise LoadmeshError(codes.RUN_FAULTS["too_costly"], code="too_costly")
        charge = Charge.in_full(task.run, self._now(), terms)
        self._save(charged := self.ledger.charged(key, charge))
        self._become(charged)
        try:
            yield
        finally:
            settled = charge.model_copy(update={"rho": door.spent, "delta": door.delta, "settled": True})
            self._become(self.ledger.charged(key, settled))
            self._save(self.ledger)

    def waive(self, key: bytes, run: int) -> None:
        """Nothing was sent under this key, whatever the coordinator has charged in advance."""
        self._become(self.ledger.charged(key, Charge(run=run, time=self._now(), rho=0, settled=True)))

    def _become(self, ledger: Ledger) -> None:
        self.ledger = ledger
        news = ledger.beyond(self._copy) if self._copy else None
        self.news = news.model_dump_json(exclude_defaults=True) if news and news.charges else ""
