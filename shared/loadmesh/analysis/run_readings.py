"""Reading a site's data for a run, in which one customer must have no bearing on another's row."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from loadmesh.errors import InputError
from loadmesh.federation.period import month_number, months_used, period_of
from loadmesh.readings.clean.totals import A_TOTAL
from loadmesh.readings.load import Load
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.reader import read_lean
from loadmesh.readings.vocabulary import TOTAL, plain


def read_for_run(
    data: Any, options: ReadOptions, cache: Path | None = None, is_erased: Callable[[str], bool] | None = None
) -> tuple[Load, list[int]]:
    """The load over a period of whole months or given days, and those months. `data` may be a Load of that period."""
    start, end = options.start, options.end
    if not (start and end):
        # Once it is set, the coverage that a meter needs no longer follows the span of the others.
        options = options.model_copy(update={"min_days": options.min_days})
    months: list[int] = []

    def narrow(load: Load) -> ReadOptions:
        months[:] = months_used(set(map(month_number, load.months)), start, end)
        if (start and end) or not (period := period_of(months, start, end)):
            return options
        is_within = period.first <= load.first_day and load.last_day <= period.last
        return options if is_within else options.model_copy(update={"start": period.first, "end": period.last})

    if not isinstance(load := data, Load):
        load = read_lean(data, options, cache=cache, is_erased=is_erased, narrow=narrow)
    elif (wanted := narrow(load)) is not options:
        raise InputError(f"Read this Load with start='{wanted.start}' and end='{wanted.end}', or give its data.")
    if sums := [meter for meter, why in load.excluded.items() if why == A_TOTAL and not TOTAL(plain(meter))]:
        raise InputError(
            f"{', '.join(sums[:6])}: each adds up other meters, so that one customer would bear on several rows. "
            "Leave such totals out of the data that a site takes part with."
        )
    return load, months
