"""`loadmesh cluster`: one site alone."""

import os
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loadmesh.errors import InputError
from loadmesh_cli.options import point_options
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.calendar_options import Hemisphere, Holidays
from loadmesh_cli.options.reading_options import with_reading_options
from loadmesh_cli.output.terminal import print_result, say
from loadmesh_cli.short_process import collect_garbage_rarely

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions

# scikit-learn's names for the kernels, and the way to switch an option off.
_SPELLINGS = {"poly": "polynomial", "rbf": "gaussian", "none": None}


@with_reading_options
def cluster(
    data: flags.Data,
    out: flags.Out,
    k: flags.K = None,
    solver: flags.Solver = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="An option of the solver, such as kernel=polynomial. Repeatable."),
    ] = None,
    by: point_options.By = None,
    level: point_options.Level = None,
    use: point_options.Use = None,
    profile: flags.Profile = None,
    feature: flags.Feature = None,
    weekend: flags.Weekend = None,
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
    seed: flags.Seed = None,
    attributes: flags.Attributes = None,
    state: flags.State = None,
    refit: flags.Refit = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Cluster one site's customers, meter-days or table of customers, with no network."""
    started = time.perf_counter()
    collect_garbage_rarely()
    from loadmesh.analysis import clustering
    from loadmesh.analysis.points.reading import PointSettings, read_points
    from loadmesh.analysis.year.calendars import site_calendar
    from loadmesh.features.site_calendar import Calendar
    from loadmesh.model.fit_settings import FitSettings
    from loadmesh.model.run_summary import RunSummary
    from loadmesh.report.site_files import write_site_files
    from loadmesh_cli.output.output_folder import staged, write_result

    period = {"start": reading.start, "end": reading.end}
    settings = flags.run_settings(FitSettings, profile, feature, k=k, solver=solver, seed=seed, **period)
    wanted = flags.run_settings(PointSettings, profile, feature, by=by, level=level, use=use)
    monthly, usual = None, Calendar()
    if state:
        from loadmesh.analysis.monthly import Monthly

        if last := (monthly := Monthly(state)).last:
            settings = settings.inheriting(last.settings)
            wanted, usual = wanted.model_copy(update={"features": settings.features}), last.calendar
    wanted = wanted.model_copy(
        update={"calendar": site_calendar(usual, holidays, hemisphere, reading.timezone, weekend)}
    )
    options = clustering.solver_options(settings.solver, _pairs(option or []))
    if attributes and not attributes.is_file():
        raise InputError(f"--attributes {attributes}: no such file. Check the path.")
    with staged(out) as stage:
        points = read_points(data, reading, wanted, state / "readings" if state else None)
        for note in points.notes:
            say(note)
        labels = (
            monthly.cluster(points, settings, options, refit)
            if monthly
            else clustering.cluster(points, settings, options)
        )
        site = _site_name(data)
        model = labels.model.model_copy(update={"sites": [site]})
        source = model.choice.source if model.choice.source in ("given", "density_peaks") else "sweep"
        summary = RunSummary(k=model.k, k_source=source, seconds=time.perf_counter() - started, sites=[site])
        labels = replace(labels, model=model)
        report, cautions = write_site_files(
            stage / "sites" / site, site, labels, points.load, summary, attributes, reading
        )
        write_result(stage, model, summary, report)
    if monthly:
        monthly.keep(points, labels)
    print_result(model, summary)
    for caution in cautions:
        say(caution)
    folder = out / "sites" / site
    if aside := labels.set_aside():
        say(f"Set aside {aside}; the reasons are in {folder / 'excluded.csv'}")
    say(f"The report is {out / 'report.html'}, and the labels are in {folder / 'labels.csv'}")
    if model.site_only:
        say(f"The model is marked site-only, as it {clustering.why_site_only(model)}. Do not pass it on.")


def _pairs(options: list[str]) -> dict[str, Any]:
    pairs: dict[str, Any] = {}
    for name, equals, value in (option.partition("=") for option in options):
        if not equals:
            raise InputError(f"--option {name}: write it as NAME=VALUE, for example --option kernel=polynomial.")
        pairs[name.replace("-", "_")] = _SPELLINGS.get(value.lower(), value)
    return pairs


def _site_name(data: list[str]) -> str:
    """Several files are one site, which is named after their folder."""
    from loadmesh.readings.sources.paths import is_database, site_name
    from loadmesh.wire.site_names import check_site_name

    try:
        is_one = len(data) == 1 or any(map(is_database, data))
        return check_site_name(site_name(data[0] if is_one else os.path.commonpath(map(os.path.abspath, data))))
    except ValueError:
        return "site"
