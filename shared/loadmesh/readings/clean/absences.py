"""Hours that only seem to be load or gaps: those of a meter that is not connected, and the one that clocks skip."""

import numpy as np

from loadmesh.arrays import Ints
from loadmesh.readings.clean import columns as account
from loadmesh.readings.clean.hourly import Hourly
from loadmesh.readings.grid.clock_changes import changes

# Longer than a holiday or a works shutdown.
_UNCONNECTED_HOURS = 28 * 24
_UNPUBLISHED_HOURS = 24
_LATEST_CHANGE_HOUR = 3
_ROWS_AT_ONCE = 128


def open_unconnected(hourly: Hourly) -> Ints:
    """Make gaps of the long runs of exact zeros that start or end a meter's data. Returns the rows changed.

    A day is long enough at the end of a meter that never reads zero before: portals fill in so what is not out yet.
    """
    hours, active = hourly.accounts[:, account.HOURS], hourly.accounts[:, account.ACTIVE_HOURS]
    changed = []
    zeros = hours - active
    for row in np.flatnonzero((active > 0) & (zeros >= _UNPUBLISHED_HOURS)).tolist():
        (load,) = hourly.load[own := slice(row, row + 1)]
        if zeros[row] < _UNCONNECTED_HOURS and abs(load[-1]) > 0:
            continue
        first, last = np.flatnonzero(np.abs(load) > 0)[[0, -1]]
        is_steady = 100 * (load[first:last] == 0).sum() <= last - first and active[row] > zeros[row]
        fewest = _UNPUBLISHED_HOURS if is_steady else _UNCONNECTED_HOURS
        ends = [(0, first, _UNCONNECTED_HOURS), (last + 1, len(load), fewest)]
        if not (runs := [(start, stop) for start, stop, need in ends if (load[start:stop] == 0).sum() >= need]):
            continue
        (intervals,) = hourly.intervals[own]
        slots = 0 if hourly.is_metered else len(intervals) // len(load)
        for start, stop in runs:
            load[start:stop] = intervals[start * slots : stop * slots] = np.nan
        hourly.load[own], hourly.intervals[own] = load, intervals
        known = ~np.isnan(load).reshape(-1, 24)
        counts = known.sum(), known.any(axis=1).sum(), known.any(axis=0).sum()
        hourly.accounts[row, [account.HOURS, account.DAYS, account.CLOCK_HOURS]] = counts
        hourly.accounts[row, account.IS_CONSTANT] = np.nanmin(load) == np.nanmax(load)
        changed.append(row)
    return np.array(changed, np.int64)


def discount_skipped_hours(hourly: Hourly, panel: Ints, timezone: str | None) -> None:
    """An hour that the clock may have skipped, and that none of the `panel` of rows has, is not missing."""
    accounts = hourly.accounts
    if not accounts[:, account.MISSING_HOURS].any():
        return
    absent = np.ones(hourly.load.shape[1], np.bool_)
    for start in range(0, len(panel), _ROWS_AT_ONCE):
        absent &= np.isnan(hourly.load[panel[start : start + _ROWS_AT_ONCE]]).all(axis=0)
    is_doubtful = absent.reshape(-1, 24)[:, : _LATEST_CHANGE_HOUR + 1].any(axis=1)
    for day in np.flatnonzero(is_doubtful & hourly.kept_days).tolist():
        skipped = [24 * day + c.minute // 60 for c in changes(hourly.first_day + day, timezone) if not c.goes_back]
        for hour in [hour for hour in skipped if absent[hour]][:1]:
            spans = (accounts[:, account.FIRST] < 60 * hour) & (accounts[:, account.LAST] >= 60 * hour)
            accounts[spans & (accounts[:, account.MISSING_HOURS] > 0), account.MISSING_HOURS] -= 1
