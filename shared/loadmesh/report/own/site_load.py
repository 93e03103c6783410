"""The sums over a site's hourly load that its report needs, from one pass in bounded memory."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Floats, Ints
from loadmesh.features.profiles import make_profiles
from loadmesh.model.flows import EXPORT, IMPORT, Flows
from loadmesh.model.record import Model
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
    exported: Floats  # each customer's kWh fed into the grid
    hours_read: Floats  # and its hours with a reading

    @property
    def flows(self) -> Flows:
        return Flows(float(self.by_segment.sum() + self.exported.sum()), float(self.exported.sum()))


def measure(load: Load, segments: Ints, k: int) -> SiteLoad:
    customers, days, _ = load.hourly.shape
    hours = load.hourly.reshape(customers, -1)
    split = 24 * max(days - RECENT_DAYS, 0)
    totals, daily = np.zeros((k, days * 24)), np.empty((2, customers))
    exported, hours_read = np.zeros((2, customers))
    step = max(_CELLS_AT_ONCE // (days * 24), 1)
    for segment in range(k):
        own = np.flatnonzero(segments == segment)
        for start in range(0, len(own), step):
            rows = own[start : start + step]
            block = hours[rows]
            gaps = np.isnan(block)
            block[gaps] = 0
            totals[segment] += block.sum(axis=0, dtype=np.float64)
            if block.min() < 0:
                exported[rows] = -block.clip(max=0).sum(axis=1, dtype=np.float64)
                np.abs(block, out=block)
            for part, columns in enumerate((slice(split), slice(split, None))):
                read = gaps[:, columns].shape[1] - gaps[:, columns].sum(axis=1, dtype=np.int32)
                hours_read[rows] += read
                daily[part, rows] = 24 * block[:, columns].sum(axis=1) / np.where(read >= 24, read, np.nan)
    earlier, recent = daily
    peak = int(totals.sum(axis=0).argmax())
    time = datetime.combine(load.first_day, datetime.min.time()) + timedelta(hours=peak)
    return SiteLoad(
        totals.reshape(k, days, 24), *divmod(peak, 24), time, hours[:, peak], earlier, recent, exported, hours_read
    )


def as_seen_here(labels: Labels, load: Load, measured: SiteLoad) -> Model:
    """The model, with each segment described by this site's own customers, exactly."""
    model, segments = labels.model, []
    for i, segment in enumerate(model.segments):
        rows = np.flatnonzero(labels.segments == i)
        days, exported = max(measured.hours_read[rows].sum(), 1) / 24, measured.exported[rows].sum()
        flows = {IMPORT: (measured.by_segment[i].sum() + exported) / days, EXPORT: exported / days}
        own: dict[str, Any] = {"customers": len(rows), "customers_error": 0, "curve_error": 0, "indices": flows}
        if model.version and len(rows):
            parts = np.array_split(rows, -(-len(rows) * load.hourly[0].size // (16 * _CELLS_AT_ONCE)))
            weeks = np.concatenate([weeks_of(load, part, model) for part in parts], dtype=np.float64)
            own |= {"curve": weeks.mean(axis=0), "spread": weeks.std(axis=0)}
        segments.append(segment.model_copy(update=own))
    return model.model_copy(update={"segments": segments})


def weeks_of(load: Load, rows: Ints, model: Model) -> Floats:
    return make_profiles(load.hourly[rows], load.first_day, model.calendar).whole.week
