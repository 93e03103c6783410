"""A newcomer's join. It sends alone, so it adds all of the noise, and the members spend nothing.

Its adapter depends on all of its customers. What it sends therefore uses only a shift that has been through the door.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.federation import shares
from loadmesh.federation.customers import Customers, shifting
from loadmesh.federation.description import Description, describe
from loadmesh.federation.newcomer.new_type import Group, find_group, named_apart, with_segment
from loadmesh.federation.newcomer.public_shift import public_shift
from loadmesh.federation.newcomer.reference import Reference
from loadmesh.federation.part import Part
from loadmesh.federation.rounds import Belief, settle
from loadmesh.model.record import Model, Segment, Transfer
from loadmesh.privacy.door import Door, Total
from loadmesh.privacy.rows import Rows

# A city's centres lie about so many radii from the members', and its counts and curves differ by so much.
_MOVED, _CHANGED, _BENT = 0.4, 1.0, 0.15
_DISTANCE = "distance from the members"


class _Distance(NamedTuple):
    square: float  # of the MMD, less what the noise adds to it
    error: float

    @property
    def figure(self) -> float | None:
        return round(float(np.sqrt(self.square)), 5) if self.square >= 2.5 * self.error else None


async def join(part: Part) -> Model:
    last, door, site = part.model, part.door, part.site
    assert last
    reference = await door.compute(partial(Reference, last))
    plain = await door.compute(partial(replace(site, carry=None).points, last.basis))
    # With no noise the site's own adapter may be used.
    points = await door.compute(partial(site.points, last.basis)) if door.exact else plain
    group = await _if_new(await find_group(points, last, door), last, door)
    # A new type is sketched apart, or the rest would be shifted to make room for it.
    sides = (await door.compute(partial(group.holds, points, last))).astype(np.int64) if group else None
    # The door's own count is too rough to divide by.
    ones = Rows(np.ones((len(plain), 1)), 1, shares.JOIN_COUNT, sides, 2 if group else 1)
    counts = (await door.sum(_DISTANCE, lambda: [ones]))[0].values[:, 0].clip(min=1)

    async def sketched(each: Floats, share: float) -> Total:
        return (await door.sum(_DISTANCE, lambda: [ones._replace(values=reference.phi(each), share=share)]))[0]

    sums = await sketched(plain, shares.DISTANCE)
    before, after = _mmd(sums, counts, reference), _mmd(sums, counts[:1], reference)
    shift: Floats = np.zeros(plain.shape[1])
    scale = 1.0
    if not door.exact:
        if counts[0] > counts.sum() / 2:
            scale, shift = await door.compute(partial(public_shift, reference, sums, float(counts[0])))
        site = replace(site, carry=shifting(shift, scale))
        points = await door.compute(partial(site.points, last.basis))
        group = await _if_new(group and group.carried(scale, shift), last, door)
    if door.exact or shift.any():
        after = _mmd(await sketched(points, shares.DISTANCE_AFTER), counts[:1], reference)
    # A change that the noise could have made is not reported as one.
    if abs(after.square - before.square) <= 2 * np.hypot(after.error, before.error):
        after = before
    transfer = Transfer(scale=scale, shift=shift, mmd_before=before.figure, mmd_after=after.figure)
    model = last.model_copy(update={"transfers": last.transfers | {part.name: transfer}})
    model = with_segment(model, group, part.name) if group else model
    return model if door.exact else await _counted_in(model, site, group, door)


async def _if_new(group: Group | None, model: Model, door: Door) -> Group | None:
    is_new = await door.compute(partial(group.is_new, model)) if group else False
    return group if is_new else None


def _mmd(sums: Total, counts: Floats, reference: Reference) -> _Distance:
    """Of as many sides as there are `counts`."""
    sketch = sums.values[: len(counts)].sum(axis=0) / counts.sum()
    noise = np.square(sums.sigma[: len(counts)] / counts.sum()).sum()
    square = reference.mmd(sketch) ** 2 - len(sketch) * noise
    return _Distance(square, np.sqrt(2 * len(sketch) * noise**2 + 4 * max(square, 0) * noise))


async def _counted_in(model: Model, site: Customers, group: Group | None, door: Door) -> Model:
    """One round and the curves, in which the members' published totals stand in for their part."""
    points = await door.compute(partial(site.points, model.basis))
    matched = await door.compute(partial(site.matched, points, model))
    start = Belief.from_model(model, door, _MOVED, _CHANGED)
    if group:
        start.counts[:] *= max(1 - group.customers / door.customers, 0.05)
        start.counts[-1], start.count_variances[-1] = group.customers, np.square(group.customers / 4)
    own, _ = await settle(points[matched], [start], model.covariance, shares.JOIN_ROUNDS, 1, door, 0)
    weights = (own.counts / (own.counts + [segment.customers for segment in model.segments]))[:, None]
    if group:
        # The operator is asked about one segment more, so no other centre moves.
        weights[:-1] = 0
    centres = (model.centres + weights * (own.centres - model.centres)).round(6)
    expected = [segment.model_copy(update={"curve_error": _BENT}) for segment in model.segments]
    own = own._replace(centres=centres)
    found = await describe(site, model.basis, own, expected, shares.JOIN_DESCRIPTION, door, matched)
    segments = _merged(model.segments[: -1 if group else None], found)
    if group:
        brought = found.segments[-1].model_copy(update={"brought_by": model.segments[-1].brought_by})
        segments.append(named_apart(brought, segments))
    return model.model_copy(update={"centres": centres, "segments": segments})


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

    return [merged(*each) for each in zip(members, own.segments, own.matched, strict=False)]
