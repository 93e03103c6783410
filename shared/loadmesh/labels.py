"""A site's customers, each with a segment. None of this leaves the site."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.features.extraction import load_vectors
from loadmesh.features.profiles import Profiles, make_profiles
from loadmesh.federation.census import closeness
from loadmesh.model import Model
from loadmesh.readings.load import Load
from loadmesh.readings.reader import read
from loadmesh.readings.spreadsheet import write_csv
from loadmesh.solvers.kmeans import nearest


@dataclass(frozen=True)
class Labels:
    """One entry for each of `meter_ids`. Every other meter is in `excluded`, with the reason."""

    model: Model
    meter_ids: list[str]
    features: Floats
    segments: Ints
    distance: Floats
    margin: Floats
    excluded: dict[str, str]
    unadapted: Ints | None = None  # at a transferred site: the segment without its adapter
    previous: Ints | None = None  # under the model of the fit before; -1 for a new customer

    def columns(self) -> dict[str, Any]:
        """The columns of labels.csv, ready for a pandas or polars DataFrame."""
        names = np.array([segment.name for segment in self.model.segments], dtype=object)
        columns = {
            "meter_id": self.meter_ids,
            "segment": self.segments,
            "segment_name": names[self.segments].tolist(),
            "distance": self.distance.round(4),
            "margin": self.margin.round(4),
        }
        if self.unadapted is not None:
            columns["unadapted_segment"] = self.unadapted
        if self.model.radius is not None:
            columns["unmatched"] = (self.distance > self.model.radius).astype(np.int8)
        if self.previous is not None:
            columns["previous_segment"] = [None if old < 0 else old for old in self.previous.tolist()]
        return columns

    def save(self, path: str | Path) -> None:
        write_csv(Path(path), self.columns())


def label_vectors(model: Model, ids: list[str], vectors: Floats, excluded: Mapping[str, str]) -> Labels:
    if vectors.shape[1] != len(model.basis.mean):
        raise InputError(
            f"The model was made from {len(model.basis.mean)} values for each customer, and this data gives "
            f"{vectors.shape[1]}. A raw profile needs the same number of days and the same interval."
        )
    plain = model.basis.project(vectors)
    features = model.adapter(plain) if model.adapter else plain
    segments = model.rule.label(features) if model.rule else nearest(features, model.centres)
    near = closeness(features, model.centres, segments)
    # Only a transferred site's copy of the model has a radius.
    unadapted = None if model.radius is None else nearest(plain, model.centres)
    return Labels(model, ids, features, segments, near.distance, near.margin, dict(excluded), unadapted)


def label_load(model: Model, load: Load, profiles: Profiles | None = None) -> Labels:
    if not load.meter_ids:
        meter, reason = next(iter(load.excluded.items()))
        raise InputError(f"None of the {len(load.excluded)} meters is usable ({meter}: {reason}).")
    if profiles is None:
        profiles = make_profiles(load.hourly, load.first_day, model.weekend).whole
    vectors = load_vectors(load, profiles, model.settings.features, model.weekend)
    return label_vectors(model, load.meter_ids, vectors, load.excluded)


def classify(model: Model, data: Any, **reading: Any) -> Labels:
    if not isinstance(data, Load):
        data = read(data, keep_intervals=model.settings.features.profile == "raw", **reading)
    return label_load(model, data)
