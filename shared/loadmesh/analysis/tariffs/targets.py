"""Whom to ask to move load out of a window: customers ranked by the kW that they draw there above their base load."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.analysis.tariffs.site_data import labelled
from loadmesh.analysis.tariffs.windows import Window, laid_out
from loadmesh.analysis.year.calendars import winter_note
from loadmesh.arrays import Floats, in_parts
from loadmesh.errors import InputError, option
from loadmesh.model.record import Model
from loadmesh.readings.options import ReadOptions

# Until a customer has so many days in the window, its mean counts for less than half.
_DOUBT_DAYS = 1


class Targets(NamedTuple):
    columns: dict[str, Any]
    labels: Labels
    notes: Sequence[str]


def targets(model: Model, data: Any, when: str, reading: ReadOptions) -> Targets:
    calendar = model.calendar
    try:
        window = Window.parse(when, calendar)
    except ValueError as error:
        raise InputError(f"{option('window')}: {error}.") from None
    hours = window.cells.reshape(-1, 60)
    load, labels = labelled(model, data, reading, keep_intervals=bool((hours != hours[:, :1]).any()))
    kw = load.hourly if load.intervals is None else load.intervals
    customers, days, slots = kw.shape
    weights = laid_out(window.cells, calendar, load.first_day, days, slots)
    chosen = np.flatnonzero(weights.any(axis=1))
    parts = [
        _measured(kw[rows][:, chosen], load.hourly[rows][:, chosen], weights[chosen])
        for rows in in_parts(kw)
        if len(chosen)
    ]
    if not any(part[-1].any() for part in parts):
        raise InputError(
            f"The readings, from {load.inspection.first:%Y-%m-%d} to {load.inspection.last:%Y-%m-%d}, have nothing "
            f"in {when!r}. Choose another {option('window')}, or give readings of that season."
        )
    above, reliability, within, base, days_read = np.hstack(parts)
    order = np.argsort(-above * days_read / (days_read + _DOUBT_DAYS), kind="stable")
    names = [segment.name for segment in model.segments]
    columns = {
        "rank": np.arange(1, customers + 1),
        "meter_id": [labels.meter_ids[i] for i in order.tolist()],
        "segment": labels.segments[order],
        "segment_name": [names[segment] for segment in labels.segments[order].tolist()],
        "kw_above_base": above[order].round(3),
        "reliability": reliability[order].round(2),
        "running_kw": above[order].round(3).cumsum().round(3),
        "window_kw": within[order].round(3),
        "base_kw": base[order].round(3),
        "days": days_read[order].astype(np.int64),
    }
    return Targets(columns, labels, [*load.inspection.notes, *[winter_note(calendar)] * window.is_seasonal])


def _measured(kw: Floats, hourly: Floats, weights: Floats) -> Floats:
    """Over the window's days: kW above base, its reliability, all imported kW, the base, and the days read."""
    covered = np.einsum("cds,ds->cd", ~np.isnan(kw), weights)
    is_read = covered > 0
    daily = np.einsum("cds,ds->cd", np.nan_to_num(kw).clip(min=0), weights) / np.where(is_read, covered, 1)
    days = is_read.sum(axis=1)
    # The median of the days' lowest hours. Generation hides the base load, so hours of export say nothing of it.
    lowest = np.sort(np.where(is_read, np.where(hourly >= 0, hourly, np.inf).min(axis=2), np.inf), axis=1)
    base = np.nan_to_num(lowest[np.arange(len(kw)), (np.isfinite(lowest).sum(axis=1) - 1) // 2], posinf=0)
    within = daily.sum(axis=1) / days.clip(min=1)
    above = (within - base).clip(min=0).round(6)
    there = (is_read & (daily >= (base + above / 2)[:, None])).sum(axis=1) * (above > 0)
    return np.array([above, there / days.clip(min=1), within, base, days])
