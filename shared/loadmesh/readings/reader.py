"""A site's data to its cleaned load: reduce each source to a grid, merge, settle the clock, clean each meter."""

import functools
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from loadmesh.errors import InputError
from loadmesh.readings.cache import Cache
from loadmesh.readings.clean.faults import set_aside
from loadmesh.readings.clean.hourly import Wanted, hourly_load, nothing_in_period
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
from loadmesh.readings.scratch import Damaged
from loadmesh.readings.sources.documents import as_input_errors
from loadmesh.readings.sources.inputs import Inputs, open_inputs

__all__ = ["NoTimeColumn", "checked", "read", "read_lean"]

# Zones and interval ends move a reading by less than this, and a register needs its neighbours.
_MARGIN_DAYS = 3
# Sees the load of the jury's panel, and gives the options to go on with: the same object, or one with a shorter period.
Narrow = Callable[[Load], ReadOptions]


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
    which reduced load is kept between reads. The result takes 4 bytes for each hour of each meter.

    Raises InputError for data that cannot be read or is ambiguous, and its subclass NoTimeColumn for a table
    with no times at all.
    """
    return _read(data, checked(options, option_fields), keep_intervals, cache, None, None, is_whole=True)


def read_lean(
    data: Any, options: ReadOptions, keep_intervals: Intervals = False, cache: Path | None = None,
    is_erased: Callable[[str], bool] | None = None, narrow: Narrow | None = None,
) -> Load:  # fmt: skip
    """Like `read`, in memory that follows the meters and not their days. Erased meters are neither read nor cached."""
    return _read(data, options, keep_intervals, cache, is_erased, narrow, is_whole=False)


def checked(options: ReadOptions | None, fields: dict[str, Any]) -> ReadOptions:
    if options and not fields:
        return options
    return ReadOptions.checked({**(options.model_dump(exclude_unset=True) if options else {}), **fields})


def _read(
    data: Any, options: ReadOptions, keep_intervals: Intervals, folder: Path | None,
    is_erased: Callable[[str], bool] | None, narrow: Narrow | None, is_whole: bool,
) -> Load:  # fmt: skip
    inputs, is_erased = open_inputs(data, options), is_erased and functools.cache(is_erased)
    cache = Cache(Path(folder), inputs.files, options) if folder else None
    # An entry has the whole file, so that it serves any period.
    window = None if cache else _window(options)

    def cleaned() -> Load:
        with one_process():
            reduced = combined(_outcomes(inputs, options, window, cache, is_erased), window)
        reduced.notes.add("skipped_files", len(inputs.passed_over), inputs.passed_over[:6])
        date_order.settle(reduced, options.date_order, inputs.name, is_last_chance=True)
        load, final = (
            functools.partial(_load, keep_intervals=keep_intervals, is_whole=is_whole, name=inputs.name),
            options,
        )
        if narrow:
            first, is_all = load(replace(reduced, notes=deepcopy(reduced.notes)), options, is_trial=True)
            if (final := narrow(first)) is options and is_all:
                return first
        return load(reduced, final, is_trial=False)[0]

    try:
        return cleaned()
    except Damaged:
        if not cache:
            raise
    cache.forget_all()
    return cleaned()


def _window(options: ReadOptions) -> Window:
    if not (options.start or options.end):
        return None
    first = options.start.toordinal() - EPOCH - _MARGIN_DAYS if options.start else -1
    return first, options.end.toordinal() - EPOCH + _MARGIN_DAYS if options.end else 1 << 20


def _outcomes(
    inputs: Inputs, options: ReadOptions, window: Window, cache: Cache | None, is_erased: Callable[[str], bool] | None
) -> Iterator[Outcome]:
    def fresh(reduced: Reduced) -> Reduced:
        if is_erased:
            reduced.forget(is_erased)
        return reduced

    for source in inputs.tables:
        with as_input_errors(source.name):
            table, layout = laid_out(live_table(source, options), options, {})
            yield table.name, fresh(reduce_table(table, layout, source.meter, options, window))
    unread = {}
    if cache:
        cache.forget_others()
    for path, meter in inputs.files.items():
        if cache and (reduced := cache.get(path)):
            yield str(path), cache.put(path, reduced) if is_erased and reduced.forget(is_erased) else reduced
        else:
            unread[path] = meter
    for path, outcome in _reduce_files(unread, options, window):
        if isinstance(outcome, Reduced):
            outcome = cache.put(path, fresh(outcome)) if cache else fresh(outcome)
        yield str(path), outcome
        del outcome


def _reduce_files(
    files: dict[Path, str], options: ReadOptions, window: Window
) -> Iterator[tuple[Path, Reduced | InputError]]:
    if options.dask and files:
        from loadmesh.readings.dask_cluster import reduce_on_cluster

        return reduce_on_cluster(files, options, window)
    return ((path, reduce_file(path, meter, options, window)) for path, meter in files.items())


def _load(
    reduced: Reduced, options: ReadOptions, *, is_trial: bool, keep_intervals: Intervals, is_whole: bool, name: str
) -> tuple[Load, bool]:
    """Also says if that is all of the meters. A trial takes the jury's panel alone, and leaves the grid as it is."""
    grid, notes = reduced.grid, reduced.notes
    grid.window = _window(options)
    aside, jury = set_aside(reduced, name), Jury(grid)
    is_all = not is_trial or len(jury.panel) == len(jury.main_series)
    plan = plan_meters(
        grid, aside.reasons if is_all else grid.meters.keys() - (jury.panel - aside.reasons.keys()), options, notes
    )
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
    hourly = hourly_load(
        grid, plan, timeline, jury, options, Wanted(keep_intervals, is_whole, not is_trial), notes, name
    )
    return screen(reduced, plan, hourly, aside, jury.panel, options, name), is_all
