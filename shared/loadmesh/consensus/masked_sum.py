"""The exact sum of every site's 32-bit words.

Each site masks its words, the sites average them in float64 by a schedule, and the average times the number of
sites rounds to the sum, in which the masks cancel. A last word checks the others.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.consensus.masks import Masks, Words
from loadmesh.errors import LoadmeshError, PeerError

# Send a payload to every neighbour and return theirs for the same step.
Exchange = Callable[[bytes], Awaitable[Mapping[str, bytes]]]


class MaskedSum:
    def __init__(
        self,
        exchange: Exchange,
        masks: Masks,
        weights: Mapping[str, float],
        schedule: Sequence[float],
        sites: int,
    ) -> None:
        self._exchange = exchange
        self._masks = masks
        self._neighbours = list(weights)
        self._weights = np.array(list(weights.values()))
        self._schedule = schedule
        self._sites = sites

    async def __call__(self, words: Words) -> Words:
        checked = np.empty(len(words) + 1, np.uint32)
        checked[:-1] = words
        checked[-1] = (_check(words) + 1) % 2**32
        # The first step carries whole numbers, which need half the bytes.
        sent = (checked + self._masks.take(len(checked))).astype("<i4")
        value = sent.astype("<f8")
        for step in self._schedule:
            received = self._decode(await self._exchange(sent.tobytes()), sent)
            sent = value = value + self._weights @ (received - value) / step
        unrounded = value * self._sites
        rounded = np.rint(unrounded)
        if np.abs(unrounded - rounded).max() < 0.25 and np.abs(rounded).max() <= 2**31 * self._sites:
            total = rounded.astype(np.int64).astype(np.uint32)
            if int(total[-1]) == (_check(total[:-1]) + self._sites) % 2**32:
                return total[:-1]
        raise LoadmeshError("A global sum failed its check: some site sent wrong numbers.", code="bad_sum")

    def _decode(self, payloads: Mapping[str, bytes], like: np.ndarray) -> Floats:
        for peer in self._neighbours:
            if len(payloads[peer]) != like.nbytes:
                raise PeerError(peer, f"sent {len(payloads[peer])} bytes where {like.nbytes} were due")
        joined = b"".join([payloads[peer] for peer in self._neighbours])
        received = np.frombuffer(joined, like.dtype).reshape(-1, len(like))
        if like.dtype.kind == "f" and not (sound := (np.abs(received) < 2.0**64).all(axis=1)).all():
            raise PeerError(self._neighbours[sound.argmin()], "sent a value that is NaN or out of range")
        return received


def _check(words: Words) -> int:
    """Linear modulo 2³², so the sites' checks add up to the total's. Odd factors catch any one wrong word."""
    return int(_factors(len(words)) @ words)


@lru_cache(maxsize=16)
def _factors(length: int) -> Words:
    return (np.arange(length, dtype=np.uint32) * np.uint32(2654435762)) | np.uint32(1)
