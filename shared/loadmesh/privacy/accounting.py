"""Zero-concentrated privacy, in which costs add, and its conversion to (ε, δ).

A sum to which one customer adds a vector of length at most Δ, with Gaussian noise σ on each value, costs
ρ = Δ²/2σ². The conversion is that of Canonne, Kamath and Steinke (2020), Corollary 13.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, WrapValidator

DELTA = 1e-6
MOST_BY_DEFAULT = 4.0
# A fit's ε by default, from so many customers on.
_DEFAULTS = ((20_000, 1.0), (4_000, 2.0), (-math.inf, MOST_BY_DEFAULT))
# Every Rényi order gives a true bound, so a grid can only overstate ε, and this one by under a millionth.
_ORDERS = 1 + np.geomspace(1e-3, 1e5, 20_000)


def _plainly(value: object, validate: Callable[[object], object]) -> object:
    try:
        return validate(value)
    except ValueError:
        raise ValueError("ε is a number from 0.05 to 1000, or `off`") from None


Epsilon = Annotated[Annotated[float, Field(ge=0.05, le=1000)] | Literal["off"], WrapValidator(_plainly)]


def default_epsilon(customers: float) -> float:
    return next(epsilon for least, epsilon in _DEFAULTS if customers >= least)


def delta_for(customers: float) -> float:
    return float(f"{min(DELTA, 0.1 / max(customers, 1)):.2g}")


def _offsets(delta: float) -> np.ndarray:
    return np.log1p(-1 / _ORDERS) - np.log(delta * _ORDERS) / (_ORDERS - 1)


@cache
def epsilon_for(rho: float, delta: float = DELTA) -> float:
    return max(0.0, float((rho * _ORDERS + _offsets(delta)).min())) if rho else 0.0


@cache
def rho_for(epsilon: float, delta: float = DELTA) -> float:
    """Rounded down, which also makes it the same on every CPU."""
    return math.floor(1e9 * float(((epsilon - _offsets(delta)) / _ORDERS).max())) / 1e9


def noise_share(sites: int, members: int) -> float:
    """The share of the variance that each of a sum's sites adds, so that all but a third of the members add it all."""
    return 1 / max(1, sites - math.ceil(max(members, sites) / 3))


class Terms(NamedTuple):
    """What an attempt may spend: `fraction` of the ρ of a fit at `epsilon`, which None turns off."""

    epsilon: float | None
    fraction: float = 1.0
    by_size: bool = False  # the count may lower ε to the default for so many customers

    @classmethod
    def of(cls, asked: Epsilon | None, fraction: float = 1.0, most: float = MOST_BY_DEFAULT) -> "Terms":
        """`most` is the lowest of the sites' limits, which the default never passes."""
        if asked is None:
            return cls(min(most, MOST_BY_DEFAULT), fraction, by_size=True)
        return cls(None if asked == "off" else asked, fraction)

    @property
    def price(self) -> float:
        return self.fraction * rho_for(self.epsilon) if self.epsilon else 0.0
