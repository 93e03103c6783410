"""`loadmesh classify`: label customers with a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.calendar_options import Hemisphere, Holidays
from loadmesh_cli.options.reading_options import with_reading_options
from loadmesh_cli.output.output_file import check_csv_and_reasons
from loadmesh_cli.output.terminal import say
from loadmesh_cli.short_process import collect_garbage_rarely

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions


@with_reading_options
def classify(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json. A joined site needs its own copy.")],
    data: flags.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    state: flags.State = None,
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Label customers, meter-days or the rows of a table with a saved model."""
    collect_garbage_rarely()
    from loadmesh.analysis.model_file import Model

    reasons = check_csv_and_reasons(out, data, model)
    labels = Model.load(model).classify(data, state, holidays=holidays, hemisphere=hemisphere, options=reading)
    for note in labels.notes:
        say(note)
    labels.save(out)
    say(f"Labelled {len(labels.meter_ids):,} {'customers' if labels.days is None else 'days'} in {out}")
    if aside := labels.set_aside():
        labels.save_excluded(reasons)
        say(f"Set aside {aside}; the reasons are in {reasons}")
    elif reasons.exists():
        labels.save_excluded(reasons)  # an earlier run's reasons would contradict these labels
