"""A site's part in one stage. The door is all that it has to send with."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from importlib import import_module

from loadmesh.features.basis import Basis
from loadmesh.federation.checks import Check
from loadmesh.federation.customers import Customers
from loadmesh.federation.stages import STAGES
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Model, Summary
from loadmesh.privacy.door import Door
from loadmesh.stored import Record


class Groundwork(Record):
    """What a fit publishes before it looks for segments. A later attempt, or another K, goes on from here."""

    basis: Basis
    summary: Summary


@dataclass(frozen=True)
class Part:
    name: str
    site: Customers
    settings: FitSettings
    door: Door
    model: Model | None = None  # the one that the stage sets out from
    confirmed: Collection[Check] = ()
    vote: int | None = None  # the site's own count of density peaks
    resume: bool = False  # go on from the leader's `groundwork`
    groundwork: Groundwork | None = None
    keep: Callable[[Groundwork], None] = lambda _: None

    def settled(self, on_a_year: bool) -> "Part":
        """With the features that a fit on these months has."""
        features = self.settings.features.settled(on_a_year)
        settings = self.settings.model_copy(update={"features": features})
        return replace(self, site=replace(self.site, settings=features), settings=settings)

    async def take(self, stage: str) -> Model:
        module, function = STAGES[stage].work.split(":")
        await self.door.open(len(self.site))
        model: Model = await getattr(import_module(f"loadmesh.federation.{module}"), function)(self)
        return model
