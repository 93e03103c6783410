"""Energy drawn from the grid and fed into it. Each hour counts as one or the other, by its net load."""

from typing import NamedTuple

from loadmesh.arrays import Floats
from loadmesh.features.names import Shape
from loadmesh.model.record import Segment

# The entries of a segment's `indices` where the means of its kWh a day are known.
IMPORT, EXPORT = "import_kwh", "export_kwh"
_WORTH_SHOWING = 0.01


class Flows(NamedTuple):
    imported: float
    exported: float

    @property
    def net(self) -> float:
        return self.imported - self.exported

    @property
    def both_ways(self) -> bool:
        return self.exported > _WORTH_SHOWING * self.imported


def daily_flows(segment: Segment) -> Flows:
    """The means, or else the typical customer's: `daily_kwh` adds both flows, and the curve's mean is the net share."""
    if IMPORT in segment.indices:
        return Flows(segment.indices[IMPORT], segment.indices[EXPORT])
    kwh, share = segment.daily_kwh or 0, min((1 - _weekly(segment.curve)) / 2, 1)
    if Shape.of(segment.curve).exports:
        share = max(share, _weekly(-segment.curve.clip(max=0)) / _weekly(abs(segment.curve)))
    elif share < segment.curve_error:
        share = 0
    flows = Flows(kwh * (1 - share), kwh * share)
    return flows if flows.both_ways else Flows(kwh, 0)


def _weekly(curve: Floats) -> float:
    days = curve.reshape(-1, 24).mean(axis=1)
    return float(5 * days[0] + 2 * days[-1]) / 7
