"""From what a user says of days off and the hemisphere to a site's calendar."""

import csv
import os
import re
from collections.abc import Iterable
from datetime import date
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from loadmesh.errors import InputError, option
from loadmesh.features.site_calendar import Calendar, Hemisphere
from loadmesh.readings.formats.stamps import Days, date_of, parse_date
from loadmesh.readings.options import ReadOptions

HolidaySource = str | os.PathLike[str] | Iterable[date | str]
_MOST_BYTES = 1 << 20


def site_calendar(
    usual: Calendar,
    holidays: HolidaySource | None = None,
    hemisphere: str | None = None,
    timezone: str | None = None,
    weekend: str | Iterable[str] | None = None,
) -> Calendar:
    """`usual`, changed by whatever is given. A time zone, or else a region of holidays, implies the hemisphere."""
    fields: dict[str, Any] = dict(usual)
    if weekend is not None:
        fields["weekend"] = weekend.lower().replace(",", " ").split() if isinstance(weekend, str) else tuple(weekend)
    if isinstance(holidays, str | os.PathLike):
        is_file = not isinstance(holidays, str) or os.path.isfile(holidays)  # noqa: PTH113
        holidays = _dates_in(Path(holidays)) if is_file else () if holidays == "none" else holidays
    if holidays is not None:
        fields["holidays"] = holidays if isinstance(holidays, str) else tuple(holidays)  # type: ignore[arg-type]
    country = holidays.strip()[:2].upper() if isinstance(holidays, str) else None
    fields["hemisphere"] = hemisphere or _hemisphere(timezone) or _hemisphere(country) or usual.hemisphere
    try:
        return Calendar(**fields)
    except ValidationError as error:
        problem = error.errors()[0 if isinstance(fields["holidays"], str) else -1]
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{option(str(problem['loc'][0]))}: {cause}.") from None


def winter_note(calendar: Calendar) -> str:
    months, other = ("December to February", "south") if calendar.hemisphere == "north" else ("June to August", "north")
    return f"Winter is {months}. If that is your summer, give {option('hemisphere', other)}."


def within_season(reading: ReadOptions, season: str | None) -> ReadOptions:
    """A run's season narrows the site's own, and never widens it."""
    if season is None:
        return reading
    wanted = ReadOptions(season=season).months
    runs = (list(months) for kept, months in groupby(wanted, reading.months.__contains__) if kept)
    if not (months := max(runs, key=len, default=[])):
        raise InputError(
            f"The run asks for {season}, and this site has {option('season', reading.season)}.", code="no_readings"
        )
    return reading.model_copy(update={"season": reading.season if len(wanted) == 12 else f"{months[0]}-{months[-1]}"})


def _hemisphere(place: str | None) -> Hemisphere | None:
    """Of a time zone, or of most of a country's zones."""
    if place is None:
        return None
    rows = [line.split("\t") for line in (files("tzdata.zoneinfo") / "zone.tab").read_text("utf-8").splitlines()]
    signs = [row[1][0] for row in rows if len(row) > 2 and place in (row[0], row[2])]
    return None if not signs else "south" if 2 * signs.count("-") > len(signs) else "north"


def _dates_in(path: Path) -> tuple[date, ...]:
    """Every cell that is a date, whatever names stand beside it. Lines above the first date are a header."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, which is too long for a list of holidays. Check the path.")
        lines = path.read_text("utf-8-sig", "replace").splitlines()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a file of dates, or a region such as GB-ENG.") from None
    found: list[Days] = []
    for number, line in enumerate(lines, 1):
        if not (line := line.partition("#")[0].strip(" \t,;\0")):
            continue
        splits = [line], next(csv.reader([re.sub("[;\t|]", ",", line)])), line.split()
        each = [[parsed[0] for cell in cells if (parsed := parse_date(cell.strip()))] for cells in splits]
        if most := max(each, key=len):
            found += most
        elif found or re.search(r"\d[-/.]\d+[-/.]\d", line):
            raise InputError(f"{path}, line {number}: {line[:40]!r} has no date. Write one a line, as YYYY-MM-DD.")
    readings = {order for order in zip(*found, strict=True) if min(order) >= 0}
    if len(readings) != 1:
        cause = "the dates leave open which is the day and which the month" if found else "there are no dates"
        raise InputError(f"{path}: {cause}. Write one a line, as YYYY-MM-DD, in a UTF-8 text file.")
    return tuple(map(date_of, sorted(set(readings.pop()))))
