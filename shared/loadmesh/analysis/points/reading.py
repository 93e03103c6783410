"""From DATA to points: readings by customer or by day, or else a table with one row for each customer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from loadmesh.analysis.points.customer_points import customer_points
from loadmesh.analysis.points.days import day_points
from loadmesh.analysis.points.site_points import SitePoints, require_enough
from loadmesh.analysis.points.table import read_table, table_points
from loadmesh.analysis.points.table_checks import dates_are_attributes, doubt
from loadmesh.analysis.year.calendars import winter_note
from loadmesh.errors import InputError, option
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.site_calendar import Calendar
from loadmesh.model.record import DayLevel
from loadmesh.readings.load import Load
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.reader import NoTimeColumn, read_lean
from loadmesh.readings.sources.paths import files, is_database
from loadmesh.stored import Record

# A file that has times, and still fails as readings, is tried as a table only if that is quick.
_SECOND_LOOK_BYTES = 20 * 2**20


class PointSettings(Record):
    by: Literal["customer", "day", "row"] = "customer"
    features: FeatureSettings = FeatureSettings()
    calendar: Calendar = Field(default_factory=Calendar)
    level: DayLevel | None = None
    use: Sequence[str] = ()
    without: Sequence[str] = ()  # columns of a table that are no features, such as known labels


def read_points(
    data: Sequence[str], reading: ReadOptions, settings: PointSettings, cache: Path | None = None
) -> SitePoints:
    _check(settings, "row" if settings.use and settings.by == "customer" else settings.by)
    if settings.by == "row" or settings.use:
        return table_points(read_table(data, reading), settings.use, settings.without)
    try:
        load = read_lean(data, reading, settings.features.profile == "raw", cache)
    except InputError as refusal:
        if settings.by == "day" or not (isinstance(refusal, NoTimeColumn) or _is_one_small_file(data)):
            raise
        return _as_table(data, reading, settings, refusal)
    if settings.by == "day":
        points = day_points(load, settings.features, settings.level or "relative")
    elif load.inspection.readings == load.inspection.meters > 1:
        return _as_table(data, reading, settings, InputError("Each meter has one reading, which makes no load curve."))
    elif why := _too_few(load):
        raise InputError(f"{why} To cluster the days of a few meters, give {option('by', 'day')}.")
    else:
        points = customer_points([load], settings.features, settings.calendar)
    is_seasonal = bool(points.settings and points.settings.seasonal)
    return replace(points, notes=[*load.inspection.notes, *[winter_note(settings.calendar)] * is_seasonal])


def read_sites(sources: Mapping[str, str], reading: ReadOptions, settings: PointSettings) -> SitePoints:
    """Several sites' customers on one pooled basis."""
    _check(settings, settings.by)
    if settings.by != "customer" or settings.features.profile == "raw":
        raise InputError(
            "Several sites are compared by customer, on the week or day profile. "
            "To take the files as one site, give their folder."
        )
    loads = {name: read_lean(data, reading) for name, data in sources.items()}
    for name, load in loads.items():
        if why := _too_few(load):
            raise InputError(f"{name}: {why} To take the files as one site, give their folder.")
    return replace(
        customer_points(list(loads.values()), settings.features, settings.calendar),
        sites={name: len(load.meter_ids) for name, load in loads.items()},
        notes=_notes_by_site(loads),
    )


def _too_few(load: Load) -> InputError | None:
    try:
        require_enough(len(load.meter_ids))
    except InputError as error:
        return error
    return None


def _notes_by_site(loads: Mapping[str, Load]) -> list[str]:
    sites: dict[str, list[str]] = {}
    for name, load in loads.items():
        for note in load.inspection.notes:
            sites.setdefault(note, []).append(name)
    return [note if len(names) == len(loads) else f"{', '.join(names)}: {note}" for note, names in sites.items()]


def _is_one_small_file(data: Sequence[str]) -> bool:
    if len(data) > 1 or is_database(data[0]):
        return False
    found = files(data[0])
    return len(found) == 1 and found[0].stat().st_size <= _SECOND_LOOK_BYTES


def _as_table(data: Sequence[str], reading: ReadOptions, settings: PointSettings, refusal: InputError) -> SitePoints:
    """The points of a table, or else `refusal`, which says why the data is not readings."""
    has_times = not isinstance(refusal, NoTimeColumn)
    try:
        table = read_table(data, reading)
    except InputError as error:
        raise (refusal if has_times else InputError(f"{refusal}\nNor is it a table of customers: {error}")) from None
    why = doubt(table)
    if has_times and why:
        raise refusal
    if has_times and not dates_are_attributes(table):
        raise InputError(f"{refusal}\nIf each row is a customer instead, give {option('by', 'row')}.")
    if why:
        raise InputError(
            f"{refusal}\nIt does not look like a table of customers either, as {why}. "
            f"If it is one, give {option('by', 'row')}."
        )
    _check(settings, "row")
    return table_points(table, (), settings.without)


def _check(settings: PointSettings, by: str) -> None:
    """An option that would do nothing is refused."""
    if settings.level and by != "day":
        raise InputError(f"{option('level')} is for meter-days. Give {option('by', 'day')} too, or drop it.")
    if settings.use and by != "row":
        raise InputError(
            f"{option('use')} picks the columns of a table, which has no days. Drop it or {option('by', 'day')}."
        )
    features = settings.features.model_fields_set
    if by == "row" and features:
        raise InputError(
            f"{option('profile')} and {option('features')} shape load curves, and a table has none. Drop them."
        )
    if by == "day" and (features - {"components", "profile"} or settings.features.profile == "raw"):
        raise InputError(
            f"A meter-day is its 24 hours. Of {option('profile')} and {option('features')}, only components=N applies."
        )
