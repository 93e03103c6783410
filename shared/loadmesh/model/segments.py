"""Segments as they are published: rounded, named and numbered."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.names import name_segments, season_words
from loadmesh.features.vectors import plain_columns
from loadmesh.model.record import Segment


def segments_of(
    settings: FeatureSettings,
    customers: Floats,
    curves: Floats,
    spreads: Floats,
    log_kwh: Floats,
    indices: Floats,
    **more: Sequence[Any] | Floats,
) -> list[Segment]:
    """Each argument has one entry for each segment. `more` are further fields."""
    ranges = plain_columns(settings)
    named = [
        dict(zip(ranges, row.clip(*np.array(list(ranges.values())).T).round(5).tolist(), strict=True))
        for row in indices
    ]
    return [
        Segment(
            name=name,
            customers=round(float(customers[i])),
            curve=curves[i].round(5),
            spread=spreads[i].round(5),
            daily_kwh=float(f"{np.exp(log_kwh[i]):.6g}"),
            indices=named[i],
            **{field: np.round(values[i], 6) for field, values in more.items()},
        )
        for i, name in enumerate(name_segments(list(curves), [each.get("swing", 0) for each in named]))
    ]


def numbering(segments: Sequence[Segment]) -> Ints:
    """Segment i is to be `segments[order[i]]`, the largest first."""
    return np.argsort([-segment.customers for segment in segments], kind="stable")


def _season(segment: Segment) -> str:
    return season_words(segment.indices.get("swing", 0))


def _unlikeness(old: Segment, new: Segment) -> float:
    swings = [segment.indices["swing"] for segment in (old, new) if "swing" in segment.indices]
    # A swing of s is a wave over the year with a mean square of about s² / 8.
    return float(np.square(old.curve - new.curve).mean() + (np.ptp(swings) ** 2 / 8 if swings else 0))


def succession(segments: Sequence[Segment], previous: Sequence[Segment]) -> tuple[Ints, list[Segment]]:
    """Like `numbering`, but a segment takes over the number and name of the previous one that it matches."""
    by_size = numbering(segments).tolist()
    if not previous:
        return np.array(by_size), [segments[i] for i in by_size]
    from scipy.optimize import linear_sum_assignment

    cost = np.array([[_unlikeness(old, new) for new in segments] for old in previous])
    pairs = list(zip(*linear_sum_assignment(cost), strict=True))
    # A pair that is left over once the others have chosen is no match.
    names = {
        new: previous[old].name for old, new in pairs if cost[old, new] <= max(cost[old].min(), cost[:, new].min())
    }
    names = {new: names[new] for old, new in pairs if new in names and _season(previous[old]) == _season(segments[new])}
    heirs = {old: new for old, new in pairs if old < len(segments)}
    others = (new for new in by_size if new not in heirs.values())
    order = [heirs[number] if number in heirs else next(others) for number in range(len(segments))]
    for new in (new for new in order if new not in names):
        options = (segments[new].name + f" ({n})" * (n > 1) for n in range(1, len(order) + 2))
        names[new] = next(name for name in options if name not in names.values())
    return np.array(order), [segments[new].model_copy(update={"name": names[new]}) for new in order]
