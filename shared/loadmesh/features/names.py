"""Plain names for segments, from their curves.

A curve is load over its own mean: 24 hours of a working day and 24 of a weekend day, or the 24 of a single day.
Each curve has one pattern. Segments that share a pattern are told apart by how they differ from each other.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats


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
    day: Floats  # the working day, over its own mean absolute load
    weekend: float  # a weekend day's load over a working day's

    @classmethod
    def of(cls, curve: Floats) -> "Shape":
        levels = np.maximum(np.abs(curve).reshape(-1, 24).mean(axis=1), 1e-9)
        return cls(curve[:24] / levels[0], float(levels[-1] / levels[0]))

    @property
    def peak_hour(self) -> int:
        return int(self.day.argmax())

    def hours(self, start: int, until: int) -> Floats:
        return self.day[np.arange(start, start + (until - start) % 24) % 24]

    def mean(self, start: int, until: int) -> float:
        return float(self.hours(start, until).mean())


def pattern_of(curve: Floats) -> Pattern:
    shape = Shape.of(curve)
    day, noon = shape.day, shape.mean(10, 15)
    if day.min() < -0.1:
        return Pattern.SOLAR_EXPORT if noon < min(shape.mean(21, 4) - 0.3, 0.1) else Pattern.NET_EXPORT
    if shape.weekend > 1.6:
        return Pattern.WEEKEND
    if np.ptp(day) < 0.4:
        return Pattern.WEEKDAY if shape.weekend < 0.7 else Pattern.STEADY
    if shape.hours(21, 5).min() > max(0.75 * day.max(), 3 * noon):
        return Pattern.DUSK_TO_DAWN
    if noon < 0.6 * min(shape.mean(1, 5), shape.mean(6, 9), shape.mean(18, 22)) and shape.mean(0, 5) < 1.3:
        return Pattern.MIDDAY_DIP
    if shape.mean(9, 16) > 1.15 and shape.weekend < 0.75 and 6 <= shape.peak_hour < 18:
        return Pattern.BUSINESS
    if day.min() > 0.65 and day.max() < 1.45:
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
    if hour >= 17:
        if shape.mean(9, 16) > 1.05:
            return Pattern.DAY_AND_EVENING
        return Pattern.LATE_EVENING if hour >= 22 else Pattern.EVENING
    if shape.hours(9, 17).min() > 0.7 * top:
        return Pattern.DAY_AND_EVENING if shape.mean(18, 21) > 0.8 * top else Pattern.DAYTIME
    return Pattern.MORNING if hour < 11 else Pattern.MIDDAY if hour < 14 else Pattern.AFTERNOON


class _Contrast(NamedTuple):
    less: str
    more: str
    measure: Callable[[Shape, Shape], float]  # of a shape, beside any one of its group; a step of 1 is plain to see


_CONTRASTS: tuple[_Contrast, ...] = (
    _Contrast("earlier", "later", lambda shape, other: (shape.peak_hour - other.peak_hour + 12) % 24 / 2),
    _Contrast("flatter", "sharper", lambda shape, _: np.log(np.ptp(shape.day) + 0.1) / 0.3),
    _Contrast("quieter weekends", "busier weekends", lambda shape, _: np.log(shape.weekend + 0.1) / 0.2),
    _Contrast("quieter days", "busier days", lambda shape, _: shape.mean(10, 16) / 0.3),
    _Contrast("quieter mornings", "busier mornings", lambda shape, _: shape.mean(6, 9) / 0.4),
    _Contrast("quieter evenings", "busier evenings", lambda shape, _: shape.mean(18, 22) / 0.5),
    _Contrast("quieter nights", "busier nights", lambda shape, _: shape.mean(0, 5) / 0.3),
)
_LEAST_CONTRAST = 0.25
_MOST_QUALIFIERS = 2


def name_segments(curves: Sequence[Floats]) -> list[str]:
    """One name for each curve, no two alike."""
    shapes = [Shape.of(curve) for curve in curves]
    names = [str(pattern_of(curve)) for curve in curves]
    for group in _alike(names):
        if len(group) > 2**_MOST_QUALIFIERS and names[group[0]].endswith("peak"):
            for i in group:
                names[i] += f" at {shapes[i].peak_hour:02d}:00"
    unused = dict.fromkeys(range(len(names)), _CONTRASTS)
    for _ in range(_MOST_QUALIFIERS):
        for group in _alike(names):
            measured = {c: np.array([c.measure(shapes[i], shapes[group[0]]) for i in group]) for c in unused[group[0]]}
            contrast, values = max(measured.items(), key=lambda item: np.ptp(item[1]))
            if np.ptp(values) >= _LEAST_CONTRAST:
                for i, value in zip(group, values, strict=True):
                    names[i] += f", {contrast.more if value > values.mean() else contrast.less}"
                    unused[i] = tuple(other for other in unused[i] if other != contrast)
    for group in _alike(names):
        for place, i in enumerate(group, 1):
            names[i] += f" ({place})"
    return names


def _alike(names: Iterable[str]) -> list[list[int]]:
    places = defaultdict(list)
    for i, name in enumerate(names):
        places[name].append(i)
    return [group for group in places.values() if len(group) > 1]
