"""Plain names for segments, from their curves.

A curve is load over its own mean: 24 hours of a working day and 24 of a weekend day, or the 24 of a single day.
Each curve has one pattern. Segments that share a pattern are told apart by further words, each of which is true of
the curve on its own: a reader sees one curve at a time.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints

NIGHT, MORNING, MIDDAY, AFTERNOON, EVENING = (0, 5), (6, 9), (10, 15), (14, 18), (17, 22)
_MOST_QUALIFIERS = 2
_MARKED_SWING = 0.55  # one season has three quarters more than the other
_QUALIFIER = re.compile(r"(quiet|busy) \w+|sharp|mild|deep|shallow|highest at \d\d:00")


class Pattern(StrEnum):
    SOLAR_EXPORT = "Solar export"
    NET_EXPORT = "Net export"
    MIDDAY_DIP = "Midday dip"
    WEEKEND = "Weekend use"
    WEEKDAY = "Weekday operation"
    STEADY = "Round the clock"
    HIGH_BASE = "High base load"
    DUSK_TO_DAWN = "Dusk to dawn"
    NIGHT_HEATING = "Night heating"
    NIGHT_PEAK = "Night peak"
    BUSINESS = "Daytime business"
    DAYTIME = "Daytime use"
    MORNING = "Morning peak"
    MIDDAY = "Midday peak"
    AFTERNOON = "Afternoon peak"
    TWO_PEAKS = "Morning and evening"
    DAY_AND_EVENING = "Day and evening"
    EVENING = "Evening peak"
    LATE_EVENING = "Late evening peak"


class Shape(NamedTuple):
    """The figures that a curve's name, and all that is said of it, come from."""

    curve: Floats
    day: Floats  # the working day, over its own mean absolute load
    weekend: float  # a weekend day's load over a working day's

    @classmethod
    def of(cls, curve: Floats) -> "Shape":
        levels = np.maximum(np.abs(curve).reshape(-1, 24).mean(axis=1), 1e-9)
        return cls(curve, curve[:24] / levels[0], float(levels[-1] / levels[0]))

    @property
    def peak_hour(self) -> int:
        return int(self.day.argmax())

    @property
    def is_level(self) -> bool:
        return bool(np.ptp(self.day) < 0.4)

    @property
    def exports(self) -> bool:
        return bool(-self.curve.clip(max=0).sum() > 0.02 * np.abs(self.curve).sum())

    def hours(self, start: int, until: int) -> Floats:
        return self.day[_window(start, until)]

    def mean(self, start: int, until: int) -> float:
        return float(self.hours(start, until).mean())

    def drawn(self, start: int, until: int) -> float:
        """The mean of these hours of a working day, on the scale of the curve."""
        return float(self.curve[_window(start, until)].mean())


def _window(start: int, until: int) -> Ints:
    return np.arange(start, start + (until - start) % 24) % 24


def pattern_of(curve: Floats) -> Pattern:
    shape = Shape.of(curve)
    day, noon = shape.day, shape.mean(10, 15)
    if shape.exports:
        is_solar = 9 <= curve.argmin() % 24 < 17 and shape.mean(21, 4) > -0.1
        return Pattern.SOLAR_EXPORT if is_solar else Pattern.NET_EXPORT
    if shape.weekend > 1.6:
        return Pattern.WEEKEND
    if shape.is_level:
        return Pattern.WEEKDAY if shape.weekend < 0.7 else Pattern.STEADY
    if shape.hours(21, 5).min() > max(0.75 * day.max(), 3 * noon):
        return Pattern.DUSK_TO_DAWN
    if noon < 0.6 * min(shape.mean(1, 5), shape.mean(6, 9), shape.mean(18, 22)) and shape.mean(0, 5) < 1.3:
        return Pattern.MIDDAY_DIP
    if shape.mean(9, 16) > 1.15 and shape.weekend < 0.75 and 6 <= shape.peak_hour < 18:
        return Pattern.BUSINESS
    if day.min() > 0.6 and day.max() < 1.45:
        return Pattern.HIGH_BASE
    return _by_peak(shape)


