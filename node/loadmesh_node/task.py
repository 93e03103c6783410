"""What the coordinator asks of a site, and what the protocol needs the site to do."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from loadmesh.errors import InputError, LoadmeshError
from loadmesh.federation.checks import Check
from loadmesh.federation.customers import Customers
from loadmesh.federation.stages import STAGES
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.privacy.accounting import Terms
from loadmesh.wire.v1 import control_pb2 as pb

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    run: int
    attempt: int
    stage: str
    settings: FitSettings
    model: Model | None
    terms: Terms
    founder: bool

    @classmethod
    def of(cls, attempt: pb.Attempt) -> "Task":
        settings = FitSettings.model_validate_json(attempt.settings)
        if settings.features.profile == "raw":
            raise InputError("The plan asks for the raw profile, which would expose customers' curves.")
        settings.features.require_known()
        model = Model.model_validate_json(attempt.model) if attempt.model else None
        if attempt.stage != "fit" and attempt.epsilon and not (model and model.privacy):
            raise LoadmeshError("The plan builds a private run on a model that is not private.", code="stale_plan")
        if attempt.stage != "fit" and model:
            settings = settings.model_copy(update={"features": model.settings.features})
        terms = Terms(attempt.epsilon or None, STAGES[attempt.stage].fraction, attempt.by_size)
        return cls(attempt.run, attempt.id, attempt.stage, settings, model, terms, attempt.founder)


class Publication(NamedTuple):
    model: Model
    summary: RunSummary
    founder: bool

    @classmethod
    def of(cls, message: pb.Publication) -> "Publication":
        model, summary = Model.model_validate_json(message.model), RunSummary.model_validate_json(message.summary)
        return cls(model, summary, message.founder)


class Prepared(NamedTuple):
    customers: Customers
    months: Sequence[int] = ()
    vote: int | None = None
    confirmed: Collection[Check] = ()


class SiteWork(Protocol):
    """The slow work, which must not hold up the event loop."""

    @property
    def months(self) -> Sequence[int]: ...
    async def consent(self, task: Task, asking: Callable[[], None]) -> None: ...
    async def prepare(self, task: Task) -> Prepared: ...
    async def compute(self, work: Callable[[], T], /) -> T: ...
    async def adopt(self, publication: Publication) -> None: ...
    async def preview(self, draft: Publication | None) -> None: ...
    def disclose(self, task: Task, kind: str, values: int, cost: float) -> None: ...
