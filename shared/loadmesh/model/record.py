"""The stored model: everything needed to label a customer, and what is published about the segments."""

import hashlib
import json
from datetime import date
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from loadmesh.features.basis import Basis
from loadmesh.features.definition import WEEKEND, Weekday
from loadmesh.features.site_calendar import Calendar, Hemisphere, Holidays
from loadmesh.features.tca import Adapter
from loadmesh.model.fit_settings import FitSettings
from loadmesh.solvers.rules import Rule
from loadmesh.stored import Array, Record, Versioned

DayLevel = Literal["relative", "absolute", "ignore"]


class Segment(Record):
    """Of meter-days, `customers` counts days, a curve has 24 values and `daily_kwh` is a plain mean."""

    name: str
    customers: int = Field(ge=0)
    curve: Array = Field(description="Mean load over each customer's own mean: working day, then weekend day")
    spread: Array = Field(description="The standard deviation of that, hour by hour")
    daily_kwh: float | None = Field(description="A geometric mean, so that no large plant shows through")
    indices: dict[str, float] = Field(description="Mean load indices, or the means of a table's columns")


class SweepPoint(Record):
    k: int
    davies_bouldin: float
    largest_share: float


class Choice(Record):
    """How K was reached."""

    source: str
    note: str
    votes: dict[int, int] = Field({}, description="Sites for each count of density peaks; 0 is an abstention")
    sweep: list[SweepPoint] = []
    ties: list[int] = []


class Evidence(Record):
    """How far the segments can be trusted. Everything here is a total."""

    errors: list[float] = Field([], description="The squared error after each round")
    converged: bool = True
    source_bytes: int = Field(0, description="The size of the sites' raw data together")
    repeats: list[list[int]] = Field([], description="Customers by segment in the first and second half")
    margins: list[int] = Field([], description="Customers by 1 - nearest / second nearest distance, in tenths")
    neighbours: dict[int, list[Segment]] = Field({}, description="The segments at neighbouring K")


class Model(Versioned):
    version: int = Field(0, description="Set by the coordinator; 0 for a model made on one site")
    fit_version: int = Field(0, description="The version whose basis this is. A join keeps it")
    points: Literal["customers", "days", "table"] = Field("customers", description="What was clustered")
    k: int
    centres: Array
    segments: list[Segment]
    basis: Basis
    settings: FitSettings
    choice: Choice
    evidence: Evidence = Evidence()
    sites: list[str] = []
    transferred: list[str] = Field([], description="Those of the sites that joined by transfer")
    missing: dict[str, str] = Field({}, description="Sites left out, each with a code of `codes`")
    # The rest belongs to one site's copy.
    weekend: tuple[Weekday, ...] = WEEKEND
    holidays: Holidays = ()
    hemisphere: Hemisphere = "north"
    adapter: Adapter | None = None
    radius: float | None = Field(None, description="Further than this from every centre counts as unmatched")
    rule: Rule | None = Field(None, description="The solver's own rule; by default the nearest centre")
    site_only: bool = Field(False, description="Holds customers' points or tiny segments: do not pass it on")
    solver_options: dict[str, Any] = {}
    raw_from: date | None = Field(None, description="The first day of a raw profile")
    columns: list[str] = Field([], description="The columns of a table, in the order of the basis")
    day_level: DayLevel = Field("relative", description="What counts of a meter-day's level")
    full_day_kw: dict[str, PositiveFloat] = Field({}, description="Each meter's load that its days are relative to")

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.centres.shape != (self.k, self.basis.width) or len(self.segments) != self.k:
            raise ValueError("k, the centres, the segments and the basis do not fit together")
        if self.adapter and self.adapter.kernel.features != self.basis.width:
            raise ValueError("the adapter does not fit the basis")
        if self.rule and (self.rule.k, self.rule.features) != self.centres.shape:
            raise ValueError("the rule does not fit the centres")
        if self.points == "table" and len(self.columns) != len(self.basis.mean):
            raise ValueError("the columns do not fit the basis")
        return self

    @property
    def customers(self) -> int:
        return sum(segment.customers for segment in self.segments)

    @property
    def calendar(self) -> Calendar:
        return Calendar(weekend=self.weekend, holidays=self.holidays, hemisphere=self.hemisphere)

    def digest(self) -> str:
        """Covers what every site must hold bit for bit. The rest may differ in its last digit between CPUs."""
        counts = [segment.customers for segment in self.segments]
        exact = json.dumps([self.centres.tolist(), counts]) + self.basis.model_dump_json()
        return hashlib.sha256(exact.encode()).hexdigest()
