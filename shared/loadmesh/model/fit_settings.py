"""What an operator may choose about a run. Light to import: the coordinator and the API use it too."""

from datetime import date
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from loadmesh.features.definition import FeatureSettings
from loadmesh.limits import MAX_K
from loadmesh.privacy.accounting import Epsilon
from loadmesh.solvers.registry import SOLVERS
from loadmesh.stored import Record

_SEASON = r"^(winter|spring|summer|autumn|(0?[1-9]|1[0-2])(-(0?[1-9]|1[0-2]))?)$"


def _known_solver(name: str) -> str:
    if name not in SOLVERS:
        raise ValueError(f"{name!r} is not a solver; choose one of {', '.join(SOLVERS)}")
    return name


SolverName = Annotated[str, AfterValidator(_known_solver), Field(json_schema_extra={"enum": list(SOLVERS)})]
SegmentCount = Annotated[int, Field(ge=2, le=MAX_K)]


class FitSettings(Record):
    model_config = ConfigDict(extra="forbid")

    k: SegmentCount | None = Field(None, description="Number of segments; by default it is chosen or kept")
    epsilon: Epsilon | None = Field(
        None, description="A fit's ε, or `off`; by default it follows the number of customers"
    )
    choose_k: bool = Field(False, description="Choose K afresh instead of keeping the last model's")
    solver: SolverName = Field("kmeans", description="Local solver of the sites that have not set their own")
    seed: int = Field(0, ge=0, lt=2**32)
    tolerance: float = Field(2e-5, ge=0, le=0.1, description="Stop when the error falls by less than this share")
    features: FeatureSettings = FeatureSettings()
    start: date | None = Field(None, description="First day of readings to use")
    end: date | None = Field(None, description="Last day of readings to use")
    season: str | None = Field(None, pattern=_SEASON, description="Use only this season at every site, or these months")

    def inheriting(self, last: "FitSettings") -> Self:
        """What was not given is as in the last run, but for what holds for one run only."""
        once = {"k", "choose_k", "start", "end", "refit", "draft"}
        inherited = {
            name: getattr(last, name) for name in type(last).model_fields.keys() - once - self.model_fields_set
        }
        features = last.features.model_copy(update=self.features.model_dump(exclude_unset=True))
        return self.model_copy(update=inherited | {"features": features})

    @model_validator(mode="after")
    def _period_is_not_empty(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError("the period starts after it ends")
        return self
