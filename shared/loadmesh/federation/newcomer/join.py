"""A newcomer's join. It sends alone, so it adds all of the noise, and the members spend nothing.

Its adapter depends on all of its customers. What it sends therefore uses only a shift that has been through the door.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.federation import shares
from loadmesh.federation.customers import shifting
from loadmesh.federation.description import Description, describe
from loadmesh.federation.newcomer.reference import Reference
from loadmesh.federation.part import Part
from loadmesh.federation.rounds import Belief, settle, slope
from loadmesh.model.record import Model, Segment, Transfer
from loadmesh.privacy.door import Door
from loadmesh.privacy.rows import Rows
from loadmesh.solvers.closeness import closeness

_SHIFT_ROUNDS = 4
# A city's centres lie about so many radii from the members', and its counts and curves differ by so much.
_MOVED, _CHANGED, _BENT = 0.4, 1.0, 0.15
_PHI_BOUND = 1.1


async def join(part: Part) -> Model:
    last, door = part.model, part.door
    assert last
    reference = await door.compute(partial(Reference.of, last))
    plain = await door.compute(partial(replace(part.site, carry=None).points, last.basis))
    before = await _distance(plain, reference, door)
    shift = np.zeros(last.basis.width) if door.exact else await _shift(plain, last, door)
    site = part.site if door.exact else replace(part.site, carry=shifting(shift))
    points = await door.compute(partial(site.points, last.basis))
    transfer = Transfer(shift=shift, mmd_before=before, mmd_after=await _distance(points, reference, door))
    model = last.model_copy(update={"transfers": last.transfers | {part.name: transfer}})
    if door.exact:
        return model
    matched = await door.compute(partial(site.matched, points, last))
    start = Belief.from_model(last, door, _MOVED, _CHANGED)
    own, _ = await settle(points[matched], [start], last.covariance, shares.JOIN_ROUNDS, 1, door, 0)
    # The members' published totals stand in for their part of the round.
    weights = (own.counts / (own.counts + [segment.customers for segment in last.segments]))[:, None]
    centres = (last.centres + weights * (own.centres - last.centres)).round(6)
    expected = [segment.model_copy(update={"curve_error": _BENT}) for segment in last.segments]
    own = own._replace(centres=centres)
    found = await describe(site, last.basis, own, expected, shares.JOIN_DESCRIPTION, door, matched)
    return model.model_copy(update={"centres": centres, "segments": _merged(last.segments, found)})


async def _distance(points: Floats, reference: Reference, door: Door) -> float:
    """The MMD from the members, less what the noise adds to it."""
    features, members = points.shape[1], reference.scatter.mean

    def rows() -> list[Rows]:
        return [Rows((reference.kernel(points) - members)[:, features:], _PHI_BOUND, shares.DISTANCE / 2)]

    (gap,) = await door.sum("distance from the members", rows)
    squared = np.square(gap.values).sum() - gap.values.size * gap.sigma[0] ** 2
    return round(float(np.sqrt(max(squared, 0)) / door.customers), 5)


async def _shift(points: Floats, model: Model, door: Door) -> Floats:
    """Label by the nearest centre and shift by the mean residual, as far as that stands clear of the noise."""
    assert model.reach
    shift, reach = np.zeros(points.shape[1]), model.reach.radius

    def rows() -> list[Rows]:
        residuals = model.centres[closeness(points + shift, model.centres).labels] - points - shift
        return [Rows(residuals, reach, shares.SHIFT / _SHIFT_ROUNDS)]

    for _ in range(_SHIFT_ROUNDS):
        (total,) = await door.sum("shift", rows)
        step = total.values[0] / door.customers / slope(reach, model.reach.median)
        noise = len(step) * (total.sigma[0] / door.customers) ** 2 + model.reach.mean_square / door.customers
        shift += step * max(0, 1 - 1.5 * noise / (step @ step))
    return shift.round(6)


def _merged(members: list[Segment], own: Description) -> list[Segment]:
    def merged(old: Segment, new: Segment, matched: float) -> Segment:
        weight = matched / max(matched + old.customers, 1)

        def mean(first: Floats | float, second: Floats | float) -> Floats:
            return np.round((1 - weight) * first + weight * second, 6)

        between = weight * (1 - weight) * np.square(new.curve - old.curve)
        fields = {
            "customers": old.customers + new.customers,
            "customers_error": float(np.hypot(old.customers_error, new.customers_error).round(6)),
            "curve": mean(old.curve, new.curve),
            "curve_error": float(np.hypot((1 - weight) * old.curve_error, weight * new.curve_error).round(6)),
            "spread": np.sqrt(mean(old.spread**2, new.spread**2) + between).round(5),
            "daily_kwh": float(f"{np.exp(mean(np.log(old.daily_kwh or 1), np.log(new.daily_kwh or 1))):.6g}"),
            "indices": new.indices,
        }
        return old.model_copy(update=fields)

    return [merged(*each) for each in zip(members, own.segments, own.matched, strict=True)]
