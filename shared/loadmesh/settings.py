"""What an operator may choose about a run. Light to import: the coordinator and the API use it too."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from loadmesh.limits import MAX_COMPONENTS, MAX_K
from loadmesh.solvers.registry import SOLVERS
from loadmesh.stored import Record


def _known_solver(name: str) -> str:
    if name not in SOLVERS:
        raise ValueError(f"{name!r} is not a solver; choose one of {', '.join(SOLVERS)}")
    return name


Hour = Annotated[int, Field(ge=0, le=23)]
SolverName = Annotated[str, AfterValidator(_known_solver), Field(json_schema_extra={"enum": list(SOLVERS)})]
SegmentCount = Annotated[int, Field(ge=2, le=MAX_K)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKEND: tuple[Weekday, ...] = ("sat", "sun")


class FeatureSettings(Record):
    """Windows are [from, until) in hours of the local clock, and may wrap past midnight."""

    model_config = ConfigDict(extra="forbid")

    profile: Literal["week", "day", "raw"] = "week"
    components: int = Field(5, ge=1, le=MAX_COMPONENTS)
    shape_weight: float = Field(0.7, ge=0.05, le=0.95, description="The components' share of the variance")
    evening: tuple[Hour, Hour] = (17, 22)
    daytime: tuple[Hour, Hour] = (8, 17)
    night: tuple[Hour, Hour] = (23, 6)

    @model_validator(mode="after")
    def _windows_are_not_empty(self) -> Self:
        if any(start == stop for start, stop in (self.evening, self.daytime, self.night)):
            raise ValueError("a window must span at least one hour")
        return self


class FitSettings(Record):
    model_config = ConfigDict(extra="forbid")

    k: SegmentCount | None = Field(None, description="Number of segments; by default it is chosen or kept")
    choose_k: bool = Field(False, description="Choose K afresh instead of keeping the last model's")
    solver: SolverName = Field("kmeans", description="Local solver of the sites that have not set their own")
    seed: int = Field(0, ge=0, lt=2**32)
    tolerance: float = Field(2e-5, ge=0, le=0.1, description="Stop when the error falls by less than this share")
    features: FeatureSettings = FeatureSettings()
    start: date | None = Field(None, description="First day of readings to use")
    end: date | None = Field(None, description="Last day of readings to use")

    @model_validator(mode="after")
    def _period_is_not_empty(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError("the period starts after it ends")
        return self
