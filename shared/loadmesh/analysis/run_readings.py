"""Reading a site's data for a run, in which one customer must have no bearing on another's row."""

from collections.abc import Callable
from datetime import timedelta

from loadmesh.errors import InputError
from loadmesh.federation.period import month_number, months_used, period_of
from loadmesh.readings.clean.totals import A_TOTAL
from loadmesh.readings.load import Load
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.vocabulary import TOTAL, plain


def read_for_run(read: Callable[[ReadOptions], Load], options: ReadOptions) -> tuple[Load, list[int]]:
    """The load over a period of whole months or given days, and those months."""
    start, end = options.start, options.end
    if not (start and end):
        # Once it is set, the coverage that a meter needs no longer follows the span of the others.
        options = options.model_copy(update={"min_days": options.min_days})
    load = read(options)
    months = months_used(set(map(month_number, load.months)), start, end)
    if not (start and end) and (period := period_of(months, start, end)):
        last_day = load.first_day + timedelta(load.hourly.shape[1] - 1)
        if load.first_day < period.first or period.last < last_day:
            del load
            load = read(options.model_copy(update={"start": period.first, "end": period.last}))
    if sums := [meter for meter, why in load.excluded.items() if why == A_TOTAL and not TOTAL(plain(meter))]:
        raise InputError(
            f"{', '.join(sums[:6])}: each adds up other meters, so that one customer would bear on several rows. "
            "Leave such totals out of the data that a site takes part with."
        )
    return load, months
