"""What a site has spent. The site and the coordinator each keep a copy, and each takes the union with the other's.

An attempt is charged the most that it could cost before anything is sent. Only the site can settle that to what was
really spent, so neither a crash nor a restored backup hands anything back.
"""

import math
from collections.abc import Iterable
from typing import Annotated, NamedTuple

from pydantic import Field

from loadmesh.privacy.accounting import DELTA, Epsilon, Terms, epsilon_for, rho_for
from loadmesh.stored import Record, Versioned

YEAR_SECONDS = 365 * 86_400


class Charge(Record):
    run: int
    time: float = Field(description="Seconds since 1970")
    rho: float = Field(ge=0)
    delta: Annotated[float, Field(gt=0, lt=1)] = DELTA
    exact: bool = Field(False, description="Made with no noise, and so outside the guarantee")
    settled: bool = False

    @classmethod
    def in_full(cls, run: int, time: float, terms: Terms) -> "Charge":
        return cls(run=run, time=time, rho=terms.price, exact=terms.epsilon is None)


class Limits(Record):
    """A site's own policy. No plan can change it."""

    max_epsilon: Epsilon = 4.0
    budget: Epsilon = 10.0

    @property
    def most(self) -> float:
        return math.inf if self.max_epsilon == "off" else self.max_epsilon


class Spending(NamedTuple):
    rho: float
    delta: float
    exact_runs: int

    @property
    def epsilon(self) -> float:
        return epsilon_for(self.rho, self.delta)


class Standing(Record):
    """A site's budget as people are shown it. ε does not add up, so what is left is given as the ε of one fit."""

    limits: Limits
    epsilon_spent: float = Field(description="In the last 365 days")
    share_spent: float = Field(description="Of the budget, in ρ")
    epsilon_left: float | None = Field(description="Of the largest fit that the budget still has room for")
    lifetime_epsilon: float
    exact_runs: int = Field(description="Ever made with no noise; no ε covers them")


class Ledger(Versioned):
    charges: dict[str, Charge] = Field({}, description="By the site's mask key in that attempt, which never repeats")

    def joined(self, other: "Ledger", *, other_is_the_sites: bool) -> "Ledger":
        """The site's settled word stands. Otherwise the higher charge does."""
        sites, copy = (other, self) if other_is_the_sites else (self, other)
        charges = copy.charges | sites.charges
        for key, charge in copy.charges.items():
            if not charges[key].settled and charge.rho > charges[key].rho:
                charges[key] = charge
        return Ledger(charges=charges)

    def beyond(self, other: "Ledger") -> "Ledger":
        """What `other` would learn from this one, which is the site's."""
        joined = other.joined(self, other_is_the_sites=True).charges
        return Ledger(charges={key: charge for key, charge in joined.items() if other.charges.get(key) != charge})

    def charged(self, key: bytes, charge: Charge) -> "Ledger":
        return Ledger(charges=self.charges | {key.hex()[:32]: charge})

    def of_run(self, run: int, since: float) -> float:
        """`since` tells it from an earlier run of that number, before the coordinator went back to a backup."""
        return _added(charge for charge in self.charges.values() if charge.run == run and charge.time >= since).rho

    def last_year(self, now: float) -> Spending:
        return _added(charge for charge in self.charges.values() if charge.time > now - YEAR_SECONDS)

    def refusal(self, terms: Terms, limits: Limits, now: float) -> str | None:
        """The code of the limit that an attempt on these terms would pass."""
        if (terms.epsilon or math.inf) > limits.most:
            return "over_max_epsilon" if terms.epsilon else "not_private"
        return "over_budget" if terms.price > self._room(limits, now) + 1e-9 else None

    def standing(self, limits: Limits, now: float) -> Standing:
        year, ever, room = self.last_year(now), _added(self.charges.values()), self._room(limits, now)
        return Standing(
            limits=limits,
            epsilon_spent=round(year.epsilon, 3),
            share_spent=round(year.rho / (year.rho + room), 4),
            epsilon_left=None if room == math.inf else math.floor(1e3 * epsilon_for(room, year.delta) + 0.01) / 1e3,
            lifetime_epsilon=round(ever.epsilon, 3),
            exact_runs=ever.exact_runs,
        )

    def _room(self, limits: Limits, now: float) -> float:
        year = self.last_year(now)
        return math.inf if limits.budget == "off" else max(rho_for(limits.budget, year.delta) - year.rho, 0)


def _added(charges: Iterable[Charge]) -> Spending:
    each = list(charges)
    exact_runs = len({charge.run for charge in each if charge.exact})
    return Spending(math.fsum(c.rho for c in each), min((c.delta for c in each), default=DELTA), exact_runs)
