"""The stored model: everything needed to label a customer, and what is published about the segments."""

import hashlib
import json
from datetime import date, timedelta
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, computed_field, model_validator

from loadmesh.arrays import Floats
from loadmesh.features.basis import Basis
from loadmesh.features.definition import WEEKEND, Weekday
from loadmesh.features.site_calendar import Calendar, Hemisphere, Holidays
from loadmesh.features.tca import Adapter
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.year import ClassProfiles
from loadmesh.solvers.rules import Rule
from loadmesh.stored import Array, Fields, Record, Versioned

DayLevel = Literal["relative", "absolute", "ignore"]
_OWN_REACH = 1.6  # about 95% of a segment is within so many of its RMS distances


class Segment(Record):
    """Of meter-days, `customers` counts days, a curve has 24 values and `daily_kwh` is a plain mean."""

    name: str
    customers: int = Field(ge=0)
    curve: Array = Field(description="Mean load over each customer's own mean: working day, then weekend day")
    spread: Array = Field(description="The standard deviation of that, hour by hour")
    daily_kwh: float | None = Field(description="A geometric mean, so that no large plant shows through")
    indices: dict[str, float] = Field(description="Mean load indices, or the means of a table's columns")
    customers_error: float = Field(0, ge=0, description="The standard deviation that the noise leaves in `customers`")
    curve_error: float = Field(0, ge=0, description="The same for one hour of `curve`")
    centre_error: float = Field(0, ge=0, description="And for one feature of the centre")
    covariance: Array | None = Field(None, description="Of its customers' features")
    brought_by: str | None = Field(None, description="The newcomer that proposed it, if the founders lack its type")


class Privacy(Record):
    """Of the fit. Each site's ledger has what all runs together have cost it."""

    epsilon: PositiveFloat
    delta: PositiveFloat


class Period(Record):
    first: date
    last: date

    def __str__(self) -> str:
        if self.first.day == (self.last + timedelta(1)).day == 1:
            return " to ".join(dict.fromkeys(f"{day:%B %Y}" for day in (self.first, self.last)))
        return f"{self.first} to {self.last}"


class Reach(Record):
    """How far the founders' customers are from their centres."""

    radius: float = Field(description="95% are closer than this")
    median: float = Field(description="Of those")
    mean_square: float


class Transfer(Record):
    """What is published of a site that joined by transfer. Its adapter stays there."""

    scale: PositiveFloat = 1
    shift: Array = Field(description="In a private run it counts its customers at `scale` · features + `shift`")
    mmd_before: float | None = Field(ge=0, description="None if it is lost in the noise")
    mmd_after: float | None = Field(ge=0)


class Changes(Record):
    """Against the model that was in force."""

    since: int = Field(description="Its `fit_version`")
    moves: list[list[int]] = Field(description="The founders' customers by their segment then (rows) and now")
    moves_error: float = Field(0, description="The standard deviation of the noise on one of those")
    moved: float = Field(description="The share that changed segment; small moves may be missing from `moves`")
    moved_error: float = 0
    drift: float | None = Field(None, description="Of an update: how far the customers are from those of the fit")
    refit_advised: bool = Field(False, description="From a drift of 1, or when a segment has dwindled")


class Summary(Record):
    """The customers of a fit, in slots. With the basis, it lets another K be tried for the cost of its rounds."""

    means: Array
    counts: Array
    errors: Array = Field(description="The noise in one feature of each mean")
    count_errors: Array
    radius: PositiveFloat = Field(description="A customer's RMS distance from its slot's mean")
    covariance: Array = Field(description="Of all customers' features")
    daily_kwh: PositiveFloat

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        slots, width = self.counts.shape, self.covariance.shape[:1]
        if [array.shape for array in (self.means, self.errors, self.count_errors, self.covariance)] != [
            slots + width,
            slots,
            slots,
            2 * width,
        ]:
            raise ValueError("the summary's arrays do not fit together")
        return self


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
    """How far the segments can be trusted. In a private model the counts are noisy."""

    errors: list[float] = Field([], description="The squared error after each round")
    converged: bool = True
    source_bytes: int = Field(0, description="The size of the raw data; a federation does not add it up")
    repeats: list[list[int]] = Field([], description="Customers by segment in the first and second half")
    margins: list[int] = Field([], description="Customers by 1 - nearest / second nearest distance, in tenths")
    neighbours: dict[int, list[Segment]] = Field({}, description="The segments at neighbouring K")


def _before_privacy(fields: Fields) -> Fields:
    return fields | {"cohorts": fields.get("version", 0) > 0, "generation": min(fields.get("version", 0), 1)}


