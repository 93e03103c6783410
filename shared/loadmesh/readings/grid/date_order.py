"""Whether 01/02/03 is day first, month first or year first, judged on all the dates together."""

from collections import Counter

from loadmesh.errors import InputError, option
from loadmesh.readings.formats.stamps import ORDERS, Days, certain, date_of
from loadmesh.readings.grid.jury import Jury
from loadmesh.readings.grid.reduced import Reduced

_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_JURORS = 9


def settle(reduced: Reduced, given: str | None, name: str, *, is_last_chance: bool) -> None:
    """Rewrite open dates as certain ones. One file may leave that to the others, unless this `is_last_chance`."""
    grid = reduced.grid
    readings: Counter[Days] = Counter()
    for column, stamp in grid.stamps.items():
        if not stamp.days[0] == stamp.days[1] == stamp.days[2]:
            readings[stamp.days] += int(grid.counts[column])
    if not readings:
        return
    order = given or _voted(readings, reduced, is_last_chance)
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
    lost = [column for column, stamp in grid.stamps.items() if stamp.days in readings and stamp.days[place] < 0]
    if lost:
        example = f"one that is {date_of(max(grid.stamps[lost[0]].days))} in another order"
        reduced.lose(lost, "impossible_dates", f"{name} has dates that do not exist {_NAMES[order]}, such as {example}")
    for column, stamp in grid.stamps.items():
        if stamp.days in readings:
            grid.stamps[column] = stamp._replace(days=certain(stamp.days[place]))
    reduced.orders.add(order)
    grid.reindex()


def _voted(readings: Counter[Days], reduced: Reduced, is_last_chance: bool) -> str | None:
    """What most meters' own dates prove. Only if they leave it open are all the dates taken together."""
    verdicts: Counter[tuple[str | None, str]] = Counter()
    if len(reduced.grid.meters) > 2:
        places = {days: place for place, days in enumerate(readings)}
        groups = {column: places[stamp.days] for column, stamp in reduced.grid.stamps.items() if stamp.days in places}
        for counts in Jury(reduced.grid).groups(groups, len(places), jurors=_JURORS).tolist():
            own = Counter({days: count for days, count in zip(places, counts, strict=True) if count})
            verdicts[_proved(own, reduced.orders, is_last_chance)] += 1
    agreed = [verdict for verdict, votes in verdicts.items() if verdict[0] and 2 * votes > verdicts.total()]
    order, guess = agreed[0] if agreed else _proved(readings, reduced.orders, is_last_chance)
    reduced.notes.add("date_order", bool(guess), [guess])
    return order


def _proved(readings: Counter[Days], elsewhere: set[str], is_last_chance: bool) -> tuple[str | None, str]:
    """The order, and how to put it if it is a guess."""
    days = {order: {entry[place] for entry in readings} for place, order in enumerate(ORDERS)}
    impossible = {
        order: sum(n + 1 for entry, n in readings.items() if entry[place] < 0) for place, order in enumerate(ORDERS)
    }
    # One mistyped date must not turn a whole file around.
    allowed = min(impossible.values()) + (readings.total() // 200 if len(readings) > 2 else 0)
    possible = [order for order in ORDERS if impossible[order] <= allowed]
    if len(possible) == 1:
        return possible[0], ""
    if is_last_chance and len(known := [order for order in possible if order in elsewhere]) == 1:
        return known[0], ""
    # Days that follow each other in one order lie a month or a year apart in the others.
    following = {order: sum(day + 1 in days[order] for day in days[order] if day >= 0) for order in possible}
    best, second = sorted(possible, key=lambda order: -following[order])[:2]
    if following[best] > 2 * following[second] and 2 * following[best] >= len(days[best]):
        return best, f"{_NAMES[best]}, which makes them consecutive days"
    usual = [order for order in possible if order != "ymd"]
    if is_last_chance and (len(usual) == 1 or all(entry[0] == entry[1] for entry in readings)):
        return usual[0], "with the year last" if "ymd" in possible else "day first"
    return None, ""
