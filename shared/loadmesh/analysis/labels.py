"""A site's customers, each with a segment. None of this leaves the site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from loadmesh.analysis.confidence import confidence
from loadmesh.analysis.points import days, table
from loadmesh.analysis.points.site_points import require_meters
from loadmesh.analysis.steady import Memory
from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.display import Shown, labels_view
from loadmesh.errors import InputError, option
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.extraction import load_vectors
from loadmesh.features.profiles import PeriodProfiles, Profiles, make_profiles
from loadmesh.model.record import Model, Period
from loadmesh.model.unseen_seasons import segment_chances, with_swings
from loadmesh.privacy.ledger import Standing
from loadmesh.readings.load import Load
from loadmesh.readings.reader import checked, read_lean
from loadmesh.readings.spreadsheet import write_csv
from loadmesh.solvers.closeness import assigned
from loadmesh.solvers.kmeans.assignment import nearest

# Sums of its square are still finite.
_LARGEST_COORDINATE = 1e150


@dataclass(frozen=True, repr=False)
class Labels(Shown):
    """One entry for each of `meter_ids`. Every other meter is in `excluded`, with the reason."""

    model: Model
    meter_ids: list[str]
    features: Floats
    segments: Ints
    distance: Floats
    margin: Floats
    excluded: dict[str, str]
    unadapted: Ints | None = None  # at a transferred site: the segment without its adapter
    previous: Ints | None = None  # under the model of the run before; -1 for a new customer
    days: list[str] | None = None  # of meter-days: each entry's date, and `meter_ids` then repeat
    excluded_days: Sequence[tuple[str, str, str]] = ()  # meter, date and reason
    notes: Sequence[str] = ()  # what was assumed in reading
    standing: Standing | None = None  # of a node's privacy budget, for its report
    # Of customers only:
    confidence: Floats | None = None
    local: Ints | None = None  # the site's own clusters
    period: Period | None = None  # of the readings
    weeks: Floats | None = None  # each one's weekly profile over that period alone
    earlier_weight: float = 0  # of remembered readings from before the period, for a typical customer

    _view = labels_view

    @property
    def unmatched(self) -> Bools | None:
        """At a transferred site: who fits no segment."""
        return None if self.model.radius is None else self.distance > self.model.limits[self.segments]

    def keys(self) -> dict[str, Any]:
        """The columns that tell the entries apart."""
        return {"meter_id": self.meter_ids} | ({} if self.days is None else {"day": self.days})

    def columns(self) -> dict[str, Any]:
        """The columns of labels.csv, ready for a pandas or polars DataFrame."""
        names = np.array([segment.name for segment in self.model.segments], dtype=object)
        columns = self.keys() | {
            "segment": self.segments,
            "segment_name": names[self.segments].tolist(),
            "distance": self.distance.round(4),
            "margin": self.margin.round(4),
        }
        if self.unadapted is not None:
            columns["unadapted_segment"] = self.unadapted
        if self.unmatched is not None:
            columns["unmatched"] = self.unmatched.astype(np.int8)
        if self.previous is not None:
            columns["previous_segment"] = [None if old < 0 else old for old in self.previous.tolist()]
        if self.period and self.confidence is not None:
            count = len(self.segments)
            columns["confidence"] = self.confidence.round(2)
            columns["local_segment"] = [None] * count if self.local is None else self.local
            columns["model_version"] = np.full(count, self.model.version)
            columns |= {f"period_{end}": np.full(count, np.datetime64(day)) for end, day in self.period}
        return columns

    def save(self, path: str | Path) -> None:
        write_csv(Path(path), self.columns())

    def set_aside(self) -> str:
        """How much got no label, in words; empty if all did."""
        counts = {"row" if self.model.points == "table" else "meter": self.excluded, "day": self.excluded_days}
        return " and ".join(f"{len(of):,} {noun}{'s' * (len(of) > 1)}" for noun, of in counts.items() if of)

    def save_excluded(self, path: str | Path) -> None:
        """A meter that is excluded as a whole has no day."""
        rows = [*((meter, "", reason) for meter, reason in self.excluded.items()), *self.excluded_days]
        columns = {name: [row[i] for row in rows] for i, name in enumerate(("meter_id", "day", "reason"))}
        if self.days is None:
            del columns["day"]
        write_csv(Path(path), columns)


def label_vectors(
    model: Model, ids: list[str], vectors: Floats, excluded: Mapping[str, str], prior: Ints | None = None
) -> Labels:
    if vectors.shape[1] != len(model.basis.mean):
        raise InputError(
            f"The model was made from {len(model.basis.mean)} values for each customer, and this data gives "
            f"{vectors.shape[1]}. A raw profile needs the same number of days and the same interval."
        )
    with np.errstate(all="ignore"):
        plain = model.basis.project(vectors)
        features = model.adapter(plain) if model.adapter else plain
    if not all((np.abs(points) < _LARGEST_COORDINATE).all() for points in (model.centres, features)):
        raise InputError(
            "The model's centres or basis give numbers too large to measure a distance by. The model is damaged, or "
            "was made from data in quite another unit."
        )
    near = assigned(features, model.centres, prior, model.rule.label(features) if model.rule else None)
    # Only a transferred site's copy of the model has a radius.
    unadapted = None if model.radius is None else nearest(plain, model.centres) if model.adapter else near.labels
    return Labels(model, ids, features, near.labels, near.distance, near.margin, dict(excluded), unadapted)


def label_load(
    model: Model, load: Load, profiles: PeriodProfiles | None = None, memory: Memory | None = None
) -> Labels:
    """With a `memory` the labels are steady. It is the caller who has them remembered."""
    require_meters(load.meter_ids, load.excluded)
    if model.raw_from and model.raw_from.weekday() != load.first_day.weekday():
        raise InputError(
            f"The model's raw profile starts on a {model.raw_from:%A}, and this data on a {load.first_day:%A}. "
            f"Line them up with {option('start')} and {option('end')}."
        )
    if profiles is None:
        profiles = make_profiles(load.hourly, load.first_day, model.calendar)
    steady, prior, earlier = memory.recall(model, load.meter_ids, profiles) if memory else (profiles.whole, None, 0)
    vectors = load_vectors(load, with_swings(steady, model), model.settings.features, model.calendar)
    labels = label_vectors(model, load.meter_ids, vectors, load.excluded, prior)
    return replace(dated(labels, steady), earlier_weight=earlier, weeks=profiles.whole.week)


def dated(labels: Labels, profiles: Profiles) -> Labels:
    """With the period, and how sure each label is on so many days."""
    first, last = (date.fromordinal(day) for day in (profiles.span.min(), profiles.span.max()))
    sure = confidence(profiles, labels.features, labels.model.centres, labels.segments)
    if labels.model.settings.features.seasonal and (guessed := np.isnan(profiles.swing)).any():
        chances = segment_chances(profiles[guessed], labels.model)
        sure[guessed] *= chances[np.arange(len(chances)), labels.segments[guessed]]
    return replace(labels, confidence=sure, period=Period(first=first, last=last))


def require_steady(points: str, features: FeatureSettings) -> None:
    if points != "customers" or features.profile == "raw":
        raise InputError(f"{option('state')} keeps customers' weekly or daily profiles, which this model does not use.")


def classify(model: Model, data: Any, state: str | Path | None = None, **reading: Any) -> Labels:
    model.settings.features.require_known()
    if state:
        require_steady(model.points, model.settings.features)
    if model.points == "table":
        rows = table.complete_rows(table.read_table(data, **reading), model.columns)
        return label_vectors(model, rows.ids, rows.values, rows.excluded)
    if not isinstance(data, Load):
        options, cache = reading.pop("options", None), reading.pop("cache", Path(state, "readings") if state else None)
        data = read_lean(data, checked(options, reading), model.settings.features.profile == "raw", cache)
    if model.points == "customers":
        memory = Memory(Path(state) / "steady") if state else None
        profiles = make_profiles(data.hourly, data.first_day, model.calendar)
        labels = label_load(model, data, profiles, memory)
        if memory:
            memory.keep(model, data.meter_ids, profiles.whole, labels.segments)
        return replace(labels, notes=data.inspection.notes)
    found = days.meter_days(data, model.full_day_kw)
    labels = label_vectors(model, found.meter_ids, found.vectors(model.day_level), data.excluded)
    return replace(labels, days=found.days, excluded_days=found.excluded, notes=data.inspection.notes)
