"""What can be said of segments' years at no cost, from what is already published."""

from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.model.record import Model, Segment
from loadmesh.model.year import ClassProfiles

# Class profiles are renewed once the readings have moved on by eleven months.
_RENEWAL_DAYS = 334


def expected_table(segments: Sequence[Segment]) -> Floats:
    """The table of class profiles, from the segments' curves and swings alone."""
    swings = np.array([segment.indices.get("swing", 0.0) for segment in segments])
    seasons = np.exp(0.55 * swings[:, None] * np.cos(np.arange(12) * np.pi / 6))
    curves = np.array([segment.curve.reshape(2, 24) for segment in segments])
    return (seasons / seasons.mean(axis=1, keepdims=True))[:, :, None, None] * curves[:, None]


def corrected(table: Floats, segments: Sequence[Segment]) -> Floats:
    """As it is published: rounded, and with no exports by a segment that has none."""
    imports_only = np.array([segment.curve.min() >= 0 for segment in segments])[:, None, None, None]
    return np.where(imports_only, table.clip(min=0), table).round(3)


def carried_over(previous: Model | None, model: Model) -> ClassProfiles | None:
    """For a private refit within the year: the new segments, with what the old ones showed beyond their curves."""
    if not (previous and (found := previous.class_profiles) and previous.privacy and model.privacy and model.period):
        return None
    if abs((model.period.last - found.last_day).days) >= _RENEWAL_DAYS:
        return None
    return found.model_copy(update={"table": _like(found.table, previous.segments, model.segments)})


def with_expected(table: Floats, segments: Sequence[Segment], new: Segment) -> Floats:
    return np.concatenate([table, _like(table, segments, [new])])


def _like(table: Floats, known: Sequence[Segment], others: Sequence[Segment]) -> Floats:
    weights = [(segment.customers + 1) * (segment.daily_kwh or 1) for segment in known]
    beyond = np.average(table - expected_table(known), axis=0, weights=weights)
    return corrected(expected_table(others) + beyond, others)
