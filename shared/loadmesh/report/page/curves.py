"""Daily curves as the series of a chart, in per cent of a customer's own average load."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.model.record import Segment

AXIS = "Of own average"
# More lines than this in one chart cannot be told apart.
MOST_LINES = 6


def _percents(curve: Floats) -> list[float]:
    return (100 * curve.astype(np.float64)).round(1).tolist()


def line(name: str, curve: Floats, colour: int | None) -> dict[str, Any]:
    """`colour` is a segment's number, or None for a curve that is no segment's."""
    return {"name": name, "segment": colour, "values": _percents(curve)}


def banded(segment: Segment, colour: int) -> dict[str, Any]:
    """The band is one standard deviation each way. It stops at zero unless the segment exports."""
    low = segment.curve - segment.spread
    band = {"low": low if segment.curve.min() < 0 else low.clip(min=0), "high": segment.curve + segment.spread}
    return line(segment.name, segment.curve, colour) | {edge: _percents(curve) for edge, curve in band.items()}


def days(series: Sequence[dict[str, Any]], title: str = AXIS) -> dict[str, Any]:
    """All in one chart, or, if they are many, each in a small one."""
    return {"type": "days" if len(series) <= MOST_LINES else "panels", "series": series, "title": title}
