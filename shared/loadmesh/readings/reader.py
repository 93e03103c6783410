"""A site's data to its cleaned load: reduce each source to a grid, merge, settle the clock, clean each meter."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from loadmesh.errors import InputError
from loadmesh.readings.cache import Cache
from loadmesh.readings.clean.faults import set_aside
from loadmesh.readings.clean.hourly import hourly_load, nothing_in_period
from loadmesh.readings.clean.meter_plan import plan_meters
from loadmesh.readings.clean.screening import screen
from loadmesh.readings.formats.stamps import EPOCH
from loadmesh.readings.formats.tables import live_table
from loadmesh.readings.formats.workbooks import one_process
from loadmesh.readings.grid import date_order
from loadmesh.readings.grid.clock import read_clock
from loadmesh.readings.grid.jury import Jury
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.layout.roles import NoTimeColumn
from loadmesh.readings.load import Intervals, Load
from loadmesh.readings.options import ReadOptions, naming
from loadmesh.readings.reduction import Outcome, Window, combined, laid_out, reduce_file, reduce_table
from loadmesh.readings.sources.documents import as_input_errors
from loadmesh.readings.sources.inputs import Inputs, open_inputs

__all__ = ["NoTimeColumn", "read"]

# Zones and interval ends move a reading by less than this, and a register needs its neighbours.
_MARGIN_DAYS = 3


def read(
    data: Any,
    options: ReadOptions | None = None,
    *,
    keep_intervals: Intervals = False,
    cache: Path | None = None,
    **option_fields: Any,
) -> Load:
    """Read meter data in any layout that docs/readings.md describes.

    `data` is a file, a folder, a glob, a database URL, a pandas, polars or pyarrow table, or a list of those.
    Keywords are fields of `ReadOptions`, and override `options`. `cache` is a folder of this site's own, in
    which reduced load is kept between reads. Memory peaks at about 4 bytes for each distinct reading.

    Raises InputError for data that cannot be read or is ambiguous, and its subclass NoTimeColumn for a table
    with no times at all.
    """
    if options is None or option_fields:
        options = ReadOptions.checked({**(options.model_dump(exclude_unset=True) if options else {}), **option_fields})
    inputs, window = open_inputs(data, options), _window(options)
    with one_process():
        reduced = combined(_outcomes(inputs, options, window, cache), window)
    reduced.notes.add("skipped_files", len(inputs.passed_over), inputs.passed_over[:6])
    return _load(reduced, options, keep_intervals, inputs.name)


def _window(options: ReadOptions) -> Window:
    if not (options.start or options.end):
        return None
    first = options.start.toordinal() - EPOCH - _MARGIN_DAYS if options.start else -1
    return first, options.end.toordinal() - EPOCH + _MARGIN_DAYS if options.end else 1 << 20


def _outcomes(inputs: Inputs, options: ReadOptions, window: Window, folder: Path | None) -> Iterator[Outcome]:
    for source in inputs.tables:
        with as_input_errors(source.name):
            table, layout = laid_out(live_table(source, options), options, {})
            yield table.name, reduce_table(table, layout, source.meter, options, window)
    cache = Cache(Path(folder), inputs.files, options) if folder else None
    unread = {}
    if cache:
        # An entry has the whole file, so that it serves any period.
        window = None
        cache.forget_others()
    for path, meter in inputs.files.items():
        if cache and (reduced := cache.get(path)):
            yield str(path), reduced
        else:
            unread[path] = meter
    for path, outcome in _reduce_files(unread, options, window):
        if cache and isinstance(outcome, Reduced):
            cache.put(path, outcome)
        yield str(path), outcome


def _reduce_files(
    files: dict[Path, str], options: ReadOptions, window: Window
) -> Iterator[tuple[Path, Reduced | InputError]]:
    if options.dask and files:
        from loadmesh.readings.dask_cluster import reduce_on_cluster

        return reduce_on_cluster(files, options, window)
    return ((path, reduce_file(path, meter, options, window)) for path, meter in files.items())


def _load(reduced: Reduced, options: ReadOptions, keep_intervals: Intervals, name: str) -> Load:
    grid, notes = reduced.grid, reduced.notes
    date_order.settle(reduced, options.date_order, name, is_last_chance=True)
    aside = set_aside(reduced, name)
    jury, plan = Jury(grid), plan_meters(grid, aside.reasons, options, notes)
    timeline = read_clock(grid, jury, options, notes, name)
    if not (len(timeline.columns) and len(plan.series)):
        days = timeline.every.day
        if grid.window and len(days) and not ((grid.window[0] <= days) & (days <= grid.window[1])).any():
            raise nothing_in_period(name, days.min(), days.max())
        where = " in the chosen period" if grid.window else ""
        others = ", ".join(notes.entries.get("other_channels", (0, []))[1])
        cause = (
            f"it has no active energy or power, only {others}" if others else "there are no numbers among its values"
        )
        raise InputError(
            f"{name} has no readings{where}: {cause}. Check the export, or name the column with {naming('value')}."
        )
    hourly = hourly_load(grid, plan, timeline, jury, options, keep_intervals, notes, name)
    load = screen(reduced, plan, hourly, aside, options, name)
    if keep_intervals != "metered" or load.intervals is None:
        return load
    customers, days, cells = load.intervals.shape
    return replace(load, intervals=None, metered=load.intervals.reshape(customers, days, cells // 3, 3))
