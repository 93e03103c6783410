"""`loadmesh compare`: all solvers and baselines side by side."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadmesh.errors import InputError
from loadmesh_cli.options import point_options
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.calendar_options import Hemisphere, Holidays
from loadmesh_cli.options.reading_options import with_reading_options
from loadmesh_cli.output.output_file import check_output_file
from loadmesh_cli.output.terminal import print_table, say

if TYPE_CHECKING:
    from loadmesh.analysis.compare.comparison import Row
    from loadmesh.readings.options import ReadOptions

FORMAT_VERSION = 1
_WIDTH, _NAME_WIDTH, _FIGURE_WIDTH = 100, 16, 7
# header: (field, format)
_MEASURES = {
    "K": ("k", "d"),
    "Smallest": ("smallest", ",d"),
    "Largest": ("largest_share", ".0%"),
    "Noise": ("noise_share", ".0%"),
    "Error": ("squared_error", ".6g"),
    "Silh": ("silhouette", ".3f"),
    "DB": ("davies_bouldin", ".2f"),
    "CH": ("calinski_harabasz", ".0f"),
    "Dunn": ("dunn", ".3f"),
    "Repeat": ("repeatability", ".2f"),
    "Seconds": ("seconds", ".3f"),
}
_AGAINST_KNOWN = {"ARI": ("ari", ".3f"), "Fowlkes-Mallows": ("fowlkes_mallows", ".3f"), "Jaccard": ("jaccard", ".3f")}
_LEGEND = (
    "Lower is better: Error (squared) and DB (Davies-Bouldin). Higher is better: Silh (silhouette), "
    "CH (Calinski-Harabasz), Dunn, and Repeat (ARI between fits to the halves of the period). "
    "Noise is left out of Error, Silh, DB, CH and Dunn, which flatters a method that has much of it."
)


@with_reading_options
def compare(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="One file, folder, glob or URL for each site.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the table as .csv or .json.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of the table.")] = False,
    k: flags.K = None,
    own_k: Annotated[bool, typer.Option("--own-k", help="Let each method choose its K.")] = False,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of ids and known labels.")] = None,
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="Its column of labels.")] = None,
    solver: flags.Solver = None,
    epsilon: flags.EpsilonFlag = None,
    by: point_options.By = None,
    level: point_options.Level = None,
    use: point_options.Use = None,
    profile: flags.Profile = None,
    feature: flags.Feature = None,
    weekend: flags.Weekend = None,
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
    seed: flags.Seed = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Compare all solvers and baselines; given several sites, also federated, pooled and each alone."""
    from loadmesh.analysis.compare.comparison import Comparison
    from loadmesh.analysis.compare.known_labels import KnownLabels
    from loadmesh.analysis.points.reading import PointSettings, read_points, read_sites
    from loadmesh.analysis.year.calendars import site_calendar
    from loadmesh.features.site_calendar import Calendar
    from loadmesh.model.fit_settings import FitSettings
    from loadmesh_cli.options.sites import named_sites

    if out and out.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"--out {out}: the name must end in .csv or .json.")
    if out:
        check_output_file(out, data, labels)
    if own_k and k:
        raise InputError("Give --k or --own-k, not both.")
    settings = flags.run_settings(FitSettings, profile, feature, k=k, solver=solver, seed=seed, epsilon=epsilon)
    known = KnownLabels.read(labels, label_column, by_day=by == "day") if labels else None
    calendar = site_calendar(Calendar(), holidays, hemisphere, reading.timezone, weekend)
    chosen = {"by": by, "level": level, "use": use, "calendar": calendar, "without": known and [known.column]}
    wanted = flags.run_settings(PointSettings, profile, feature, **chosen)
    points = read_sites(named_sites(data), reading, wanted) if data[1:] else read_points(data, reading, wanted)
    for note in points.notes:
        say(note)
    classes = known.of(points) if known else None
    comparison = Comparison(points, points.settled(settings), classes, own_k=own_k)
    count, width = points.features.shape
    heading = f"{count:,} {'days' if points.days else 'customers'}, {width} features. {comparison.note}"
    if classes is not None:
        heading += f" Labels are known for {(classes >= 0).sum():,}."
    say("Running each method.")
    rows = list(comparison)
    if out:
        _save(out, heading, rows)
    if json:
        print(_as_json(heading, rows))
    else:
        _print(heading, rows)
    if out:
        say(f"Saved in {out}")


def _as_json(heading: str, rows: Sequence["Row"]) -> str:
    import json

    saved = {"format_version": FORMAT_VERSION, "note": heading, "rows": [row.model_dump() for row in rows]}
    return json.dumps(saved, indent=1)


def _save(out: Path, heading: str, rows: Sequence["Row"]) -> None:
    from loadmesh.files import write_text
    from loadmesh.readings.spreadsheet import write_csv

    if out.suffix.lower() == ".json":
        write_text(out, _as_json(heading, rows))
    else:
        write_csv(out, {field: [getattr(row, field) for row in rows] for field in type(rows[0]).model_fields})


def _print(heading: str, rows: Sequence["Row"]) -> None:
    print(textwrap.fill(heading, _WIDTH), end="\n\n")
    _print_measures(rows, _MEASURES)
    if scored := [row for row in rows if row.ari is not None]:
        print("\nAgainst the known labels")
        _print_measures(scored, _AGAINST_KNOWN)
    notes = [f"{_name(row)} failed: {row.error}" for row in rows if row.error]
    notes += [f"{_name(r)}: degree of separation {r.separation:.3f}." for r in rows if r.separation is not None]
    if any(row.method == "alone" for row in rows):
        notes.append("An `alone` row is one site's own segments, applied to the customers of all sites.")
    print("", *(textwrap.fill(note, _WIDTH) for note in (*notes, _LEGEND)), sep="\n")


def _print_measures(rows: Sequence["Row"], measures: dict[str, tuple[str, str]]) -> None:
    def cells(row: "Row") -> list[str | None]:
        if row.error:
            return [None, "failed"]
        return [_figure(getattr(row, field), form) for field, form in measures.values()]

    table = [["\n".join(textwrap.wrap(_name(row), _NAME_WIDTH)), *cells(row)] for row in rows]
    print_table(["Method", *measures], table, right=range(1, len(measures) + 1))


def _figure(value: float | None, form: str) -> str:
    if value is None:
        return "-"
    return text if len(text := format(value, form)) <= _FIGURE_WIDTH else f"{value:.1e}"


def _name(row: "Row") -> str:
    return f"{row.method} {row.variant}".strip()
