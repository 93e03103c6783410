"""From DATA to points: readings by customer or by day, or else a table with one row for each customer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import field_validator

from loadmesh.errors import InputError
from loadmesh.local.customers import customer_points
from loadmesh.local.days import day_points
from loadmesh.local.points import SitePoints
from loadmesh.local.table import doubt, read_table, table_points
from loadmesh.model import DayLevel
from loadmesh.readings.layout import NoReadings, NoTimeColumn
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.reader import read
from loadmesh.settings import WEEKEND, FeatureSettings, Weekday
from loadmesh.stored import Record


class PointSettings(Record):
    by: Literal["customer", "day", "row"] = "customer"
    features: FeatureSettings = FeatureSettings()
    weekend: tuple[Weekday, ...] = WEEKEND
    level: DayLevel | None = None
    use: Sequence[str] = ()

    @field_validator("weekend", mode="before")
    @classmethod
    def _day_names(cls, days: Any) -> Any:
        return days.lower().replace(",", " ").split() if isinstance(days, str) else days


def read_points(data: Any, reading: ReadOptions, settings: PointSettings) -> SitePoints:
    _check(settings, "row" if settings.use and settings.by == "customer" else settings.by)
    if settings.by == "row" or settings.use:
        return table_points(read_table(data, reading), settings.use)
    try:
        load = read(data, reading, keep_intervals=settings.features.profile == "raw")
    except (NoTimeColumn, NoReadings) as refusal:
        if settings.by == "day":
            raise
        return _as_table(data, reading, settings, refusal)
    if settings.by == "day":
        points = day_points(load, settings.features, settings.level or "relative")
    elif load.inspection.readings == load.inspection.meters > 1:
        refusal = InputError("Each meter has a single reading, which makes no load curve.")
        return _as_table(data, reading, settings, refusal)
    else:
        points = customer_points(load, settings.features, settings.weekend)
    findings = load.inspection.findings
    return replace(points, notes=[finding.message for finding in findings if finding.effect in ("assumed", "warning")])


def _as_table(data: Any, reading: ReadOptions, settings: PointSettings, refusal: InputError) -> SitePoints:
    try:
        table = read_table(data, reading)
    except InputError as error:
        raise InputError(f"{refusal}\nAs a table of customers it fails too. {error}") from None
    if why := doubt(table):
        raise InputError(
            f"{refusal}\nIt does not look like a table of customers either, as {why}. If it is one, give --by row."
        )
    _check(settings, "row")
    return table_points(table)


def _check(settings: PointSettings, by: str) -> None:
    """An option that would do nothing is refused."""
    if settings.level and by != "day":
        raise InputError("--level is for meter-days. Give --by day too, or drop it.")
    if settings.use and by != "row":
        raise InputError("--use picks the columns of a table, which has no days. Drop --use or --by day.")
    features = settings.features.model_fields_set
    if by == "row" and features:
        raise InputError("--profile and --feature shape load curves, and a table of customers has none. Drop them.")
    if by == "day" and (features - {"components", "profile"} or settings.features.profile == "raw"):
        raise InputError("A meter-day is its 24 hours. Of --profile and --feature, only components=N applies.")
