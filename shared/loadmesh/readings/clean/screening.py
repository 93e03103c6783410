"""Which meters can be clustered, why the others cannot, and the account of it all."""

import math
from collections import Counter
from datetime import date, datetime, timedelta

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints, MeterRows
from loadmesh.errors import InputError, option
from loadmesh.readings.clean import columns as account
from loadmesh.readings.clean.absences import discount_skipped_hours, open_unconnected
from loadmesh.readings.clean.faults import SetAside
from loadmesh.readings.clean.hourly import Hourly, nothing_in_period
from loadmesh.readings.clean.meter_plan import MeterPlan
from loadmesh.readings.clean.summer_time import unfollowed_changes
from loadmesh.readings.clean.totals import A_TOTAL, find_totals
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import DAY, date_of
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.grid.slabs import move_rows
from loadmesh.readings.grid.strays import usual_span
from loadmesh.readings.load import Inspection, Load
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.scratch import StoredRows

_VACANT_BELOW = 0.1
_ZERO_RUN_MINUTES = 180
# More than a change of time zone moves into the month next door.
_HOURS_OF_A_MONTH = 20
_CHUNK_DAYS = 1 << 14
_COUNTED = {
    "duplicates": account.DUPLICATES,
    "conflicts": account.CONFLICTS,
    "placeholders": account.PLACEHOLDERS,
    "cumulative": account.REGISTERS,
    "maybe_cumulative": account.DOUBTFUL,
    "register_resets": account.RESETS,
    "register_blips": account.BLIPS,
    "register_stalls": account.STALLS,
    "skipped_hour": account.SKIPPED_ZEROS,
    "multiplied": account.MULTIPLIED,
    "multiplier_unused": account.NOT_MULTIPLIED,
    "interval_changes": account.STEP_CHANGES,
    "spikes": account.SPIKES,
    "peaks_trimmed": account.TRIMMED,
}


def screen(
    reduced: Reduced, plan: MeterPlan, hourly: Hourly, aside: SetAside, panel: set[str], options: ReadOptions, name: str
) -> Load:
    by_id = np.array(sorted(range(len(plan.ids)), key=plan.ids.__getitem__), np.int64)
    ids = [plan.ids[row] for row in by_id.tolist()]
    on_panel = np.fromiter(map(panel.__contains__, ids), np.bool_, len(ids))
    discount_skipped_hours(hourly, by_id[on_panel], options.timezone)
    unconnected = np.flatnonzero(np.isin(by_id, [] if options.keep_zeros else open_unconnected(hourly)))
    is_total = find_totals(plan.ids, hourly)[by_id]
    seen, notes = hourly.accounts.T[:, by_id], reduced.notes
    seen[:, is_total] = 0
    notes.add("not_connected", len(unconnected), (ids[place] for place in unconnected[:6]))
    has_import, is_read = plan.has_import[by_id], seen[account.READINGS] > 0
    if not is_read.any():
        if options.start or options.end or options.season:
            raise nothing_in_period(name, hourly.first_day, hourly.first_day + len(hourly.kept_days) - 1)
        raise InputError(f"{name} has no usable readings: a register needs at least two values. Check the export.")
    is_meter = is_read | np.array([meter not in reduced.unconfirmed for meter in ids], np.bool_)
    is_meter &= ~is_total
    totals = [ids[place] for place in np.flatnonzero(is_total).tolist()]
    notes.add("totals", len(totals), totals[:6])
    _check_sign(seen, has_import, ids, options, notes, name)
    _note_repairs(seen, ids, notes)
    excluded, usable = aside.reasons | dict.fromkeys(totals, A_TOTAL), is_meter.copy()
    for finding, (reason, fails) in _rules(seen, has_import, hourly, options).items():
        failed = [ids[place] for place in np.flatnonzero(usable & fails).tolist()]
        excluded.update(dict.fromkeys(failed, reason))
        notes.add(finding, len(failed), failed[:6])
        usable &= ~fails
    steps = Counter(seen[account.STEP, is_read].astype(int).tolist())
    if len(steps) > 1:
        notes.add("mixed_intervals", len(steps), (f"{count} at {step} min" for step, count in steps.most_common(6)))
    midnight = datetime.combine(date_of(hourly.first_day), datetime.min.time())
    rows, days, count = np.concatenate([by_id[usable], by_id[~usable]]), len(hourly.kept_days), int(usable.sum())

    def usable_rows(values: Floats | StoredRows, *cells: int) -> MeterRows:
        shape = days, values.shape[1] // days // math.prod(cells), *cells
        if isinstance(values, StoredRows):
            return values.arranged(rows[:count], shape)
        # In place, as a copy would double the largest array there is.
        move_rows(values, np.argsort(rows))
        return values[:count].reshape(count, *shape)

    load = usable_rows(hourly.load)
    jumps = unfollowed_changes(load, midnight.date(), options.timezone)
    notes.add("no_summer_time", len(jumps), map(str, jumps))
    inspection = Inspection(
        meters=int((is_meter & has_import).sum()) + aside.meters,
        usable_meters=count,
        readings=int(seen[account.READINGS].sum()),
        interval_minutes=min(steps, key=lambda step: (-steps[step], step)),
        first=midnight + timedelta(minutes=seen[account.FIRST, is_read].min()),
        last=midnight + timedelta(minutes=seen[account.LAST, is_read].max()),
        total_kwh=_energy(seen[account.IMPORTED]),
        export_kwh=_energy(seen[account.EXPORTED]),
        source_bytes=reduced.source_bytes,
        findings=notes.findings(),
    )
    return Load(
        [ids[place] for place in np.flatnonzero(usable).tolist()],
        midnight.date(),
        load,
        dict(sorted(excluded.items())),
        inspection,
        usable_rows(hourly.intervals) if hourly.intervals.shape[1] and not hourly.is_metered else None,
        _months(load, np.flatnonzero(on_panel[usable]), midnight.date()),
        usable_rows(hourly.intervals, 3) if hourly.is_metered else None,
    )


