"""The exact sum of every site's 32-bit words.

Each site masks its words, the sites average them in float64 by a schedule, and the average times the number of
sites rounds to the sum, in which the masks cancel. A last word checks the others.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence

import numpy as np

from loadmesh.consensus.masks import Masks, Words
from loadmesh.consensus.words import average, seal, unseal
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
        # The first step carries whole numbers, which need half the bytes.
        sent: np.ndarray = np.empty(len(words) + 1, "<i4")
        value = np.empty(len(sent), "<f8")
        seal(words, self._masks.take(len(sent)), sent, value)
        for step in self._schedule:
            received = self._decode(await self._exchange(sent.tobytes()), sent)
            if (faulty := average(value, received, self._weights, step)) >= 0:
                raise PeerError(self._neighbours[faulty], "sent a value that is NaN or out of range")
            sent = value
        total = np.empty(len(words), np.uint32)
        if not unseal(value, self._sites, total):
            raise LoadmeshError("A global sum failed its check: some site sent wrong numbers.", code="bad_sum")
        return total

    def _decode(self, payloads: Mapping[str, bytes], like: np.ndarray) -> np.ndarray:
        for peer in self._neighbours:
            if len(payloads[peer]) != like.nbytes:
                raise PeerError(peer, f"sent {len(payloads[peer])} bytes where {like.nbytes} were due")
        return np.frombuffer(b"".join([payloads[peer] for peer in self._neighbours]), like.dtype)
