"""The reading flags, declared once for every command that takes DATA."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loadmesh.errors import InputError

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions

# field of ReadOptions: (flag, its value in the help or None for a switch, help)
_FLAGS: dict[str, tuple[str, str | None, str]] = {
    "unit": ("--unit", "kwh|wh|kw|w", "What the values are, if the file does not say. Also mwh and mw."),
    "stamps": ("--stamps", "start|end", "Which end of its interval a time stamp marks."),
    "timezone": ("--timezone", "ZONE", "The customers' clock, such as Europe/London."),
    "utc": ("--utc", None, "Stamps with no offset are in UTC. Goes with --timezone."),
    "date_order": ("--date-order", "dmy|mdy|ymd", "How to read 01/02/03, if the file leaves it open."),
    "decimal": ("--decimal", "point|comma", "How to read 1,234, if the file leaves it open."),
    "columns": (
        "--column",
        "ROLE=NAME",
        "Name a column: meter, time, date, end, offset, value, export, channel, unit, multiplier or ignore. "
        "ROLE=none says that there is none. Repeatable.",
    ),
    "channels": (
        "--channel",
        "LABEL=FLOW",
        "Say that rows with this label are import, export or to ignore. Repeatable.",
    ),
    "meter_per_column": ("--meter-per-column", None, "Each column of numbers is a meter."),
    "encoding": ("--encoding", "NAME", "The encoding of text that is not UTF-8, such as cp1252 or gbk."),
    "cumulative": (
        "--cumulative/--no-cumulative",
        None,
        "Whether the values are a register's running total.",
    ),
    "positive": ("--positive", "import|export", "What a positive value means."),
    "start": ("--from", "YYYY-MM-DD", "The first day to use."),
    "end": ("--to", "YYYY-MM-DD", "The last day to use."),
    "season": (
        "--season",
        "NAME|M-M",
        "Use only winter, spring, summer, autumn (northern), or months such as 6-8.",
    ),
    "min_days": ("--min-days", "N", "Days of readings that a meter needs: 7, or half of a shorter period."),
    "keep_zeros": ("--keep-zeros", None, "Runs of zeros at either end of a meter's data are load, not gaps."),
    "drop_zero_runs": ("--drop-zero-runs", None, "Exclude a meter that reads zero for 3 hours in a row."),
    "trim_peaks": ("--trim-peaks", None, "Replace readings above a meter's 99.5th percentile."),
    "sheet": ("--sheet", "NAME", "Read only this sheet of a workbook."),
    "table": ("--table", "NAME", "The table or view to read from a database."),
    "query": ("--query", "SQL", "A query to read from a database."),
    "dask": ("--dask", "ADDRESS", "Read the files on this dask.distributed cluster."),
}
_PAIRS = {"columns": "value=kWh", "channels": "2=export"}


def with_reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Replace the command's parameter `reading` by the reading flags. Its annotation is never evaluated."""

    @functools.wraps(command)
    def with_flags(*arguments: Any, **named: Any) -> Any:
        given = {field: named.pop(f"reading_{field}", None) for field in _FLAGS}
        if "reading" not in named:
            named["reading"] = _options({field: value for field, value in given.items() if value is not None})
        return command(*arguments, **named)

    own = [
        parameter.replace(annotation=_evaluated(parameter.annotation, command))
        for parameter in inspect.signature(command).parameters.values()
        if parameter.name != "reading"
    ]
    parameters = [*own, *map(_parameter, _FLAGS)]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def _evaluated(annotation: Any, command: Callable[..., Any]) -> Any:
    return eval(annotation, inspect.unwrap(command).__globals__) if isinstance(annotation, str) else annotation


def _parameter(field: str) -> inspect.Parameter:
    flag, metavar, text = _FLAGS[field]
    kind = list[str] | None if field in _PAIRS else str | None if metavar else bool | None
    option = typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading", show_default=False)
    return inspect.Parameter(
        f"reading_{field}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def _merged(flag: str, pairs: list[str]) -> dict[str, str]:
    """Columns that share a role add up. Any other repeat would lose one of the two, and is refused."""
    from loadmesh.readings.options import JOINED_ROLES, role_named

    values: dict[str, list[str]] = {}
    for key, _, value in (pair.partition("=") for pair in pairs):
        key = role_named(key) if flag == "--column" else key
        said = values.setdefault(key, [])
        said += [value] * (value not in said)
        if len(said) > 1 and not (flag == "--column" and key in JOINED_ROLES):
            raise InputError(f"{flag} gives {key} twice, as {said[0]!r} and {value!r}. Keep one of them.")
    return {key: "+".join(said) for key, said in values.items()}


def _options(given: dict[str, Any]) -> "ReadOptions":
    from loadmesh.readings.options import ReadOptions

    for field in _PAIRS.keys() & given.keys():
        flag, form, _ = _FLAGS[field]
        for pair in given[field]:
            if "=" not in pair:
                raise InputError(f"{flag} {pair!r}: write it as {form}, for example {flag} {_PAIRS[field]}.")
        given[field] = _merged(flag, given[field])
    return ReadOptions.checked({field: value for field, value in given.items() if value != {}})
