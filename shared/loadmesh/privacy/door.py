"""The one way out of a site. Code that builds a message is handed a door, and nothing else that can send.

The door clips each customer's row, adds the rows up, charges the cost, rounds to fixed point and adds this site's
share of the noise. The masked sum behind it then gives every site the noisy total, bit for bit. With no ε it does
the same with no clipping and no noise. All sites must make the same calls in the same order.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.consensus.masks import Words
from loadmesh.errors import InputError, LoadmeshError
from loadmesh.limits import MAX_CUSTOMERS, MAX_MESSAGE_BYTES, MAX_SITES
from loadmesh.privacy.accounting import DELTA, Terms, default_epsilon, delta_for, noise_share, rho_for
from loadmesh.privacy.noise import LEAST_SIGMA, Noise
from loadmesh.privacy.rows import Rows

T = TypeVar("T")
# Adds words across all sites. It is told the kind of sum and its cost in ρ, for the site's log of disclosures.
AddWords = Callable[[str, Words, float], Awaitable[Words]]

_COUNT_RHO = 4e-4
# Room in a word for so many standard deviations of noise, which are passed once in 10³² values.
_TAIL = 12
# With no noise a row is cut only at this many times its bound, so that the words cannot overflow.
_UNCLIPPED = 64
# Adding up so few rows takes less than handing them to a thread.
_FEW_CUSTOMERS = 2000


class Compute(Protocol):
    """Does work that grows with the site. A node takes it off its event loop, or it would seem dead meanwhile."""

    async def __call__(self, work: Callable[[], T], /) -> T: ...


async def inline(work: Callable[[], T], /) -> T:
    return work()


class Total(NamedTuple):
    values: Floats  # (groups, columns), or (groups, columns, columns) of products
    sigma: Floats  # for each group, the standard deviation of the noise on one value


class Door:
    def __init__(
        self,
        add: AddWords,
        terms: Terms,
        noise_key: bytes,
        *,
        sites: int,
        members: int,
        leads: bool,
        compute: Compute = inline,
    ) -> None:
        self.sites, self.leads, self.compute = sites, leads, compute
        self.epsilon, self.delta = terms.epsilon, DELTA
        self.exact = terms.epsilon is None
        self.longest = _UNCLIPPED if self.exact else 1
        self.customers = float(MAX_CUSTOMERS)  # at all sites; noisy
        self.spent = self.count_error = 0.0
        self._add, self._terms, self._noise = add, terms, Noise(noise_key)
        self._noise_share = noise_share(sites, members)
        self._limit = terms.price
        self._rho = min(max(_COUNT_RHO, 0.001 * terms.price), 0.02 * terms.price)  # what a share of 1 costs
        self._capacity = 1.5 * MAX_CUSTOMERS
        self._add_up: Compute = compute

    async def open(self, own_customers: int) -> None:
        """Count the customers, which settles ε, δ and the fixed-point scale of every later sum."""
        if own_customers <= _FEW_CUSTOMERS:
            self._add_up = inline
        everyone = Rows(np.ones((own_customers, 1)), 1.0, 1.0)
        (count,) = await self.sum("customer count", lambda: [everyone])
        if not -_TAIL * count.sigma[0] <= (customers := count.values.item()) <= MAX_CUSTOMERS:
            raise InputError(f"A run takes at most {MAX_CUSTOMERS:,} customers.", code="too_many_customers")
        self.customers, self._capacity = max(customers, 1.0), max(customers, 0) + _TAIL * count.sigma[0] + 1
        self.count_error = float(count.sigma[0])
        if self.epsilon:
            self.epsilon = min(self.epsilon, default_epsilon(customers)) if self._terms.by_size else self.epsilon
            self.delta = delta_for(customers)
            self._limit = self._terms.fraction * rho_for(self.epsilon, self.delta)
            self._rho = (self._limit - self.spent) / self._terms.fraction

    def sigma(self, share: float) -> float:
        """The noise on a total that is given this share, in units of its bound."""
        return 0.0 if self.exact else math.sqrt(self.sites * self._noise_share / (2 * share * self._rho))

    async def sum(self, kind: str, build: Callable[[], Sequence[Rows]]) -> list[Total]:
        parts, sums = await self._add_up(lambda: (parts := build(), [rows.added(self.longest) for rows in parts]))
        cost = self._rho * sum(rows.share for rows in parts)
        if self.spent + cost > self._limit * (1 + 1e-9):
            raise LoadmeshError(f"The sum of {kind} would cost more than the attempt was charged.")
        self.spent = min(self.spent + cost, self._limit)
        scales = [self._scale(rows) for rows in parts]
        sigmas = [self._own_sigma(rows, scale) for rows, scale in zip(parts, scales, strict=True)]
        sizes = [added.size for added in sums]
        steps = np.array(scales).repeat(sizes)
        own = np.rint(np.concatenate(sums, axis=None) * steps).astype(np.int64)
        if not self.exact:
            own += np.concatenate(list(map(self._noise.draw, sigmas, sizes)))
        values = (await self._add(kind, own.astype(np.uint32), cost)).view(np.int32) / steps
        totals, first = [], 0
        for rows, added, scale, sigma in zip(parts, sums, scales, sigmas, strict=True):
            total = rows.in_own_units(values[first : (first := first + added.size)].reshape(added.shape))
            unit = np.square(rows.bounds) if rows.products else rows.bounds
            totals.append(Total(total, math.sqrt(self.sites) * sigma / scale * unit))
        return totals

    async def share(self, kind: str, work: Callable[[], bytes], size: int | None = None) -> bytes:
        """The leader's `work()` at every site. It must follow from published totals alone, and so costs nothing."""
        own = await self.compute(work) if self.leads else b""
        if size is None:
            size = int((await self._add(f"size of {kind}", np.array([len(own)], np.uint32), 0))[0])
        if 2 * size + 64 > MAX_MESSAGE_BYTES:
            raise LoadmeshError(f"The leading site shared {size} bytes of {kind}, which is too many.", code="bad_sum")
        words = await self._add(kind, np.frombuffer(own.ljust(size + -size % 4, b"\0"), "<u4"), 0)
        return words.astype("<u4").tobytes()[:size]

    async def objections(self, objects: bool) -> int:
        """How many sites fail a check of their clock or unit. That is a failure's code: a fact about a site."""
        return int((await self._add("objections", np.array([objects], np.uint32), 0))[0])

    async def votes(self, choice: int, choices: int) -> dict[int, int]:
        """Sites for each choice. One customer can swing a site's vote, so there is none in a private run."""
        if not self.exact:
            raise LoadmeshError("A private run takes no votes.")
        votes = await self._add("votes", (np.arange(choices) == choice).astype(np.uint32), 0)
        return {number: int(sites) for number, sites in enumerate(votes) if sites}

    def _scale(self, rows: Rows) -> float:
        """The largest power of two at which the total fits in 31 bits, with its noise and each site's rounding."""
        most = self._capacity * _UNCLIPPED if self.exact else self._capacity + 2 * _TAIL * self.sigma(rows.share)
        return math.ldexp(1.0, math.frexp((2**31 - 4 * MAX_SITES) / most)[1] - 1)

    def _own_sigma(self, rows: Rows, scale: float) -> float:
        if self.exact:
            return 0.0
        # Rounding can move each value that a customer touches by up to one step more.
        sensitivity = scale * (1 + 1e-6) + math.sqrt(rows.width)
        return max(sensitivity * math.sqrt(self._noise_share / (2 * rows.share * self._rho)), LEAST_SIGMA)
