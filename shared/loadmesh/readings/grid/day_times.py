"""What only a whole table shows: how long a numbered interval is, and that 24:00 ends a day."""

from itertools import compress

from loadmesh.errors import InputError
from loadmesh.readings.formats.stamps import CLOCK, DAY, NO_DAYS, NUMBER
from loadmesh.readings.grid.jury import Jury, most
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.layout.times.day_slots import numbered
from loadmesh.readings.options import naming

_HALF_A_DAY = 12


def settle_times(reduced: Reduced, said: str, name: str) -> None:
    grid, marks = reduced.grid, ""
    if any(stamp.kind == NUMBER for stamp in grid.stamps.values()):
        marks = _place_numbers(reduced, said, name)
    elif not said:
        midnights = {c: s.minute // DAY for c, s in grid.stamps.items() if s.kind == CLOCK and s.minute in (0, DAY)}
        if any(midnights.values()):
            at_0, at_24 = Jury(grid).groups(midnights, 2).T
            marks = "end" if most((at_24 > 0) & (at_0 == 0)) else ""
    if marks:
        grid.channels = [channel._replace(stamps=marks, form="") for channel in grid.channels]  # type: ignore[arg-type]
        grid.reindex()


def _place_numbers(reduced: Reduced, said: str, name: str) -> str:
    grid = reduced.grid
    number_of = {column: stamp.minute for column, stamp in grid.stamps.items() if stamp.kind == NUMBER}
    places = {number: place for place, number in enumerate(sorted(set(number_of.values())))}
    heard = Jury(grid).groups({column: places[number] for column, number in number_of.items()}, len(places))
    usual = list(compress(places, map(most, heard.T > 0)))
    usual = usual if len(usual) >= _HALF_A_DAY and len(heard) > 2 else list(places)
    if not (slots := numbered(usual, said)):
        raise InputError(
            f"{name}: the time column runs from {usual[0]} to {usual[-1]}, which are not the hours or periods of a "
            f"day. Name the right column with {naming('time')}."
        )
    minutes = dict(zip(usual, slots.minutes, strict=True))
    for number in places.keys() - minutes.keys():
        if (wider := numbered([*usual, number], said)) and wider.minutes[:-1] == slots.minutes:
            minutes[number] = wider.minutes[-1]
    if lost := [column for column, number in number_of.items() if number not in minutes]:
        detail = (
            f"{name} has an interval {number_of[lost[0]]}, though most meters' days run from {usual[0]} to {usual[-1]}"
        )
        reduced.lose(lost, "impossible_periods", detail)
    for column, number in number_of.items():
        stamp = grid.stamps[column]._replace(minute=minutes.get(number, 0), kind=slots.kind)
        grid.stamps[column] = stamp if number in minutes else stamp._replace(days=NO_DAYS)
    return slots.marks
