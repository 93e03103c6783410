"""Whether 01/02/03 is day first, month first or year first, judged on all the dates together."""

from collections import Counter

from loadmesh.errors import InputError, option
from loadmesh.readings.formats.stamps import ORDERS, Days, certain, date_of
from loadmesh.readings.grid.reduced import Reduced

_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MOST_IMPOSSIBLE = 0.02


def settle(reduced: Reduced, given: str | None, name: str, *, is_last_chance: bool) -> None:
    """Rewrite open dates as certain ones. One file may leave that to the others, unless this `is_last_chance`."""
    grid = reduced.grid
    readings: Counter[Days] = Counter()
    for column, stamp in grid.stamps.items():
        if not stamp.days[0] == stamp.days[1] == stamp.days[2]:
            readings[stamp.days] += int(grid.counts[column])
    if not readings:
        return
    order = given or _proved(readings, reduced, is_last_chance)
    if order is None:
        if is_last_chance:
            days = next(days for days in readings if days[0] != days[1])
            either = " or ".join(str(date_of(day)) for day in days[:2] if day >= 0)
            raise InputError(
                f"{name}: the dates could be day first or month first, and none settles it: one is either {either}. "
                f"Give {option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
            )
        return
    place = ORDERS.index(order)
    if lost := {days: count for days, count in readings.items() if days[place] < 0 and count}:
        example = f"one that is {date_of(max(next(iter(lost))))} in another order"
        if sum(lost.values()) > max(5, _MOST_IMPOSSIBLE * grid.counts.sum()):
            fix = (
                f"Check {option('date_order')}."
                if given
                else f"Write all dates one way, best as 2024-03-31; {option('date_order')} cannot mix them."
            )
            raise InputError(
                f"{name}: {sum(lost.values()):,} readings have dates that do not exist {_NAMES[order]}, "
                f"such as {example}. {fix}"
            )
        reduced.notes.add("impossible_stamps", sum(lost.values()), [f"{name}: {example}"])
    for column, stamp in grid.stamps.items():
        if stamp.days in readings:
            grid.stamps[column] = stamp._replace(days=certain(stamp.days[place]))
            if stamp.days[place] < 0:
                grid.counts[column] = 0
    reduced.orders.add(order)
    grid.reindex()


def _proved(readings: Counter[Days], reduced: Reduced, is_last_chance: bool) -> str | None:
    days = {order: {entry[place] for entry in readings} for place, order in enumerate(ORDERS)}
    impossible = {
        order: sum(n + 1 for entry, n in readings.items() if entry[place] < 0) for place, order in enumerate(ORDERS)
    }
    # One mistyped date must not turn a whole file around.
    allowed = min(impossible.values()) + (readings.total() // 200 if len(readings) > 2 else 0)
    possible = [order for order in ORDERS if impossible[order] <= allowed]
    if len(possible) == 1:
        return possible[0]
    if is_last_chance and len(known := [order for order in possible if order in reduced.orders]) == 1:
        return known[0]
    # Days that follow each other in one order lie a month or a year apart in the others.
    following = {order: sum(day + 1 in days[order] for day in days[order] if day >= 0) for order in possible}
    best, second = sorted(possible, key=lambda order: -following[order])[:2]
    if following[best] > 2 * following[second] and 2 * following[best] >= len(days[best]):
        reduced.notes.add("date_order", 1, [f"{_NAMES[best]}, which makes them consecutive days"])
        return best
    usual = [order for order in possible if order != "ymd"]
    if is_last_chance and (len(usual) == 1 or all(entry[0] == entry[1] for entry in readings)):
        reduced.notes.add("date_order", 1, ["with the year last"] if "ymd" in possible else ["day first"])
        return usual[0]
    return None
