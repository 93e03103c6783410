"""Global sums of real numbers, and values that one site works out for all, on top of sums of words."""

import math
import zlib
from collections.abc import Awaitable, Callable
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from loadmesh.arrays import Floats
from loadmesh.consensus.masks import Words
from loadmesh.consensus.words import from_words, to_words
from loadmesh.errors import InputError, LoadmeshError
from loadmesh.limits import MAX_CUSTOMERS, MAX_MESSAGE_BYTES, MAX_SITES
from loadmesh.stored import Record

R = TypeVar("R", bound=Record)
# Adds words across all sites. The text says what kind of sum it is, for the site's disclosure log.
AddWords = Callable[[str, Words], Awaitable[Words]]


class Quantity(NamedTuple):
    """Sums over customers, each of whom adds at most `bound` in size. No bound means whole counts."""

    values: ArrayLike
    bound: float | None = None


class Totals:
    """One site's view of the federation's sums. All sites must make the same calls in the same order."""

    def __init__(self, add: AddWords, *, leads: bool, own_customers: int, customers: int) -> None:
        self._add = add
        self._leads = leads
        self._own_customers = own_customers
        self.customers = customers

    @classmethod
    async def begin(cls, add: AddWords, own_customers: int, *, leads: bool) -> "Totals":
        """Count the customers, which sets the fixed-point scale of every later sum."""
        customers = int((await add("customer count", np.array([own_customers], np.uint32)))[0])
        if customers > MAX_CUSTOMERS:
            raise InputError(f"A run takes at most {MAX_CUSTOMERS:,} customers.", code="too_many_customers")
        return cls(add, leads=leads, own_customers=own_customers, customers=customers)

    async def sum(self, kind: str, *quantities: Quantity) -> list[Floats]:
        """The totals, shaped like the quantities and the same at every site, bit for bit."""
        arrays = [np.asarray(quantity.values, np.float64) for quantity in quantities]
        *firsts, length = accumulate([array.size for array in arrays], initial=0)
        scales = [self._scale(quantity.bound) for quantity in quantities]
        words = np.empty(length, np.uint32)
        for array, first, scale, (_, bound) in zip(arrays, firsts, scales, quantities, strict=True):
            if not to_words(array.ravel(), scale, (bound or 1) * self._own_customers * (1 + 1e-9), words, first):
                raise LoadmeshError(f"A value in the sum of {kind} is out of bounds.", code="out_of_bounds")
        words = await self._add(kind, words)
        totals: list[Floats] = [np.empty(array.shape) for array in arrays]
        for total, first, scale in zip(totals, firsts, scales, strict=True):
            from_words(words, first, scale, total.ravel())
        return totals

    async def share(self, kind: str, record: type[R], compute: Callable[[], R]) -> R:
        """The leader's `compute()`, at every site. For what linear algebra gives differently on each CPU."""
        packed = zlib.compress(compute().model_dump_json().encode()) if self._leads else b""
        size = int((await self._add(f"size of {kind}", np.array([len(packed)], np.uint32)))[0])
        try:
            if 2 * size + 64 > MAX_MESSAGE_BYTES:
                raise zlib.error(f"{size} bytes is too large")
            words = await self._add(kind, np.frombuffer(packed.ljust(size + -size % 4, b"\0"), "<u4"))
            text = zlib.decompressobj().decompress(words.astype("<u4").tobytes(), 8 * MAX_MESSAGE_BYTES)
            return record.model_validate_json(text)
        except (zlib.error, ValidationError) as error:
            raise LoadmeshError(f"The leading site shared malformed {kind}: {error}", code="bad_sum") from error

    def _scale(self, bound: float | None) -> float:
        """The largest power of two at which the total, rounded at each site, fits in 31 bits."""
        if bound is None:
            return 1.0
        return math.ldexp(1.0, math.frexp((2**31 - 4 * MAX_SITES) / (bound * self.customers))[1] - 1)
