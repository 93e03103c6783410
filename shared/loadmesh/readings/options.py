"""What a user can say about their data. Whatever is left as None is told from the data, or asked for."""

import codecs
import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic import field_validator as check_field
from pydantic import model_validator as check_model

from loadmesh.errors import InputError, option

Role = Literal["meter", "time", "date", "end", "value", "export", "channel", "unit", "multiplier", "offset", "ignore"]
# The roles that several columns can share, joined by +.
JOINED_ROLES = ("value", "export", "channel", "ignore")
# The roles that a table may do without, when they are given as none.
OPTIONAL_ROLES = ("meter", "channel", "unit", "multiplier", "offset")
SEASONS = {"winter": "12-2", "spring": "3-5", "summer": "6-8", "autumn": "9-11"}
_SPELLINGS = {
    "day-first": "dmy",
    "month-first": "mdy",
    "year-first": "ymd",
    "fall": "autumn",
    ".": "point",
    ",": "comma",
}
_ROLE_SPELLINGS = {"id": "meter", "meter_id": "meter", "timestamp": "time", "start": "time", "kwh": "value"}


def _word(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    return _SPELLINGS.get(word, word)


def role_named(name: str) -> str:
    return _ROLE_SPELLINGS.get(_word(name), _word(name))


def naming(role: str, column: str = "NAME") -> str:
    """For messages: how the caller gives a column its role."""
    return option("columns", {role: column})


Word = BeforeValidator(_word)


class ReadOptions(BaseModel):
    """The reading options, and the `[reading]` table of a node's settings. docs/readings.md explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)

    unit: Annotated[Literal["kwh", "wh", "mwh", "kw", "w", "mw"] | None, Word] = None
    stamps: Annotated[Literal["start", "end"] | None, Word] = None
    timezone: str | None = None
    utc: bool = False
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Word] = None
    decimal: Annotated[Literal["point", "comma"] | None, Word] = None
    columns: dict[Role, str] = Field(default_factory=dict)
    channels: dict[str, Annotated[Literal["import", "export", "ignore"], Word]] = Field(default_factory=dict)
    meter_per_column: bool = False
    encoding: str | None = None
    cumulative: bool | None = None
    positive: Annotated[Literal["import", "export"] | None, Word] = None
    start: date | None = None
    end: date | None = None
    season: Annotated[str | None, Word] = None
    min_days: int = Field(default=7, ge=1)
    keep_zeros: bool = False
    drop_zero_runs: bool = False
    trim_peaks: bool = False
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    dask: str | None = None

    @check_field("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                ZoneInfo(name)
            except (KeyError, ValueError, OSError):
                raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/London") from None
        return name

    @check_field("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding; try cp1252, gbk or utf-16") from None
        return codecs.lookup(name).name

    @check_field("columns", mode="before")
    @classmethod
    def _usual_role_names(cls, columns: Any) -> Any:
        if not isinstance(columns, Mapping):
            return columns
        return {role_named(role): name for role, name in columns.items()}

    @check_field("season")
    @classmethod
    def _known_season(cls, season: str | None) -> str | None:
        if season is not None and not re.fullmatch(
            r"(0?[1-9]|1[0-2])(-(0?[1-9]|1[0-2]))?", SEASONS.get(season, season)
        ):
            raise ValueError(f"{season!r} is not one of {', '.join(SEASONS)}, nor a range of months such as 6-8")
        return season

    @check_model(mode="after")
    def _consistent(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"{option('start', str(self.start))} is after {option('end', str(self.end))}")
        if self.table and self.query:
            raise ValueError(f"give {option('table')} or {option('query')}, not both")
        return self

    @property
    def months(self) -> list[int]:
        """The months that `season` keeps. Named seasons are those of the northern hemisphere."""
        ends = [int(month) for month in SEASONS.get(self.season or "", self.season or "1-12").split("-")]
        return [(ends[0] - 1 + step) % 12 + 1 for step in range((ends[-1] - ends[0]) % 12 + 1)]

    @classmethod
    def checked(cls, fields: Mapping[str, Any]) -> Self:
        """Validate, and name a bad value by its option."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            if not problem["loc"]:
                raise InputError(f"{cause}.") from None
            field = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise InputError(f"There is no reading option {field!r}.") from None
            given = None if problem["type"] == "value_error" else problem["input"]
            if field in ("start", "end"):
                cause = "write a date as YYYY-MM-DD"
            raise InputError(f"{option(field, given)}: {cause}.") from None
