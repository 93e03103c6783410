"""The data's own evidence that its stamps do not follow the customers' clock.

People get up by the clock. On stamps that keep to UTC or to winter time, their morning comes an hour earlier from the
day on which the clocks go forward, and an hour later once they go back. The sun and fixed timers move the other way.
"""

from datetime import date, timedelta

import numpy as np

from loadmesh.arrays import Floats, MeterRows
from loadmesh.readings.formats.stamps import EPOCH
from loadmesh.readings.grid.clock_changes import changes

_LEAST_METERS, _MOST_METERS = 50, 600
# On each side of a change. Only Mondays to Thursdays count, which are working days nearly everywhere.
_DAYS_AROUND, _LEAST_DAYS = 21, 4
_MORNING = slice(3, 11)
_LEAST_RISE = 1.25
# In hours. School holidays move the morning by less than half of one, and at Easter they hide most of a jump.
_JUMP, _AT_ONCE = (0.6, 1.4), 0.1


def unfollowed_changes(hourly: MeterRows, first_day: date, timezone: str | None) -> list[date]:
    """The days around which the clocks changed, and the morning rise in `hourly` jumped by an hour."""
    days, first, found = hourly.shape[1], first_day.toordinal() - EPOCH, []
    if len(hourly) < _LEAST_METERS:
        return []
    sample = hourly[:: len(hourly) // _MOST_METERS + 1]
    for day in range(_LEAST_DAYS, days - _LEAST_DAYS):
        for goes_back in {change.goes_back for change in changes(first + day, timezone)}:
            around = np.arange(max(0, day - _DAYS_AROUND), min(days, day + _DAYS_AROUND + 1))
            around = around[((first_day.weekday() + around) % 7 < 4) & (around != day)]
            rises = _rises(sample[:, around]) * (1 if goes_back else -1)
            before, after = (rises[side & np.isfinite(rises)] for side in (around < day, around > day))
            if min(len(before), len(after)) >= _LEAST_DAYS and _jumps(before, after):
                found.append(first_day + timedelta(day))
    # Countries change on nearby days, and one jump is seen from them all.
    return [day for before, day in zip([date.min, *found], found, strict=False) if (day - before).days > _DAYS_AROUND]


def _jumps(before: Floats, after: Floats) -> bool:
    """Clear of the days' scatter, and showing at once: the seasons move a morning slowly."""
    jump, scatter = np.median(after) - np.median(before), 0.0
    for side in (before, after):
        scatter += np.median(np.abs(side - np.median(side))) / np.sqrt(len(side))
    at_once = np.median(after[:_LEAST_DAYS]) - np.median(before[-_LEAST_DAYS:])
    return bool(max(_JUMP[0], 4 * scatter) < jump < _JUMP[1] and at_once > _AT_ONCE)


def _rises(hourly: Floats) -> Floats:
    """For each day, the hour at which the typical customer's load is half way up; NaN if it does not rise."""
    rises = np.full(hourly.shape[1], np.nan)
    for day, loads in enumerate(hourly.swapaxes(0, 1)):
        loads = loads[np.abs(loads).sum(axis=1) > 0]
        if len(loads) < _LEAST_METERS:
            continue
        typical = np.median(loads[:, _MORNING] / np.abs(loads).mean(axis=1, keepdims=True), axis=0)
        top = int((typical - np.minimum.accumulate(typical)).argmax())
        low = int(typical[: top + 1].argmin())
        if typical[top] > _LEAST_RISE * typical[low] > 0:
            rising = np.maximum.accumulate(typical[low : top + 1])
            rises[day] = low + np.interp((rising[0] + rising[-1]) / 2, rising, np.arange(len(rising)))
    return rises
