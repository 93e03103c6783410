"""Two versions side by side. It is worked out from what they publish, and so costs nothing."""

import numpy as np
from pydantic import Field

from loadmesh.federation.newcomer.reference import likely_customers
from loadmesh.model.record import Model, Period
from loadmesh.stored import Array, Record


class SegmentSide(Record):
    name: str
    customers: int
    customers_error: float
    daily_kwh: float | None
    curve: Array


class Side(Record):
    version: int
    generation: int
    period: Period | None
    segments: list[SegmentSide]


class Diff(Record):
    before: Side
    after: Side
    moves: list[list[int]] | None = Field(
        description="Customers by segment before (rows) and after, if that can be told"
    )
    moves_error: float | None = Field(description="The noise on a count; none if the moves are only estimated")


def diff(before: Model, after: Model) -> Diff:
    moves, error = _counted(before, after)
    if moves is None:
        back, error = _counted(after, before)
        moves = np.transpose(back).tolist() if back else _estimated(before, after)
    old, new = (Side.model_validate(model, from_attributes=True) for model in (before, after))
    return Diff(before=old, after=new, moves=moves, moves_error=error)


def _counted(before: Model, after: Model) -> tuple[list[list[int]] | None, float | None]:
    """A join may have added a segment since, and founders that have lost their earlier labels count nobody."""
    changes = after.changes
    if changes and changes.since == before.fit_version and np.shape(changes.moves) == (before.k, after.k):
        return (changes.moves, changes.moves_error) if np.any(changes.moves) else (None, None)
    return None, None


def _estimated(before: Model, after: Model) -> list[list[int]] | None:
    """Who would move if no customer's habits had changed."""
    if not before.reach or len(before.basis.mean) != len(after.basis.mean):
        return None
    points, _, weights = likely_customers(before)
    views = (points, before.centres), (after.basis.project(before.basis.restore(points)), after.centres)
    was, now = ((np.square(centres).sum(axis=1) - 2 * at @ centres.T).argmin(axis=1) for at, centres in views)
    counts = np.bincount(after.k * was + now, weights, before.k * after.k)
    return list(counts.round().astype(int).reshape(before.k, after.k).tolist())
