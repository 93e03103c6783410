"""What a curve usually means, and what a utility might do about it. Only the curve decides, never the name."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from loadmesh.features.names import AFTERNOON, EVENING, MIDDAY, MORNING, NIGHT, Pattern, Shape, pattern_of
from loadmesh.model.flows import daily_flows
from loadmesh.model.record import Segment
from loadmesh.report.page.wording import number


class Reading(NamedTuple):
    meaning: str
    advice: tuple[str, ...]


_MEANINGS = {
    Pattern.SOLAR_EXPORT: "Power flows back to the grid around midday, as it does from rooftop solar.",
    Pattern.NET_EXPORT: "Power flows back to the grid at hours that solar alone does not explain.",
    Pattern.MIDDAY_DIP: "Load falls below its night level around midday, often a sign of solar behind the meter.",
    Pattern.WEEKEND: "A day off takes far more than a working day, as in second homes and leisure venues.",
    Pattern.WEEKDAY: "Load is level through working days and drops on days off, as in shift work.",
    Pattern.STEADY: "Load is level through working days, as with refrigeration, servers or continuous processes.",
    Pattern.HIGH_BASE: "Much of a working day's load runs day and night, with only a mild peak on top.",
    Pattern.DUSK_TO_DAWN: "Load is high through the dark hours and low by day, as with outdoor lighting.",
    Pattern.NIGHT_HEATING: "Load runs for hours overnight, as with storage heaters, water tanks or car charging.",
    Pattern.NIGHT_PEAK: "Load peaks at night, as with charging, water heating or cooling for sleep.",
    Pattern.BUSINESS: "Load follows office hours and drops on days off, as in offices, schools and workshops.",
    Pattern.DAYTIME: "Load stays high through the day, as in shops or premises that are cooled.",
    Pattern.MORNING: "Load peaks in the morning, as with early trades or morning heating.",
    Pattern.MIDDAY: "Load peaks around midday.",
    Pattern.AFTERNOON: "Load peaks in the afternoon, as it does with air conditioning.",
    Pattern.TWO_PEAKS: "Load is high before and after the working day, as in homes that are empty in between.",
    Pattern.DAY_AND_EVENING: "Load is up by day and in the evening, as in homes that are occupied by day.",
    Pattern.EVENING: "Load peaks in the evening, as in most homes.",
    Pattern.LATE_EVENING: "Load peaks late in the evening, as with late households or charging on a timer.",
}
_WHERE_HIGH = {
    NIGHT: "check that they are on an off-peak tariff, and stagger their switch-on times",
    MORNING: "a time-of-use tariff could move some of it ahead of the morning ramp",
    MIDDAY: "a cheap midday rate, or solar on site, would match it",
    AFTERNOON: "offer demand response, such as cooling earlier in the day",
    EVENING: "offer a time-of-use tariff, and recruit the largest for demand response",
}
_HIGH = 1.2
_MOST_ADVICE = 2
# About what a refrigerator and a few appliances on standby use.
_STANDBY_KWH = 2.0


def interpret(segment: Segment) -> Reading:
    pattern = pattern_of(segment.curve)
    return Reading(_MEANINGS[pattern], tuple(islice(_advice(segment, pattern), _MOST_ADVICE)))


def _advice(segment: Segment, pattern: Pattern) -> Iterator[str]:
    """The most pressing first, each with the figure that it rests on."""
    shape, flows = Shape.of(segment.curve), daily_flows(segment)
    if pattern == Pattern.SOLAR_EXPORT:
        yield f"They export {number(flows.exported)} kWh a day: offer an export tariff, or storage for the surplus."
        yield "Watch feeder voltage around midday."
    elif pattern == Pattern.NET_EXPORT:
        yield "Check that generation is registered, and that import and export are not swapped."
    elif pattern == Pattern.MIDDAY_DIP:
        yield "Compare with the register of solar installations."
    elif pattern in (Pattern.STEADY, Pattern.HIGH_BASE) and sum(flows) < _STANDBY_KWH:
        yield "They use little more than standby: check for vacancy, or a faulty meter."
        return
    elif pattern == Pattern.WEEKEND:
        yield "A weekend rate would suit them."
    if shape.exports:
        return
    said: set[int] = set()
    for start, until in sorted(_WHERE_HIGH, key=lambda window: -shape.drawn(*window)):
        level, hours = shape.drawn(start, until), set(range(start, until))
        # Advice to move load out of some hours must not stand beside advice to reward it there.
        if min(level, shape.mean(start, until)) >= _HIGH and not hours & said:
            said |= hours
            yield f"From {start} to {until} h, load is {level:.0%} of average: {_WHERE_HIGH[start, until]}."
    if (base := segment.curve.min()) >= 0.6:
        yield f"Load never falls below {base - 0.005:.0%} of average: offer a check of what never switches off."
    if pattern in (Pattern.STEADY, Pattern.WEEKDAY):
        yield "A capacity or interruptible contract would suit so level a load."
