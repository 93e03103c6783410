"""A federation in one process: the production code at every site, with plain addition in place of the network."""

from collections.abc import Callable, Collection, Coroutine, Generator, Sequence
from typing import Any, TypeVar

import numpy as np

from loadmesh.analysis.local_segments import local_segments
from loadmesh.consensus.masks import Words
from loadmesh.federation.checks import Check
from loadmesh.federation.customers import Customers
from loadmesh.federation.part import Part
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Model
from loadmesh.privacy.accounting import Terms
from loadmesh.privacy.door import Door

T = TypeVar("T")


class _Sum:
    def __init__(self, kind: str, words: Words, cost: float) -> None:
        self.kind, self.words = kind, words

    def __await__(self) -> Generator["_Sum", Words, Words]:
        return (yield self)


class InProcessFederation:
    """`random_bytes` keys the noise. `seen` collects every total, with the kind of sum that it is."""

    def __init__(self, sites: Sequence[Any], random_bytes: Callable[[int], bytes], members: int = 0) -> None:
        self.sites = sites
        self.seen: list[tuple[str, Words]] = []
        self._random_bytes, self._members = random_bytes, members

    def each(self, terms: Terms, work: Callable[[int, Door], Coroutine[Any, Any, T]]) -> list[T]:
        """Run `work(index, door)` at every site in lock step, with no event loop, and return their results."""

        async def site(index: int) -> T:
            key = self._random_bytes(32)
            door = Door(_Sum, terms, key, sites=len(self.sites), members=self._members, leads=index == 0)
            return await work(index, door)

        running, total = [site(index) for index in range(len(self.sites))], None
        while True:
            sent, results = [], []
            for each in running:
                try:
                    sent.append(each.send(total))
                except StopIteration as finished:
                    results.append(finished.value)
            if not sent:
                return results
            total = np.add.reduce([one.words for one in sent], dtype=np.uint32)
            self.seen.append((sent[0].kind, total))

    def models(
        self, settings: FitSettings, previous: Model | None = None, confirmed: Collection[Check] = ()
    ) -> list[Model]:
        """Fit, and return each site's copy of the model. The first is the leader's."""

        def work(index: int, door: Door) -> Coroutine[Any, Any, Model]:
            site = Customers(self.sites[index], settings.features)
            vote = local_segments(site.vectors, settings).peaks if door.exact else None
            return Part(str(index), site, settings, door, previous, confirmed, vote).take("fit")

        return self.each(Terms.of(settings.epsilon), work)
