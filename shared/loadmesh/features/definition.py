"""How features are computed: a numbered definition, and the settings that it takes.

A model names its definition, and `tests/features/test_definition.py` pins each one by golden values. A change to
what `profiles` or `vectors` compute is therefore a new number, and the old one must go on giving what it gave.
"""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from loadmesh.errors import InputError
from loadmesh.limits import MAX_COMPONENTS
from loadmesh.stored import Record

LATEST_DEFINITION = 1

Hour = Annotated[int, Field(ge=0, le=23)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKEND: tuple[Weekday, ...] = ("sat", "sun")


class FeatureSettings(Record):
    """Windows are [from, until) in hours of the local clock, and may wrap past midnight."""

    model_config = ConfigDict(extra="forbid")

    definition: int = Field(1, ge=1, description="Which numbered definition the features follow")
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

    def require_known(self) -> None:
        if self.definition > LATEST_DEFINITION:
            raise InputError(
                f"The features follow definition {self.definition}, and this release knows up to "
                f"{LATEST_DEFINITION}. Upgrade loadmesh.",
                code="wrong_features",
            )
