"""Intervals named by their place in the day: headers such as 0:30, hh_0 or T0015, and numbered periods."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from loadmesh.readings import vocabulary as words
from loadmesh.readings.formats.stamps import CLOCK, DAY, DAY_ZERO, ELAPSED, parse_time
from loadmesh.readings.layout.channels import meaning
from loadmesh.readings.layout.header import Column

Marks = Literal["", "start", "end", "numbered"]
_FEWEST = 23
_LABEL = re.compile(
    r"(\D*?)(\d\d?[:.h]\d\d(?::\d\d)?(?: ?[ap]m)?(?: ?(?:[-–~～〜_ /]|to|bis) ?\d\d?[:.h]\d\d(?::\d\d)?(?: ?[ap]m)?)?"
    r"|\d\d? ?[ap]m|\d\d? ?h? ?- ?\d\d?(?!\d)|\d\d_\d\d|\d{1,4})(?:\.0)?(\D*)(?:\d\)?)?"
)


class Slots(NamedTuple):
    """Where in the day each interval lies. `marks` is empty if nothing says that the minutes are starts."""

    minutes: list[int]
    kind: int
    step: int
    marks: Marks


def numbered(numbers: Sequence[int], stamps: str) -> Slots | None:
    """Hours 1 to 24, periods 0 to 47, times such as 2345, and the like. `stamps` is what the user or header says."""
    low, high = min(numbers), max(numbers)
    if 300 < high <= 2500 and all(number % 100 < 60 for number in numbers):
        return _by_clock([number // 100 * 60 + number % 100 for number in numbers], stamps)
    if 300 < high <= DAY:
        return _by_clock(list(numbers), stamps)
    step = next((step for step in (60, 30, 15, 10, 5) if high <= (DAY + 60) // step), None)
    if step is None or low < 0:
        return None
    if low == 0 and stamps != "end":
        return Slots([number * step for number in numbers], ELAPSED, step, "start")
    return Slots([(number - 1) * step for number in numbers], ELAPSED, step, "numbered")


def _by_clock(minutes: list[int], stamps: str) -> Slots | None:
    steps = [later - earlier for earlier, later in pairwise(sorted(set(minutes)))]
    step = max(set(steps), key=steps.count, default=0)
    if not 0 < step <= 60:
        return None
    looks_like_ends = min(minutes) > 0 and max(minutes) >= DAY - 1
    if stamps == "end" or (looks_like_ends and stamps != "start"):
        return Slots([minute + (minute == DAY - 1) - step for minute in minutes], ELAPSED, step, "numbered")
    return Slots(minutes, ELAPSED if min(minutes) == 0 else CLOCK, step, "start")


def day_columns(columns: Sequence[Column], stamps: str) -> list[tuple[str, list[Column], Slots]]:
    """Each run of columns that covers a day, with the words that its headers share."""
    if len(columns) < _FEWEST:
        return []
    families: dict[str, list[tuple[Column, str]]] = defaultdict(list)
    for column, name in zip(columns, _as_clock([column.name.lower() for column in columns]), strict=True):
        if column.kind in ("number", "blank", "date") and (
            found := _LABEL.fullmatch(re.sub(r"\b(\d\d)(\d\d)-(\d\d)(\d\d)$", r"\1:\2-\3:\4", name))
        ):
            # The repeated hour's headers may be marked, as in 02:00b or 02:00 (2).
            after = re.sub(r"^[ (]*([ab*]|dst|bis)?[ (_.]*$", "", found[3])
            families[f"{found[1]} {after}".strip()].append((column, found[2]))
    runs = []
    for shared, members in families.items():
        # A lone letter, as in V001 or W1, is only a prefix.
        shared = shared if len(said := words.plain(shared)) > 1 else ""
        if len(members) < _FEWEST or meaning(shared).is_other or words.REMARK(said) or words.METER[1](said):
            continue
        hint = stamps or ("end" if words.END(said) and said != "to" else "")
        if slots := _slots([label for _, label in members], hint):
            runs.append((shared, [column for column, _ in members], slots))
    return runs


def _as_clock(names: list[str]) -> list[str]:
    """With a workbook's times, and hours or days with decimals such as 0.5, written as times of day."""
    names = [re.sub(rf"^({DAY_ZERO}) ", "", name) for name in names]
    found = [re.fullmatch(r"(\D*)(\d\d?(?:[.,]\d+)?)(\D*)", name) for name in names]
    numbers = [float(parts[2].replace(",", ".")) for parts in found if parts]
    if sum(0 < number < 1 for number in numbers) >= _FEWEST:
        scale = DAY
    elif sum(number % 1 == 0.5 for number in numbers) >= _FEWEST and not _are_minutes(numbers):
        scale = 60
    else:
        return names
    times = iter("{}:{:02}".format(*divmod(round(number * scale), 60)) for number in numbers)
    return [f"{parts[1]}{next(times)}{parts[3]}" if parts else name for parts, name in zip(found, names, strict=True)]


def _are_minutes(numbers: list[float]) -> bool:
    """0.50 is ten to one if it stands beside 0.30."""
    return any(abs(number % 1 - 0.3) < 0.001 for number in numbers)


def _slots(labels: list[str], stamps: str) -> Slots | None:
    if all(label.isdigit() for label in labels):
        numbers = [int(label) for label in labels]
        if numbers[-1] == 0 and numbers[0] > 0 and numbers[0] < numbers[1]:
            numbers[-1] = 2400 if numbers[-2] > 300 else numbers[-2] + 1
        slots = numbered(numbers, stamps)
    else:
        times = [parse_time(re.sub(r"(?<=[:.]\d\d)[ _](?=\d)", "-", label).replace("_", ":")) for label in labels]
        minutes = [time.minute for time in times if time]
        if len(minutes) < len(labels):
            return None
        if any(time and time.length for time in times):
            stamps = "start"
        # A row that runs past midnight, whether to 0:00 or to the end of a gas day, goes on into the next date.
        wraps = [n for n in range(1, len(minutes)) if minutes[n] < minutes[n - 1] - DAY // 2]
        if (len(wraps) == 1 and sorted(minutes[: wraps[0]]) == minutes[: wraps[0]]) or len(wraps) == 1 == len(
            minutes
        ) - wraps[0]:
            minutes[wraps[0] :] = [minute + DAY for minute in minutes[wraps[0] :]]
        slots = _by_clock(minutes, stamps)
        if slots and max(slots.minutes) >= DAY:
            slots = slots._replace(kind=CLOCK)
    covers_day = slots and DAY - 60 <= len(set(slots.minutes)) * slots.step <= DAY + 60
    return slots if covers_day else None
