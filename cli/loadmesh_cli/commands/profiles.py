"""`loadmesh profiles` and `loadmesh feeders`: load in every hour of a year."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadmesh_cli.commands.tariff import ModelFile
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.calendar_options import Hemisphere, Holidays
from loadmesh_cli.options.reading_options import with_reading_options
from loadmesh_cli.output.output_file import check_output_file
from loadmesh_cli.output.terminal import print_table, say

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions

Year = Annotated[int, typer.Option(metavar="YYYY", help="The calendar year.")]
Table = Annotated[Path, typer.Option(metavar="FILE", help="The .csv, .parquet or .xlsx file to write.")]
_SHOWN_FEEDERS = 10


def profiles(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json, best from a year of readings.")],
    year: Year,
    out: Table,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="The clock, such as Europe/London.")] = None,
    weekend: flags.Weekend = None,
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
) -> None:
    """Write each segment's load in every hour of a year, for a customer of 1,000 kWh."""
    from loadmesh.analysis.model_file import Model
    from loadmesh.analysis.year.table_file import check_table_name, write_table
    from loadmesh.analysis.year.year_hours import year_hours
    from loadmesh.readings.options import ReadOptions

    check_table_name(out)
    check_output_file(out, [], model)
    zone = ReadOptions.checked({"timezone": timezone}).timezone
    hours = year_hours(Model.load(model).at_site(holidays, hemisphere, zone, weekend), year, zone)
    write_table(out, hours.columns())
    for note in hours.notes:
        say(note)
    say(f"Wrote {hours.kwh.shape[1]:,} hours for each of {len(hours.kwh)} segments to {out}")


@with_reading_options
def feeders(
    model: ModelFile,
    data: flags.Data,
    customers: Annotated[
        Path, typer.Option(metavar="FILE", help="meter_id, feeder and, for those with no readings, annual_kwh.")
    ],
    year: Year,
    out: Table,
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Write each feeder's expected load in every hour of a year, and its peak."""
    from loadmesh.analysis.model_file import Model
    from loadmesh.analysis.year import feeders as analysis
    from loadmesh.analysis.year.table_file import check_table_name, write_table

    check_table_name(out)
    for path in (out, peaks_file := out.with_stem(f"{out.stem}.peaks")):
        check_output_file(path, data, model, customers)
    here = Model.load(model).at_site(holidays, hemisphere, reading.timezone)
    hourly, peaks, notes = analysis.feeders(here, data, customers, year, reading)
    write_table(out, hourly)
    write_table(peaks_file, peaks)
    for note in notes:
        say(note)
    counts = ("metered", "annual_only", "left_out")
    rows = [
        (
            peaks["feeder"][i],
            f"{peaks['peak_kw'][i]:,.1f}",
            f"{peaks['peak_time'][i].item():%a %Y-%m-%d %H:%M}",
            *(f"{peaks[name][i]:,}" for name in counts),
        )
        for i in (-peaks["peak_kw"]).argsort(kind="stable")[:_SHOWN_FEEDERS]
    ]
    print_table(["Feeder", "Peak kW", "When", "Metered", "Annual only", "Left out"], rows, right=(1, 3, 4, 5))
    say(f"The hourly load of {len(peaks['feeder']):,} feeders is in {out}, and their peaks are in {peaks_file}")
