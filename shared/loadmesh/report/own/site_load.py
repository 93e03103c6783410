"""The sums over a site's hourly load that its report needs, from one pass in bounded memory."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.readings.load import Load

RECENT_DAYS = 7
_CELLS_AT_ONCE = 2**18


class SiteLoad(NamedTuple):
    by_segment: Floats  # (k, days, 24) net kW; a gap adds nothing
    peak_day: int
    peak_hour: int
    peak_time: datetime
    at_peak: Floats  # each customer's kW in that hour; NaN for a gap
    earlier_kwh: Floats  # each customer's absolute energy a day before the last week; NaN if unread
    recent_kwh: Floats  # and in it


def measure(load: Load, segments: Ints, k: int) -> SiteLoad:
    customers, days, _ = load.hourly.shape
    hours = load.hourly.reshape(customers, -1)
    split = 24 * max(days - RECENT_DAYS, 0)
    totals, daily = np.zeros((k, days * 24)), np.empty((2, customers))
    step = max(_CELLS_AT_ONCE // (days * 24), 1)
    for segment in range(k):
        own = np.flatnonzero(segments == segment)
        for start in range(0, len(own), step):
            rows = own[start : start + step]
            block = hours[rows]
            gaps = np.isnan(block)
            block[gaps] = 0
            totals[segment] += block.sum(axis=0, dtype=np.float64)
            np.abs(block, out=block)
            for part, columns in enumerate((slice(split), slice(split, None))):
                read = gaps[:, columns].shape[1] - gaps[:, columns].sum(axis=1, dtype=np.int32)
                daily[part, rows] = 24 * block[:, columns].sum(axis=1) / np.where(read >= 24, read, np.nan)
    peak = int(totals.sum(axis=0).argmax())
    time = datetime.combine(load.first_day, datetime.min.time()) + timedelta(hours=peak)
    return SiteLoad(totals.reshape(k, days, 24), *divmod(peak, 24), time, hours[:, peak], *daily)