def _months(load: MeterRows, rows: Ints, first_day: date) -> tuple[date, ...]:
    months, starts = np.unique((np.datetime64(first_day) + np.arange(load.shape[1])).astype("M8[M]"), return_index=True)
    meters = np.zeros(len(months), np.int64)
    chunk = max(1, _CHUNK_DAYS // load.shape[1])
    for row in range(0, len(rows), chunk):
        known = ~np.isnan(load[rows[row : row + chunk]]).reshape(-1, 24 * load.shape[1])
        meters += (np.add.reduceat(known, 24 * starts, axis=1, dtype=np.int16) >= _HOURS_OF_A_MONTH).sum(axis=0)
    return tuple(months[2 * meters > meters.max()].tolist())


def _energy(by_meter: Floats) -> float:
    """To a tenth of a watt-hour; further digits are float32's rounding."""
    return round(float(by_meter.sum()), 4)


def _rules(seen: Floats, has_import: Bools, hourly: Hourly, options: ReadOptions) -> dict[str, tuple[str, Bools]]:
    """The first rule that a meter fails is its reason."""
    hours, active = seen[account.HOURS], seen[account.ACTIVE_HOURS]
    days = hourly.kept_days
    if not (options.start and options.end):
        first, last = usual_span(*(seen[[account.FIRST, account.LAST]][:, seen[account.READINGS] > 0] // DAY))
        days = days[max(first, 0) : last + 1]
    needed = 24 * min(options.min_days, int(days.sum()) / 2)
    if "min_days" in options.model_fields_set:
        needed = 24 * options.min_days
    return {
        "no_import_channel": ("export channel only", ~has_import),
        "no_readings": ("no readings", seen[account.READINGS] == 0),
        "coarse_interval": (
            "read less often than hourly",
            (seen[account.STEP] >= account.TOO_COARSE) & (hours < needed),
        ),
        "dead_meters": ("dead: every reading is zero", (active == 0) & (hours > 0)),
        "low_coverage": (
            f"too little coverage: under {needed:g} hours, or an hour of the day never read",
            (hours < needed) | (seen[account.CLOCK_HOURS] < 24),
        ),
        "constant_meters": ("constant: every reading is the same", seen[account.IS_CONSTANT] > 0),
        "nearly_vacant": ("nearly vacant: zero in over 90% of its hours", active < _VACANT_BELOW * hours),
        "zero_runs": ("zero for 3 hours in a row", seen[account.ZERO_RUN] >= _ZERO_RUN_MINUTES),
    }


def _check_sign(seen: Floats, has_import: Bools, ids: list[str], options: ReadOptions, notes: Notes, name: str) -> None:
    if options.positive:
        return
    imported, exported = seen[account.IMPORTED], seen[account.EXPORTED]
    negative = np.flatnonzero(
        has_import & (imported < 1e-3 * exported) & (seen[account.ACTIVE_HOURS] > 0.8 * seen[account.HOURS])
    )
    if len(negative) > max(0.5 * (has_import & (imported + exported > 0)).sum(), len(ids) > 1):
        raise InputError(
            f"{name}: the readings are negative day and night, as for meter {ids[negative[0]]}. If consumption is "
            f"written with a minus sign, give {option('positive', 'export')}. If these customers do export, give "
            f"{option('positive', 'import')}."
        )
    notes.add("only_negative", len(negative), (ids[place] for place in negative[:6]))


def _note_repairs(seen: Floats, ids: list[str], notes: Notes) -> None:
    for finding, column in _COUNTED.items():
        notes.add(
            finding, int(seen[column].sum()), (f"meter {ids[place]}" for place in np.flatnonzero(seen[column])[:6])
        )
    has_hours = seen[account.HOURS] > 0
    missing, days = seen[account.MISSING_HOURS, has_hours], seen[account.DAYS, has_hours]
    notes.add("gaps", int(missing.sum()), [f"{np.count_nonzero(missing):,} of the meters"])
    if len(days) and days.min() < days.max():
        notes.add("uneven_days", int((days < days.max()).sum()), [f"from {days.min():.0f} to {days.max():.0f}"])
