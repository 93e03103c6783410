"""A network that delays, repeats, reorders, loses and blocks messages."""

import asyncio
from collections import Counter

from tests.simulator.clock import now

COORDINATOR = "coordinator"


class Network:
    def __init__(self, rng, delay=0.01, loss=0.0, duplication=0.0):
        self.rng = rng
        self.delay, self.loss, self.duplication = delay, loss, duplication
        self.blocks = Counter()
        self.messages = 0
        self.triggers = []  # (message count, action)
        self.tamper = lambda sender, frame: frame

    def is_open(self, a, b):
        return not self.blocks[frozenset((a, b))]

    def block(self, pairs, seconds=None):
        pairs = Counter(map(frozenset, pairs))
        self.blocks += pairs
        if seconds is not None:
            asyncio.get_running_loop().call_later(seconds, self.blocks.subtract, pairs)

    def post(self, a, b, deliver):
        """A mesh frame. This is harsher than a stream, which keeps order and never repeats."""
        self.count()
        if self.is_open(a, b) and self.rng.random() >= self.loss:
            for _ in range(1 + (self.rng.random() < self.duplication)):
                asyncio.get_running_loop().call_later(self.latency(), deliver)

    def latency(self):
        return self.delay * self.rng.uniform(0.2, 2)

    def count(self):
        self.messages += 1
        while self.triggers and self.triggers[0][0] <= self.messages:
            asyncio.get_running_loop().call_soon(self.triggers.pop(0)[1])


class Stream:
    """A node's control stream: ordered in each direction, and broken by the first message that it loses."""

    def __init__(self, network, site):
        self._network = network
        self._site = site
        self._free_at = {}
        self.broken = asyncio.Event()

    def post(self, direction, deliver):
        network = self._network
        network.count()
        if not network.is_open(self._site, COORDINATOR) or network.rng.random() < network.loss / 4:
            self.broken.set()
        for _ in range(1 + (network.rng.random() < network.duplication)):
            at = self._free_at[direction] = max(now() + network.latency(), self._free_at.get(direction, 0) + 1e-6)
            asyncio.get_running_loop().call_at(at, lambda: self.broken.is_set() or deliver())
