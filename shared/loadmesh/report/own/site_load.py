"""The sums over a site's hourly load that its report needs, from one pass in bounded memory."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Floats, Ints, in_parts
from loadmesh.compute.jit import kernel
from loadmesh.compute.threads import in_parallel
from loadmesh.model.flows import EXPORT, IMPORT, Flows
from loadmesh.model.record import Model
from loadmesh.readings.load import Load
from loadmesh.readings.scratch import StoredRows

RECENT_DAYS = 7
_CELLS_AT_ONCE, _LANES = 2**18, 8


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


@kernel("void(Array(f4, 2, 'C', readonly=True), i8[::1], i8, f8[:, ::1], f8[:, ::1])", fastmath={"reassoc"})
def _add(load: Floats, segments: Ints, split: int, totals: Floats, sums: Floats) -> None:
    """`sums` gets each customer's exports, and before `split` and after it the hours read and the absolute energy."""
    for row in range(len(load)):
        for part in range(2):
            start, stop = (split, load.shape[1]) if part else (0, split)
            own, total, hours, energy, exported = load[row, start:stop], totals[segments[row], start:], 0.0, 0.0, 0.0
            for i in range(len(own)):
                seen, value = (1.0, np.float64(own[i])) if own[i] == own[i] else (0.0, 0.0)
                total[i] += value
                hours, energy, exported = hours + seen, energy + abs(value), exported - (value if value < 0 else 0.0)
            sums[row, 0] += exported
            sums[row, 1 + part], sums[row, 3 + part] = hours, energy


def measure(load: Load, segments: Ints, k: int) -> SiteLoad:
    hourly, (customers, days, _) = load.hourly, load.hourly.shape
    parts, sums = in_parts(hourly, _CELLS_AT_ONCE), np.zeros((customers, 5))

    def add(lane: int) -> Floats:
        totals = np.zeros((k, days * 24))
        for rows in parts[lane::_LANES]:
            own = np.ascontiguousarray(hourly[rows], np.float32).reshape(-1, days * 24)
            _add(own, segments[rows].astype(np.int64), 24 * max(days - RECENT_DAYS, 0), totals, sums[rows])
        return totals

    totals = np.sum(in_parallel(add, range(min(_LANES, len(parts)))), axis=0)
    exported, hours, energy = sums[:, 0], sums[:, 1:3].T, sums[:, 3:].T
    earlier, recent = 24 * energy / np.where(hours >= 24, hours, np.nan)
    day, hour = divmod(int(totals.sum(axis=0).argmax()), 24)
    time = datetime.combine(load.first_day, datetime.min.time()) + timedelta(day, hours=hour)
    at_peak = hourly.cells(24 * day + hour) if isinstance(hourly, StoredRows) else hourly[:][:, day, hour]
    return SiteLoad(totals.reshape(k, days, 24), day, hour, time, at_peak, earlier, recent, exported, hours.sum(axis=0))


def as_seen_here(labels: Labels, measured: SiteLoad) -> Model:
    """The model, with each segment described by this site's own customers, exactly."""
    model, segments = labels.model, []
    for i, segment in enumerate(model.segments):
        rows = np.flatnonzero(labels.segments == i)
        days, exported = max(measured.hours_read[rows].sum(), 1) / 24, measured.exported[rows].sum()
        flows = {IMPORT: (measured.by_segment[i].sum() + exported) / days, EXPORT: exported / days}
        own: dict[str, Any] = {"customers": len(rows), "customers_error": 0, "curve_error": 0, "indices": flows}
        if model.version and len(rows) and labels.weeks is not None:
            weeks = labels.weeks[rows].astype(np.float64)
            own |= {"curve": weeks.mean(axis=0), "spread": weeks.std(axis=0)}
        segments.append(segment.model_copy(update=own))
    return model.model_copy(update={"segments": segments})
