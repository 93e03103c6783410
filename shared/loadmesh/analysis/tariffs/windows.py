"""Stretches of time in words, such as `winter weekdays 16-19`: months, days and hours, each by default all of them.

Every word is about the local clock. So `fri 23-7` is Friday until 7 and from 23, and no part of Saturday.
"""

import calendar as names
import re
from datetime import date
from typing import NamedTuple, Self

import numpy as np

from loadmesh.arrays import Bools, Floats
from loadmesh.features.site_calendar import SEASONS, Calendar, months, weekdays

MINUTES = 1440
# A month, a day of the week, whether that is a holiday, and a minute of the day.
CELLS = (12, 7, 2, MINUTES)
_TIME = r"(\d\d?)(?:[:.h](\d\d))?h?(am|pm)?"
_HOW = "Write months, days and hours, as in 'winter weekdays 16-19' or 'nov-feb mon-sat 06:30-09:00'"


class Window(NamedTuple):
    text: str
    cells: Bools

    @classmethod
    def parse(cls, text: str, calendar: Calendar) -> Self:
        """Raises ValueError."""
        plain = re.sub(r"\s*(?:[-–—]|\bto\b)\s*", "-", text.lower())
        words = re.sub(r"(?<=\d)\s+(h|am|pm)\b", r"\1", plain).replace(",", " ").split()
        in_months, on_days, at_minutes = np.zeros(12, np.bool_), np.zeros((7, 2), np.bool_), np.zeros(MINUTES, np.bool_)
        off = np.isin(np.arange(7), calendar.weekend_numbers)[:, None] | np.array([False, True])
        kinds = {"weekday": ~off, "weekend": off, "holiday": np.array([False, True])}
        for word in words:
            if (season := "autumn" if word == "fall" else word) in SEASONS:
                in_months[calendar.season(season)] = True
            elif word.removesuffix("s") in kinds:
                on_days |= kinds[word.removesuffix("s")]
            elif run := _named(word, [name.lower() for name in names.month_name[1:]]):
                in_months[run] = True
            elif run := _named(word, [f"{name.lower()}s" for name in names.day_name]):
                on_days[run] = True
            elif run := _minutes(word):
                at_minutes[run] = True
            elif word not in ("always", "and"):
                raise ValueError(f"{word!r} in {text!r} is no month, day or range of hours. {_HOW}")
        if not words:
            raise ValueError(f"the window is empty. {_HOW}")
        month, day, minute = (part | ~part.any() for part in (in_months, on_days, at_minutes))
        return cls(text, month[:, None, None, None] & day[:, :, None] & minute)

    @property
    def is_seasonal(self) -> bool:
        return any(season in self.text.lower() for season in (*SEASONS, "fall"))


def _named(word: str, every: list[str]) -> list[int]:
    """`nov`, `november` or `nov-feb`, as places in `every`."""
    ends = [[i for i, name in enumerate(every) if len(end) >= 3 and name.startswith(end)] for end in word.split("-")]
    if len(ends) > 2 or not all(ends):
        return []
    return [(ends[0][0] + step) % len(every) for step in range((ends[-1][0] - ends[0][0]) % len(every) + 1)]


def _minutes(word: str) -> list[int]:
    if not (found := re.fullmatch(f"{_TIME}-{_TIME}", word)):
        return []
    ends = []
    for hours, minutes, half in (found.group(1, 2, 3), found.group(4, 5, 6)):
        hour, minute = int(hours), int(minutes or 0)
        # 4-7pm could start at either 4.
        if minute > 59 or 60 * hour + minute > MINUTES or bool(found[3]) != bool(found[6]) or (half and hour > 12):
            return []
        ends.append(60 * (hour % 12 + 12 * (half == "pm") if half else hour) + minute)
    length = MINUTES if ends == [0, MINUTES] else (ends[1] - ends[0]) % MINUTES
    return [(ends[0] + step) % MINUTES for step in range(length)]


def laid_out(cells: Floats | Bools, calendar: Calendar, first_day: date, days: int, slots: int) -> Floats:
    """(days, slots): the mean of `cells` over the minutes of each interval."""
    by_slot = cells.reshape(*CELLS[:3], slots, -1).mean(axis=-1)
    is_holiday = calendar.is_holiday(first_day, days).astype(np.int64)
    return by_slot[months(first_day, days), weekdays(first_day, days), is_holiday]
