"""An update: the same basis, K, numbers and names, with fresh centres, counts and curves."""

from functools import partial

import numpy as np

from loadmesh.errors import InputError
from loadmesh.federation import shares
from loadmesh.federation.description import Description, describe
from loadmesh.federation.part import Part
from loadmesh.federation.rounds import Belief
from loadmesh.federation.rounds import settle as settle_centres
from loadmesh.limits import MIN_CUSTOMERS
from loadmesh.model.codes import RUN_FAULTS
from loadmesh.model.record import Model, Privacy

# From one update to the next a centre moves by about so many radii, and a count and a curve change by so much.
_MOVED, _CHANGED, _BENT = 0.15, 0.05, 0.05
# A refit is due when the customers' mean has moved this far, where their variance is 1, or their error has grown so.
_DUE_SHIFT, _DUE_GROWTH = 0.5, 0.5


async def update(part: Part) -> Model:
    last, door = part.model, part.door
    assert last and last.reach
    model, found = await _refreshed(part, last, earlier=last)
    counts = np.array([segment.customers for segment in model.segments])
    # The basis is centred on the customers of the fit.
    shift = np.linalg.norm(np.average(model.centres, axis=0, weights=found.matched + 1))
    growth = found.reach.mean_square / last.reach.mean_square - 1
    drift = round(float(max(shift / _DUE_SHIFT, growth / _DUE_GROWTH)), 2)
    assert found.changes
    advice = {"drift": drift, "refit_advised": bool(drift >= 1 or counts.min() < MIN_CUSTOMERS)}
    changes = found.changes.model_copy(update=advice)
    privacy = None
    if door.epsilon and last.privacy:
        privacy = Privacy(epsilon=max(door.epsilon, last.privacy.epsilon), delta=last.privacy.delta)
    return model.model_copy(update={"changes": changes, "privacy": privacy, "settings": part.settings, "summary": None})


async def settle(part: Part) -> Model:
    """With no noise, all members go on with the rounds once the newcomers are in."""
    assert part.model
    return (await _refreshed(part, part.model))[0].model_copy(update={"privacy": None, "summary": None})


async def _refreshed(part: Part, last: Model, earlier: Model | None = None) -> tuple[Model, Description]:
    site, door = part.site, part.door
    points = await door.compute(partial(site.points, last.basis))
    matched = await door.compute(partial(site.matched, points, last))
    prior = None if site.prior is None else site.prior[matched]
    belief, tolerance = Belief.from_model(last, door, _MOVED, _CHANGED), part.settings.tolerance
    # A draft with a new segment, which is not yet counted, moves no other centre.
    if door.exact and any(segment.brought_by and not segment.customers for segment in last.segments):
        belief = belief._replace(centre_variances=np.zeros(last.k))
    else:
        belief, _ = await settle_centres(
            points[matched], [belief], last.covariance, shares.UPDATE_ROUNDS, 1, door, tolerance, prior=prior
        )
        if door.exact and belief.counts.min() < MIN_CUSTOMERS:
            raise InputError(RUN_FAULTS["segment_lost"], code="segment_lost")
    expected = [s.model_copy(update={"curve_error": np.hypot(s.curve_error, _BENT)}) for s in last.segments]
    sides = matched if last.transfers else None
    found = await describe(site, last.basis, belief, expected, shares.UPDATE_DESCRIPTION, door, sides, earlier)
    segments = [
        new.model_copy(update={"name": old.name, "brought_by": old.brought_by})
        for new, old in zip(found.segments, last.segments, strict=True)
    ]
    evidence = last.evidence.model_copy(update={"repeats": found.evidence.repeats, "margins": found.evidence.margins})
    return last.model_copy(update={"centres": belief.centres, "segments": segments, "evidence": evidence}), found
