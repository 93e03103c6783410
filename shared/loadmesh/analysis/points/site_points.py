"""What is clustered on one machine, be it customers, meter-days or the rows of a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.features.basis import Basis
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profiles import PeriodProfiles, Profiles
from loadmesh.limits import MIN_CUSTOMERS
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Segment
from loadmesh.readings.load import Load

Kind = Literal["customers", "days", "table"]


@dataclass(frozen=True)
class SitePoints:
    """One row of `vectors` for each of `meter_ids`, and the basis that was fitted to them."""

    kind: Kind
    meter_ids: list[str]
    vectors: Floats
    basis: Basis
    describe: Callable[[Ints, int], list[Segment]]  # of labels and K; no segment may be empty
    excluded: dict[str, str]
    remembered: dict[str, Any]  # the fields of the model that turn new data into the same vectors
    notes: list[str] = field(default_factory=list)  # what the user is told about the data
    load: Load | None = None
    profiles: PeriodProfiles | None = None  # where the halves of the period give vectors too
    dates: Profiles | None = None  # of customers, with any profile
    sites: dict[str, int] = field(default_factory=dict)  # of pooled sites: how many rows each has, in order
    days: list[str] | None = None
    excluded_days: Sequence[tuple[str, str, str]] = ()
    settings: FeatureSettings | None = None  # of customers: as their months settle them

    def settled(self, settings: FitSettings) -> FitSettings:
        return settings.model_copy(update={"features": self.settings or settings.features})

    @cached_property
    def features(self) -> Floats:
        return self.basis.project(self.vectors)


def require_meters(usable: Sequence[str], excluded: Mapping[str, str]) -> None:
    if not usable:
        example = next((f" ({meter}: {reason})" for meter, reason in excluded.items()), "")
        raise InputError(f"None of the {len(excluded):,} meters is usable{example}.")


def require_enough(customers: int) -> None:
    if customers < MIN_CUSTOMERS:
        raise InputError(
            f"There are {customers} usable customers, and a site needs at least {MIN_CUSTOMERS}. "
            "`loadmesh inspect` shows which meters were set aside and why.",
            code="too_few_customers",
        )


def distinct_names(*choices: Sequence[str]) -> list[str]:
    """Each segment's name from the first of `choices` in which no other segment has it, or else numbered."""
    names = list(choices[0])
    for longer in choices[1:]:
        names = [name if names.count(name) == 1 else other for name, other in zip(names, longer, strict=True)]
    return [
        name if names.count(name) == 1 else f"{name} ({names[: i + 1].count(name)})" for i, name in enumerate(names)
    ]
