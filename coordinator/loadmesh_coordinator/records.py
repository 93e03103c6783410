"""What the coordinator keeps, and its API shows."""

from datetime import datetime
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from loadmesh.consensus.shapes import Shape
from loadmesh.federation.stages import Kind
from loadmesh.limits import MAX_SITES
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Period
from loadmesh.model.run_summary import Join
from loadmesh.privacy.accounting import Terms
from loadmesh.stored import Record
from loadmesh.wire.site_names import SiteName

Link = tuple[SiteName, SiteName]
EventCode = Literal["opened", "ready", "note"]
Role = Literal["admin", "read-only"]
# FastAPI needs the validator of a request's body to be built beforehand.
REQUEST = ConfigDict(extra="forbid", defer_build=False)


class Member(Record):
    name: str
    key_id: str
    founder: bool = Field(description="Founders make the basis; any other site joins by transfer")
    enrolled_at: datetime
    removed_at: datetime | None = None
    last_contact: datetime | None = None
    join_cancelled: bool = Field(False, description="If so it waits for the operator's next run, which joins it")


class Invitation(Record):
    name: str
    founder: bool
    expires_at: datetime
    used: bool = False


class ApiToken(Record):
    label: str
    role: Role
    created_at: datetime


class AuditEntry(Record):
    id: int
    time: datetime
    actor: str
    action: str
    detail: str


class RunRequest(FitSettings):
    """What is left out is as in the last run, apart from `k`, `choose_k`, the period, `refit` and `draft`."""

    model_config = REQUEST

    topology: Shape | list[Link] | None = Field(None, description="By default, the federation's allowed links")
    quorum: int | None = Field(None, ge=1, le=MAX_SITES, description="By default a majority, and at least 3")
    refit: bool = Field(False, description="Start a new generation, where the run would be an update")
    draft: bool = Field(False, description="Hold the result for approval")

    @model_validator(mode="after")
    def _profile_can_be_shared(self) -> Self:
        if self.features.profile == "raw":
            raise ValueError("the raw profile would expose customers' curves; it is for `loadmesh cluster` only")
        return self

    @property
    def settings(self) -> FitSettings:
        return FitSettings(**{name: getattr(self, name) for name in FitSettings.model_fields})


class PlannedMember(Record):
    address: str
    key_id: str
    mask_key: str
    months: list[int] = Field([], description="Of its readings, each as 12 × year + month − 1")
    rows_mark: str = ""


class Plan(Record):
    members: dict[str, PlannedMember]
    links: list[tuple[str, str]]
    schedule: list[float]
    leader: str
    resume: bool
    salt: str = ""
    enrolled: int = 0


class Attempt(Record):
    id: int
    sites: list[str]
    opened_at: datetime
    plan: Plan | None = Field(None, description="Made once every site is ready")


class Event(Record):
    time: datetime
    text: str
    code: EventCode = Field("note", description="All but a note are routine")


class Run(Record):
    id: int
    kind: Kind
    state: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    request: RunRequest
    newcomers: list[str] = Field([], description="The sites to be joined by transfer")
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    stage: str | None = None
    terms: Terms | None = Field(None, description="What the current stage may spend")
    expected: list[str] = Field([], description="The sites that the current stage began with")
    attempt: Attempt | None = None
    attempts: int = 0
    retries: int = Field(0, description="Attempts in this stage that failed with no site or link to blame")
    missing: dict[str, str] = Field({}, description="Sites left out, each with a failure code")
    cut: list[tuple[str, str]] = Field([], description="Links that failed, and are routed around")
    links: list[tuple[str, str]] = []
    steps_per_sum: int = 0
    joins: list[Join] = []
    global_sums: int = 0
    bytes_sent: int = 0
    events: list[Event] = []
    error: str | None = None
    error_code: str | None = None
    version: int | None = Field(None, description="The model version that it committed")

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


class ModelVersion(Record):
    version: int
    run: int
    created_at: datetime
    k: int
    customers: int
    sites: list[str]
    missing: dict[str, str]
    parent: int | None = Field(None, description="The version that it was made from")
    generation: int = 1
    approved: bool = Field(True, description="It has been in force")
    period: Period | None = None
    epsilon: float | None = Field(None, description="Of its fit; none if it is not private")
    refit_advised: bool = False
