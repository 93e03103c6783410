"""What the coordinator asks of a site, and what the protocol needs the site to do."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from loadmesh.errors import InputError
from loadmesh.features.tca import Adapter
from loadmesh.federation.checks import Check
from loadmesh.federation.contribution import Contribution, LocalClusters
from loadmesh.federation.reference import Reference
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.wire.v1 import control_pb2 as pb

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    run: int
    attempt: int
    stage: int
    settings: FitSettings
    model: Model | None
    reference: Reference | None  # only a transferred site gets one

    @classmethod
    def of(cls, attempt: pb.Attempt) -> "Task":
        settings = FitSettings.model_validate_json(attempt.settings)
        if settings.features.profile == "raw":
            raise InputError("The plan asks for the raw profile, which would expose customers' curves.")
        model = Model.model_validate_json(attempt.model) if attempt.model else None
        reference = Reference.model_validate_json(attempt.reference) if attempt.reference else None
        return cls(attempt.run, attempt.id, attempt.stage, settings, model, reference)


class Publication(NamedTuple):
    model: Model
    reference: Reference | None
    summary: RunSummary

    @classmethod
    def of(cls, message: pb.Publication) -> "Publication":
        reference = Reference.model_validate_json(message.reference) if message.reference else None
        return cls(
            Model.model_validate_json(message.model),
            reference,
            RunSummary.model_validate_json(message.summary),
        )


class Prepared(NamedTuple):
    contribution: Contribution
    local: LocalClusters | None = None  # for a fit
    adapter: Adapter | None = None
    confirmed: Collection[Check] = ()


class Assessment(NamedTuple):
    mmd_before: float
    mmd_after: float | None
    objection: InputError | None


class SiteWork(Protocol):
    """The slow work, which must not hold up the event loop."""

    async def prepare(self, task: Task) -> Prepared: ...
    async def assess(self, model: Model, reference: Reference) -> Assessment: ...
    async def contributed(self, model: Model) -> None: ...
    async def compute(self, work: Callable[[], T], /) -> T: ...
    async def adopt(self, publication: Publication) -> None: ...
    def disclose(self, task: Task, kind: str, values: int, smallest_cohort: int | None) -> None: ...
