"""Which column says whose a reading is."""

import re
from collections.abc import Sequence
from itertools import pairwise

from loadmesh.readings import vocabulary as words
from loadmesh.readings.formats.stamps import CLOCK
from loadmesh.readings.layout.evidence import take_turns
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.times.time_columns import When


def is_calendar(column: Column) -> bool:
    named = (words.PERIOD, words.DAY, words.TIME, words.MINUTE)
    return not column.meaning.is_value and any(spelled(column.words) for spelled in named) and len(column.words) > 1


def named_meter(columns: Sequence[Column]) -> list[Column]:
    """The columns whose names say that they identify a meter or a customer, best first."""
    ranked = [
        (rank, not words.METER[3](column.words), column.place, column)
        for column in columns
        for rank, spelled in enumerate(words.METER)
        if column.kind != "blank" and spelled(column.words) and not words.NOT_METER(column.words)
    ]
    return [column for *_, column in sorted(ranked, key=lambda entry: entry[:3]) if not _is_measured(column)]


def _is_measured(column: Column) -> bool:
    if column.kind != "number":
        return False
    has_decimals = any(re.search(r"[.,]\d*[1-9]\d*$", cell) for cell in column.distinct[:40])
    is_an_id = words.METER[3](column.words) or "consumer" in column.words
    return has_decimals or bool(column.meaning.unit) or (column.meaning.is_value and not is_an_id)


def meter_column(columns: list[Column], when: When | None, by_day: bool) -> Column | None:
    moments = list(zip(*(column.cells for column in when.columns.values()), strict=True)) if when else []
    stamps_repeat = not when or len(set(moments)) < 0.8 * len(moments)

    stamps = [when.stamp(moment) for moment in moments[:30]] if when and not when.is_time_only else []
    in_order = [stamp for stamp in stamps if stamp]
    is_one_timeline = len(in_order) > 9 and len(set(moments)) == len(moments) and in_order == sorted(in_order)

    def is_row_id(column: Column) -> bool:
        """Different from row to row, though the stamps alone tell the rows apart."""
        cells = column.cells
        if is_one_timeline and 2 * sum(a != b for a, b in pairwise(cells)) > len(cells):
            return True
        if stamps_repeat or not len(column.distinct) == len(cells) > 3:
            return False
        if not all(map(str.isdecimal, cells)):
            return len(set(moments)) == len(moments)
        numbers = [int(cell[-18:]) for cell in cells]
        return sorted(numbers) in (numbers, numbers[::-1]) or len(set(moments)) == len(moments)

    def is_numbered_meter(column: Column) -> bool:
        """As in `Meter 7`, a header over readings."""
        return column.kind == "number" and bool(re.search(r"\d|\b[a-z]$", column.words)) and not by_day

    for column in named_meter(columns):
        if column.is_sparse:
            continue
        is_vague = not any(spelled(column.words) for spelled in words.METER[:3])
        if not is_numbered_meter(column) and not (
            (is_vague or (column.kind == "number" and is_one_timeline)) and is_row_id(column)
        ):
            return column
    # With no telling name: text that looks like an id, or a first column of whole numbers that repeat.
    for column in columns:
        if words.REMARK(column.words) or words.NOT_METER(column.words) or column.meaning.is_value or is_row_id(column):
            continue
        if column.kind == "text":
            is_id = column.place == 0 or (column.place < 3 and any(map(str.isdigit, column.distinct[0])))
        else:
            is_named = column.name and not column.name.isdigit() and not is_calendar(column)
            is_whole = column.kind != "blank" and all(map(str.isdecimal, column.distinct))
            is_id = bool(column.place == 0 and is_named and is_whole and (by_day or len(columns) == 2))
        if is_id and not column.is_sparse:
            return column
    return None


def is_tariff_zone(column: Column, when: When, values: Sequence[Column]) -> bool:
    """Whether a column that was taken for ids, though its name does not say so, divides one meter's day."""
    if column.names_meter:
        return False
    moments = list(zip(*(part.cells for part in when.columns.values()), strict=True))
    if take_turns(column, moments, values):
        return True
    # In a file that is sorted by zone, the first rows lack the other zones' hours.
    stamps = [s for s in when.first_stamps(len(moments)) if s and s.kind == CLOCK] if _are_zones(column) else []
    return len({stamp.days for stamp in stamps}) > 2 and 1 < len({stamp.minute // 60 for stamp in stamps}) < 20


def _are_zones(column: Column) -> bool:
    return len(column.distinct) <= 4 and all(
        len(cell) < 3 or words.TARIFF(words.plain(cell)) for cell in column.distinct
    )
