"""What each pattern of load usually means, and what a utility might do about it."""

from typing import NamedTuple

from loadmesh.features.names import Pattern, pattern_of
from loadmesh.model.record import Segment


class Reading(NamedTuple):
    meaning: str
    advice: tuple[str, ...]


_SHIFT_EVENING = "Offer a time-of-use tariff: washing and charging can move out of the evening."
_EVENING_RESPONSE = "Recruit for evening demand response, starting with the largest loads at the peak."
_SOAK_UP = "A cheap midday rate would reward load that already matches solar output."
_AUDIT = "Offer an efficiency check of what never switches off."
_STAGGER = "Stagger switch-on times, so that the start of the cheap rate does not make a new peak."
_READINGS = {
    Pattern.SOLAR_EXPORT: Reading(
        "Power flows back to the grid around midday, as it does from rooftop solar.",
        ("Offer an export tariff, or storage that moves the surplus to the evening.", "Watch midday feeder voltage."),
    ),
    Pattern.NET_EXPORT: Reading(
        "Power flows back to the grid at hours that solar alone does not explain.",
        ("Check that generation is registered, and that import and export are not swapped.",),
    ),
    Pattern.MIDDAY_DIP: Reading(
        "Load falls below its night level around midday, often a sign of solar behind the meter.",
        ("Compare with the register of solar installations.", _SHIFT_EVENING),
    ),
    Pattern.WEEKEND: Reading(
        "Most use falls on days off, as in second homes and leisure venues.",
        ("A weekend rate would suit them.", "Check that low weekday use is not mistaken for vacancy."),
    ),
    Pattern.WEEKDAY: Reading(
        "Load is level through working days and drops on days off, as in shift work.",
        ("Offer an interruptible or demand-response contract for working days.",),
    ),
    Pattern.STEADY: Reading(
        "Load hardly changes with the hour, as with refrigeration, servers or continuous processes.",
        ("A flat or capacity tariff fits; time-of-use prices would change little.", _AUDIT),
    ),
    Pattern.HIGH_BASE: Reading(
        "Much of the load runs day and night, with only a mild peak on top.",
        (_AUDIT, "Where the base is heating or cooling, it can pause for short demand-response events."),
    ),
    Pattern.DUSK_TO_DAWN: Reading(
        "Load is level through the dark hours and low by day, as with outdoor lighting or overnight cooling.",
        ("An off-peak tariff fits.", "Efficient equipment saves more here than shifting would."),
    ),
    Pattern.NIGHT_HEATING: Reading(
        "Load runs for hours overnight, typical of storage heaters and water tanks on a timer, or of car charging.",
        ("Check that they are on an off-peak tariff.", _STAGGER, "Timed load suits direct load control."),
    ),
    Pattern.NIGHT_PEAK: Reading(
        "Load is highest at night, as with charging, water heating or cooling for sleep.",
        ("Check that they are on an off-peak tariff.", _STAGGER),
    ),
    Pattern.BUSINESS: Reading(
        "Load follows office hours and drops on days off, as in offices, schools and workshops.",
        ("Offer demand response on heating, cooling and ventilation.", "On-site solar would match their hours."),
    ),
    Pattern.DAYTIME: Reading(
        "Load stays high through the day, as in shops or premises that are cooled.",
        (_SOAK_UP, "On-site solar would match their hours."),
    ),
    Pattern.MORNING: Reading(
        "Load climbs early and eases through the day, as with early trades or morning heating.",
        ("A time-of-use tariff could move pre-heating ahead of the morning ramp.",),
    ),
    Pattern.MIDDAY: Reading("Load is concentrated around the middle of the day.", (_SOAK_UP,)),
    Pattern.AFTERNOON: Reading(
        "Load builds to the afternoon, as it does with air conditioning.",
        ("Offer demand response with pre-cooling, or a critical-peak tariff for hot days.",),
    ),
    Pattern.TWO_PEAKS: Reading(
        "Load peaks before and after the working day, typical of homes that are empty in between.",
        ("Offer a time-of-use tariff with two peak windows.", "Timers can shift load while nobody is in."),
    ),
    Pattern.DAY_AND_EVENING: Reading(
        "Load rises in the morning and stays up into the evening, typical of homes that are occupied by day.",
        ("Offer a time-of-use tariff with cheap daytime hours: someone is in to move chores.", _EVENING_RESPONSE),
    ),
    Pattern.EVENING: Reading(
        "Load is modest by day and climbs in the evening, typical of households that are out by day.",
        (_SHIFT_EVENING, _EVENING_RESPONSE),
    ),
    Pattern.LATE_EVENING: Reading(
        "Load peaks late in the evening, as with late households or charging that starts on a timer.",
        ("A night rate that starts later would move this load further from the evening peak.",),
    ),
}
# About what a refrigerator and a few appliances on standby use.
_STANDBY_KWH = 2.0


def interpret(segment: Segment) -> Reading:
    # A join keeps the names while the curves move, and the words must still go with the name.
    pattern = next((named for named in Pattern if segment.name.startswith(named)), pattern_of(segment.curve))
    reading = _READINGS[pattern]
    idle = segment.daily_kwh is not None and segment.daily_kwh < _STANDBY_KWH
    if idle and pattern in (Pattern.STEADY, Pattern.HIGH_BASE):
        return Reading("Use is very low and hardly changes with the hour.", ("Check for vacancy, or a faulty meter.",))
    return reading
