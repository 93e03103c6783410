"""In a table with no id column: whether its columns are meters, and which of them are something else."""

import re
from collections.abc import Sequence

from loadmesh.readings import vocabulary as words
from loadmesh.readings.layout.evidence import follows_sum, is_like
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.meter_column import is_calendar
from loadmesh.readings.layout.value_columns import names_a_meter
from loadmesh.readings.vocabulary import Words

# No customer is called these.
_MEASURED = Words(
    "*temperat* temp deg humid* irradi* pressure speed direction flow reactiv* *blind* kvar* kva* volt* frequen* "
    "factor m_3 pct percent* cost* *kosten *preis* eur gbp usd status qualit* flag* forecast* count number index"
)
_BRACKETS = re.compile(r"[\[(]\D+[\])]$")
_FEW_METERS, _MOST_COMPARED = 6, 60


def are_meters(columns: Sequence[Column]) -> bool:
    """Rather than one meter's channels."""
    if len(columns) < 2:
        return False
    named = [column for column in columns if column.meaning.is_value and not names_a_meter(column)]
    if any(not column.meaning.rest and not column.meaning.is_total for column in named):
        return False
    unnamed = [column for column in columns if column not in named] if len(named) < _MOST_COMPARED else []
    # Beside Library and Town Hall, Power Station is one more building.
    is_a_name = len(unnamed) > 1 and all(not c.meaning.unit and is_like(c, unnamed) for c in named)
    numbered = sum(any(map(str.isdigit, column.name)) for column in columns) - len(named)
    if len(columns) - len(named) >= 2 and (len(named) <= len(columns) // 4 or numbered > len(named) or is_a_name):
        return len(columns) > 6 or not all(column.meaning.is_tariff or column.meaning.is_total for column in columns)
    parts = {column.meaning.rest for column in named if not column.meaning.is_tariff}
    identified = [part for part in parts if re.search(r"\d|\b[a-z]$", part)]
    return len(identified) >= 2 or len(parts) > 6


def with_namesakes(numeric: Sequence[Column], columns: Sequence[Column]) -> list[Column]:
    """`numeric`, and the columns that only a word in their names had ruled out, such as Water Works."""
    known = set(numeric)
    is_plain = bool(numeric) and not any(column.meaning.is_value and not column.meaning.rest for column in numeric)
    return [column for column in columns if column in known or (is_plain and _is_namesake(column, numeric))]


def _is_namesake(column: Column, meters: Sequence[Column]) -> bool:
    suspect = (words.OTHER_QUANTITY, words.MAYBE_OTHER, words.REMARK, words.PERIOD, words.DAY, words.TIME, words.MINUTE)
    has_own_word = any(not any(known(word) for known in suspect) for word in column.meaning.rest.split())
    if not has_own_word or _MEASURED(column.words) or (_BRACKETS.search(column.name) and not column.meaning.unit):
        return False
    are_words = 2 * sum(not _has_digit(meter) for meter in meters[:_MOST_COMPARED]) >= len(meters[:_MOST_COMPARED])
    return (are_words or _has_digit(column)) and is_like(column, meters)


def _has_digit(column: Column) -> bool:
    return any(map(str.isdigit, column.name))


def meter_columns(columns: Sequence[Column]) -> list[Column]:
    """Without the totals, the weather, the costs and the calendar."""
    columns = [column for column in columns if column.name and column.kind != "text"]
    plain = [column for column in columns if not _is_aside(column, len(columns))]
    kept = [column for column in with_namesakes(plain, columns) if not _is_bare_total(column)]
    with_unit, numbered = [c for c in kept if c.meaning.unit], [c for c in kept if _has_digit(c)]
    if 2 <= len(with_unit) < len(kept) <= 3 * len(with_unit):
        kept = [
            c
            for c in kept
            if c.meaning.unit or (_has_digit(c) and not _BRACKETS.search(c.name) and is_like(c, with_unit))
        ]
    elif 2 <= len(numbered) < len(kept) <= 2 * len(numbered):
        kept = [c for c in kept if _has_digit(c) or c.kind == "blank" or is_like(c, numbered)]
    if len(kept) <= _MOST_COMPARED:
        kept = [column for column in kept if not follows_sum(column, kept)] or kept
    return kept


def _is_bare_total(column: Column) -> bool:
    return (column.meaning.is_total and not column.meaning.rest) or words.ROW_NUMBER(column.words)


def _is_aside(column: Column, among: int) -> bool:
    """By its name. Among many meters, one called `Water tower 2` or `V` is not."""
    is_id = among > _FEW_METERS and (len(column.name) < 3 or column.name.count("_") > 1 or _has_digit(column))
    is_id = is_id and not (_MEASURED(column.words) and column.words.count(" ") < 3 and len(column.name) > 3)
    return _is_bare_total(column) or (
        not is_id and (column.meaning.is_other or words.REMARK(column.words) or is_calendar(column))
    )
