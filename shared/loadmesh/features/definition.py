"""How features are computed: a numbered definition, and the settings that it takes.

A model names its definition, and `tests/features/test_definition.py` pins each one by golden values. A change to
what `profiles` or `vectors` compute is therefore a new number, and the old one must go on giving what it gave.
"""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from loadmesh.errors import InputError
from loadmesh.limits import MAX_COMPONENTS
from loadmesh.stored import Record

LATEST_DEFINITION = 2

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
    swing_weight: float = Field(0.35, ge=0, le=0.6, description="The seasonal swing's share, in a fit on a year")
    size_weight: float = Field(0.0, ge=0, le=0.35, description="The share of the logarithm of daily kWh")
    seasonal: bool = Field(False, description="Whether the swing is among the features; a fit settles that")

    @model_validator(mode="after")
    def _windows_are_not_empty(self) -> Self:
        if any(start == stop for start, stop in (self.evening, self.daytime, self.night)):
            raise ValueError("a window must span at least one hour")
        return self

    def settled(self, on_a_year: bool) -> Self:
        """As a fit uses them. Definition 2 is definition 1 with the size, the swing or both after the indices."""
        self.require_known()
        seasonal = on_a_year and self.swing_weight > 0 and self.profile != "raw"
        return self.model_copy(update={"seasonal": seasonal, "definition": 2 if seasonal or self.size_weight else 1})

    @property
    def extras(self) -> dict[str, float]:
        """The columns after the indices, each with its share of the variance."""
        weights = {"size": self.size_weight, "swing": self.swing_weight * self.seasonal}
        return {name: weight for name, weight in weights.items() if weight and self.definition >= 2}

    def require_known(self) -> None:
        if self.definition > LATEST_DEFINITION:
            raise InputError(
                f"The features follow definition {self.definition}, and this release knows up to "
                f"{LATEST_DEFINITION}. Upgrade loadmesh.",
                code="wrong_features",
            )