def _by_peak(shape: Shape) -> Pattern:
    hour, top = shape.peak_hour, shape.day.max()
    morning, evening = shape.hours(5, 10).max(), shape.hours(17, 23).max()
    if hour < 5 or (hour >= 22 and shape.mean(0, 4) > 1.3):
        # Storage heaters run for hours on a timer, well above the evening's load. Cooling carries on from it.
        timed = (shape.hours(22, 7) > max(1.2, 2 * shape.mean(18, 21))).sum() >= 4
        return Pattern.NIGHT_HEATING if timed else Pattern.NIGHT_PEAK
    if min(morning, evening) > max(0.7 * top, 1.3 * shape.mean(11, 16)):
        return Pattern.TWO_PEAKS
    if min(shape.mean(9, 16), shape.mean(*EVENING)) > 1.05 and (hour >= 17 or shape.mean(18, 21) > 0.8 * top):
        return Pattern.DAY_AND_EVENING
    if hour >= 17:
        return Pattern.LATE_EVENING if hour >= 22 else Pattern.EVENING
    if shape.hours(9, 17).min() > max(0.7 * top, 1):
        return Pattern.DAYTIME
    return Pattern.MORNING if hour < 11 else Pattern.MIDDAY if hour < 14 else Pattern.AFTERNOON


def _traits(shape: Shape, pattern: Pattern) -> dict[str, float]:
    """Each word that could follow the pattern's name, and how far the curve is past where it becomes true."""
    traits = {}
    windows = {"night": NIGHT, "morning": MORNING, "midday": MIDDAY, "evening": EVENING}
    for noun, window in windows.items():
        if noun not in pattern.lower() and shape.peak_hour not in _window(*window):
            levels = shape.drawn(*window), shape.mean(*window)
            # Nearly every curve is low at night.
            traits[f"quiet {noun}s"] = (0.4 if noun == "night" else 0.75) - max(levels)
            traits[f"busy {noun}s"] = min(levels) - 1.1
    if shape.exports:
        depth = -float(shape.curve.min())
        busy = {word: past for word, past in traits.items() if word.startswith("busy")}
        return busy | {"deep": depth - 2.5, "shallow": 1.5 - depth}
    if pattern not in (Pattern.WEEKEND, Pattern.WEEKDAY, Pattern.BUSINESS):
        traits |= {"quiet weekends": 0.85 - shape.weekend, "busy weekends": min(shape.weekend - 1.15, 1)}
    if pattern.endswith("peak"):
        heights = shape.curve[:24].max(), shape.day.max()
        traits |= {"sharp": (min(heights) - 2.3) / 2, "mild": (1.8 - max(heights)) / 2}
    return traits


def _true_of(curve: Floats) -> list[str]:
    """The words that may follow its pattern's name, the plainest first."""
    shape = Shape.of(curve)
    traits = _traits(shape, pattern_of(curve))
    words = sorted((word for word, past in traits.items() if past > 0), key=lambda word: -traits[word])
    return words if shape.is_level else [*words, f"highest at {shape.peak_hour:02d}:00"]


def season_words(swing: float) -> str:
    """What a name says of the logarithm of winter load over summer load."""
    return "" if abs(swing) < _MARKED_SWING else f", high in {'winter' if swing > 0 else 'summer'}"


def name_segments(curves: Sequence[Floats], swings: Sequence[float] = ()) -> list[str]:
    """One name for each curve, no two alike."""
    names = [pattern_of(curve) + season_words(swings[i] if swings else 0) for i, curve in enumerate(curves)]
    unused = [_true_of(curve) for curve in curves]
    for _ in range(_MOST_QUALIFIERS):
        for group in _alike(names):
            holders = Counter(word for i in group for word in unused[i])
            for i in group:
                telling = [word for word in unused[i] if holders[word] < len(group)]
                if telling:
                    # An hour is the first thing to change when a segment is brought up to date.
                    word = min(telling, key=lambda word: (word.startswith("highest"), holders[word]))
                    names[i] += f", {word}"
                    unused[i].remove(word)
    for group in _alike(names):
        for place, i in enumerate(group, 1):
            names[i] += f" ({place})"
    return names


def contradicts(name: str, curve: Floats) -> bool:
    """Whether the name is one of ours, and was given to a curve of another shape."""
    pattern, *words = name.partition(" (")[0].split(", ")
    ours = [word for word in words if _QUALIFIER.fullmatch(word)]
    return pattern in list(Pattern) and (pattern != pattern_of(curve) or not set(ours) <= set(_true_of(curve)))


def _alike(names: Iterable[str]) -> list[list[int]]:
    places = defaultdict(list)
    for i, name in enumerate(names):
        places[name].append(i)
    return [group for group in places.values() if len(group) > 1]