class Model(Versioned):
    MIGRATIONS = (_before_privacy,)

    version: int = Field(0, description="Set by the coordinator; 0 for a model made on one site")
    fit_version: int = Field(0, description="The version of its fit or last update. A join or a new name keeps it")
    generation: int = Field(0, description="Counts the fits")
    privacy: Privacy | None = Field(None, description="None if the model is not differentially private")
    cohorts: bool = Field(False, description="It was made from sums over cohorts of customers, with no noise")
    period: Period | None = Field(None, description="The founders' readings lie within it")
    points: Literal["customers", "days", "table"] = Field("customers", description="What was clustered")
    k: int
    centres: Array
    segments: list[Segment]
    basis: Basis
    settings: FitSettings
    choice: Choice
    evidence: Evidence = Evidence()
    summary: Summary | None = None
    reach: Reach | None = None
    class_profiles: ClassProfiles | None = None
    transfers: dict[str, Transfer] = {}
    changes: Changes | None = None
    sites: list[str] = []
    transferred: list[str] = Field([], description="Those of the sites that joined by transfer")
    missing: dict[str, str] = Field({}, description="Sites left out, each with a code of `codes`")
    # The rest belongs to one site's copy.
    weekend: tuple[Weekday, ...] = WEEKEND
    holidays: Holidays = ()
    hemisphere: Hemisphere = "north"
    adapter: Adapter | None = None
    radius: float | None = Field(None, description="At a transferred site, the least of the `limits`")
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
        square = (self.basis.width,) * 2
        covariances = [segment.covariance for segment in self.segments] + (
            [self.summary.covariance] if self.summary else []
        )
        if any(each is not None and each.shape != square for each in covariances):
            raise ValueError("a covariance does not fit the basis")
        if any(each.shift.shape != square[:1] for each in self.transfers.values()):
            raise ValueError("a shift does not fit the basis")
        if self.class_profiles and len(self.class_profiles.table) != self.k:
            raise ValueError("the class profiles do not fit the segments")
        if self.points == "table" and len(self.columns) != len(self.basis.mean):
            raise ValueError("the columns do not fit the basis")
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def privacy_note(self) -> str:
        if self.privacy:
            return f"Differentially private at ε = {self.privacy.epsilon:g}, δ = {self.privacy.delta:g}."
        if self.choice.votes or self.version:
            return (
                f"NOT differentially private: made from {'cohorts' if self.cohorts else 'exact sums'}, with no noise."
            )
        return "Exact, and for this site's own use. It is not differentially private."

    @property
    def customers(self) -> int:
        return sum(segment.customers for segment in self.segments)

    @property
    def calendar(self) -> Calendar:
        return Calendar(weekend=self.weekend, holidays=self.holidays, hemisphere=self.hemisphere)

    @property
    def covariances(self) -> Floats:
        """(K, features, features), of a model that has a `reach`."""
        return np.array([segment.covariance for segment in self.segments])

    @property
    def covariance(self) -> Floats:
        """Of all its customers."""
        weights = [segment.customers + 1 for segment in self.segments]
        between = np.cov(self.centres.T, aweights=weights, bias=True)
        return np.asarray(np.average(self.covariances, axis=0, weights=weights) + between)

    @property
    def founded(self) -> int:
        """How many segments are the founders'. They come first."""
        return sum(segment.brought_by is None for segment in self.segments)

    @property
    def gaps(self) -> Floats:
        """From each centre to the nearest other."""
        return np.sort(np.linalg.norm(self.centres[:, None] - self.centres, axis=2))[:, min(1, self.k - 1)]

    @property
    def limits(self) -> Floats:
        """How far from its centre a customer fits no segment: beyond the founders' reach and that segment's own.

        Between tight segments, one that is less than half way to the next is plainly of its segment's type.
        """
        if not self.reach:
            return np.full(self.k, self.radius or np.inf)
        own = _OWN_REACH * np.sqrt(np.trace(self.covariances, axis1=1, axis2=2))
        # Two segments may share one type, and lie close for that reason.
        gaps = np.maximum(self.gaps, np.median(self.gaps))
        return np.maximum(own.clip(gaps / 2, gaps), self.reach.radius)

    @property
    def lineage(self) -> str:
        """The same for a fit and for all that is derived from it, in which a segment's number means one thing."""
        return hashlib.sha256(f"{self.generation} {self.basis.model_dump_json()}".encode()).hexdigest()[:16]

    def digest(self) -> str:
        """Covers what every site must hold bit for bit. The rest may differ in its last digit between CPUs."""
        counts = [segment.customers for segment in self.segments]
        exact = json.dumps([self.centres.tolist(), counts]) + self.basis.model_dump_json()
        return hashlib.sha256(exact.encode()).hexdigest()
