"""`loadmesh tariff` and `loadmesh target`: from segments to a price or a campaign."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadmesh.errors import InputError
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.calendar_options import Hemisphere, Holidays
from loadmesh_cli.options.reading_options import with_reading_options
from loadmesh_cli.output.output_file import check_csv_and_reasons, check_output_file
from loadmesh_cli.output.terminal import print_table, say
from loadmesh_cli.short_process import collect_garbage_rarely

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json. A joined site needs its own copy.")]
_SHOWN_TARGETS = 10


@with_reading_options
def tariff(
    model: ModelFile,
    data: flags.Data,
    tariffs: Annotated[Path, typer.Option(metavar="FILE", help="The tariffs, in TOML. The first is today's.")],
    out: flags.Out,
    revenue_neutral: Annotated[
        bool, typer.Option("--revenue-neutral", help="Scale every other tariff to the first one's revenue.")
    ] = False,
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Bill each customer under several tariffs, and show who wins and loses in each segment."""
    collect_garbage_rarely()
    from loadmesh.analysis.model_file import Model
    from loadmesh.files import write_text
    from loadmesh.report.tariffs.tariff_page import tariff_page
    from loadmesh_cli.output.output_folder import staged

    if (out / "model.json").exists():
        raise InputError(f"--out {out} holds a model, whose report would be replaced. Choose another folder.")
    for name in ("bills.csv", "segments.csv", "excluded.csv"):
        check_output_file(out / name, data, tariffs)
    with staged(out) as stage:
        bills = Model.load(model).bills(
            data, tariffs, revenue_neutral=revenue_neutral, holidays=holidays, hemisphere=hemisphere, options=reading
        )
        bills.save(stage)
        write_text(stage / "report.html", tariff_page(bills))
    for note in bills.notes:
        say(note)
    print(bills)
    for each, factor in zip(bills.tariffs, bills.factors, strict=True):
        if factor != 1:
            print(f"{each.name} is revenue neutral with its prices for imports times {factor:.4f}.")
    if aside := bills.labels.set_aside():
        say(f"Set aside {aside}; the reasons are in {out / 'excluded.csv'}")
    say(f"The page is {out / 'report.html'}, and each customer's bills are in {out / 'bills.csv'}")


@with_reading_options
def target(
    model: ModelFile,
    data: flags.Data,
    window: Annotated[str, typer.Option(metavar="WHEN", help='Months, days and hours: "winter weekdays 16-19".')],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Rank all customers by the load that they could move out of a window."""
    collect_garbage_rarely()
    from loadmesh.analysis.model_file import Model
    from loadmesh.analysis.tariffs.targets import targets
    from loadmesh.readings.spreadsheet import write_csv

    reasons = check_csv_and_reasons(out, data, model)
    here = Model.load(model).at_site(holidays, hemisphere, reading.timezone)
    columns, labels, notes = targets(here, data, window, reading)
    write_csv(out, columns)
    for note in notes:
        say(note)
    shown = ("rank", "meter_id", "segment_name", "kw_above_base", "reliability", "running_kw")
    rows = [
        (rank, meter, segment, f"{kw:,.2f}", f"{reliability:.0%}", f"{running:,.2f}")
        for rank, meter, segment, kw, reliability, running in zip(
            *(columns[name][:_SHOWN_TARGETS] for name in shown), strict=True
        )
    ]
    print_table(["#", "Meter", "Segment", "kW above base", "Reliability", "Running kW"], rows, right=(0, 3, 4, 5))
    say(f"Ranked {len(labels.meter_ids):,} customers, with {columns['running_kw'][-1]:,.1f} kW in all, in {out}")
    if (aside := labels.set_aside()) or reasons.exists():
        labels.save_excluded(reasons)
        say(f"Set aside {aside or 'no meter'}; the reasons are in {reasons}")
