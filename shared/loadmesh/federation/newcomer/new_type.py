"""Finding, through the door, a group of a newcomer's customers that is of a type which the members lack."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats
from loadmesh.consensus.masks import Words
from loadmesh.federation import shares
from loadmesh.federation.description import MATCHED_SHARE, implied_segments
from loadmesh.federation.newcomer.reference import likely_customers
from loadmesh.limits import MAX_K, MIN_CUSTOMERS
from loadmesh.model.expected_year import with_expected
from loadmesh.model.record import Model, Segment
from loadmesh.privacy.accounting import Terms
from loadmesh.privacy.door import Door
from loadmesh.privacy.rows import Rows
from loadmesh.solvers.closeness import closeness

_KIND = "new segment"
# Of the search's share: the first count, and then each step.
_FIRST, _STEPS = 0.13, (0.22, 0.25, 0.4)
_FARTHEST = 3.0
_CLEAR = 4  # standard deviations of the noise on its count
# A new type is this far from a segment, as a share of that segment's distance from its own nearest neighbour.
_APART = 0.7
_MOST_TAKEN = 0.015


class Group(NamedTuple):
    centre: Floats
    customers: float
    radius: float  # RMS
    centre_error: float

    def holds(self, points: Floats, model: Model) -> Bools:
        return np.asarray(np.linalg.norm(points - self.centre, axis=1) < closeness(points, model.centres).distance)

    def carried(self, scale: float, shift: Floats) -> "Group":
        return Group(scale * self.centre + shift, self.customers, scale * self.radius, scale * self.centre_error)

    def is_new(self, model: Model) -> bool:
        """It lies well outside every segment, and next to none of the members' customers would go over to it."""
        errors = np.hypot([segment.centre_error for segment in model.segments], self.centre_error)
        # The reach of a segment of few customers may be further than they showed.
        unseen = 1 + 2 / np.sqrt([segment.customers + 1 for segment in model.segments])
        needed = np.maximum(unseen * model.limits, _APART * model.gaps) + np.sqrt(model.basis.width) * errors
        points, _, weights = likely_customers(model)
        taken = weights[self.holds(points, model)].sum()
        is_apart = (np.linalg.norm(model.centres - self.centre, axis=1) > needed).all()
        return bool(is_apart and taken <= _MOST_TAKEN * weights.sum() and model.k < MAX_K)


async def find_group(points: Floats, model: Model, door: Door) -> Group | None:
    """Set out from the segment with the most unmatched customers near it, and move to where they gather."""
    near = await door.compute(lambda: closeness(points, model.centres))
    beside = np.where(near.distance > model.limits[near.labels], near.labels, -1)
    (counts,) = await door.sum(_KIND, lambda: [Rows.counting(beside, model.k, _FIRST * shares.NEW_SEGMENT)])
    first, usual = int(counts.values.argmax()), (1 - MATCHED_SHARE) * door.customers
    if counts.values.max() < max(usual / 2, MIN_CUSTOMERS / 2) + 2 * counts.sigma[0]:
        return None
    centre, reach = model.centres[first], _FARTHEST

    def rows(share: float, is_first: bool) -> Callable[[], list[Rows]]:
        def build() -> list[Rows]:
            distance = np.linalg.norm(points - centre, axis=1)
            nearer = beside == first if is_first else (beside >= 0) & (distance < near.distance)
            inside = np.where(nearer, 0, -1)
            return [
                Rows.counting(np.where(nearer, distance > reach, -1), 2, 0.3 * share),
                Rows(points - centre, reach, 0.6 * share, inside),
                Rows(np.square(distance)[:, None], reach**2, 0.1 * share, inside),
            ]

        return build

    for step, share in enumerate(_STEPS):
        count, moves, squares = await door.sum(_KIND, rows(share * shares.NEW_SEGMENT, step == 0))
        close, customers = float(count.values[0, 0]), float(count.values.sum())
        if customers < max(MIN_CUSTOMERS / 2, 2 * count.sigma[0]):
            return None
        centre = (centre + moves.values[0] / customers).round(6)
        reach = max(float(np.linalg.norm(model.centres - centre, axis=1).min()) / 2, 0.1)
    # Stragglers lie all around a segment. A type is gathered within half its distance from the others.
    if close < max(MIN_CUSTOMERS, usual, 0.6 * customers, _CLEAR * count.sigma[0]):
        return None
    radius = np.sqrt(max(squares.values.item(), 2 * squares.sigma[0], 1e-4 * customers) / customers)
    return Group(centre, customers, float(radius), float(moves.sigma[0] / customers))


def own_group(points: Floats, model: Model) -> Group | None:
    """The same with no noise, for the site's own use. Nothing is sent, so the search never has to wait."""

    async def alone(kind: str, words: Words, cost: float) -> Words:
        return words

    async def search() -> None:
        await (door := Door(alone, Terms(None), bytes(32), sites=1, members=1, leads=True)).open(len(points))
        found.append(await find_group(points, model, door))

    found: list[Group | None] = []
    next(search().__await__(), None)
    return found[0]


def with_segment(model: Model, group: Group, site: str) -> Model:
    """With one segment more, as its centre implies it and with no customers yet. The others keep their numbers."""
    daily_kwh = float(np.median([segment.daily_kwh or 1 for segment in model.segments]))
    (segment,) = implied_segments(group.centre[None], np.zeros(1), model.basis, model.settings.features, daily_kwh)
    within = model.covariances.mean(axis=0)
    covariance = (within * group.radius**2 / np.trace(within)).round(6)
    own = {"covariance": covariance, "centre_error": round(group.centre_error, 6), "brought_by": site}
    evidence, changes = model.evidence, model.changes
    repeats = np.pad(evidence.repeats, (0, 1)).tolist() if evidence.repeats else []
    neighbours = {k: segments for k, segments in evidence.neighbours.items() if k != model.k + 1}
    if profiles := model.class_profiles:
        profiles = profiles.model_copy(update={"table": with_expected(profiles.table, model.segments, segment)})
    return model.model_copy(
        update={
            "k": model.k + 1,
            "centres": np.vstack([model.centres, group.centre]),
            "segments": [*model.segments, named_apart(segment.model_copy(update=own), model.segments)],
            "evidence": evidence.model_copy(update={"repeats": repeats, "neighbours": neighbours}),
            "class_profiles": profiles,
            "changes": changes and changes.model_copy(update={"moves": [[*row, 0] for row in changes.moves]}),
        }
    )


def named_apart(segment: Segment, others: list[Segment]) -> Segment:
    taken = {other.name.casefold() for other in others}
    names = (segment.name + f" ({n})" * (n > 1) for n in range(1, len(others) + 2))
    return segment.model_copy(update={"name": next(name for name in names if name.casefold() not in taken)})
