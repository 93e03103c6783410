"""Finding the header among title rows, and seeing what each column holds."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import filterfalse, islice, zip_longest
from typing import Literal, NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.errors import InputError
from loadmesh.readings import vocabulary as words
from loadmesh.readings.formats.cells import Table
from loadmesh.readings.formats.numbers import parse_number
from loadmesh.readings.formats.stamps import parse_date, parse_time
from loadmesh.readings.layout.channels import Meaning, meaning
from loadmesh.readings.vocabulary import BLANK, plain

Kind = Literal["blank", "date", "time", "number", "text"]
_ID = re.compile(r"(?<![A-Za-z\d])(?=(?:[A-Za-z-]*\d){3})[A-Za-z\d]+(?:-[A-Za-z\d]+)*")
_NUMBERED = re.compile(r"([a-z]{1,2})[ _-]?\d+", re.IGNORECASE)
_AI, _AE = (re.compile(rf"(?<![a-z]){code}(?![a-z])", re.IGNORECASE) for code in ("ai", "ae"))
# Tariffs, phases and Australian import channels are numbered too.
_CHANNEL_LETTERS, _MOST_CHANNELS = ("t", "p", "f", "l", "e"), 6
_SHORT_NAMES = ("time", "date", "zeit", "data", "tijd", "dato", "tid", "aika", "czas", "ts", "id")
_CELLS_JUDGED = 24
_MOST_TITLE_ROWS = 100
_SPARSE_SHARE = 0.2


def number_in(cell: str) -> float:
    try:
        number = float(cell.replace(",", ".")) if cell else math.nan
    except ValueError:
        number = found.value if (found := parse_number(cell)) else math.nan
    return number if abs(number) < 1e15 else math.nan


@lru_cache(maxsize=1 << 14)
def kind_of(cell: str) -> Kind:
    if cell.lower() in BLANK:
        return "blank"
    if parse_date(cell):
        return "date"
    if cell.replace(".", "", 1).isdecimal() or parse_number(cell):
        return "number"
    return "time" if parse_time(cell) else "text"


@dataclass(frozen=True, eq=False)
class Column:
    """A column's name and its cells in the first rows."""

    place: int
    name: str
    cells: list[str]
    is_numbered: bool = False
    # AE is import in Spain, and export in Britain, where it stands beside AI.
    is_beside_ai: bool = False

    @cached_property
    def _telling(self) -> str:
        """The name without the letters of any id in it, which may spell V, KW or AE by chance."""
        if self.is_numbered:
            return re.sub(r"\D", "", self.name)
        name = _ID.sub(lambda found: re.sub(r"\D", "", found[0]), self.name)
        return _AE.sub("export", name) if self.is_beside_ai else name

    @cached_property
    def words(self) -> str:
        return plain(self._telling)

    @cached_property
    def meaning(self) -> Meaning:
        return meaning(self._telling)

    @cached_property
    def names_meter(self) -> bool:
        """Such a column holds ids, even if they look like dates or times."""
        return any(spelled(self.words) for spelled in words.METER[:3]) and not words.TIME(self.words)

    @cached_property
    def distinct(self) -> list[str]:
        return list(filterfalse(self._blanks.__contains__, dict.fromkeys(self.cells)))

    @cached_property
    def _blanks(self) -> set[str]:
        if BLANK.isdisjoint(map(str.lower, self.cells)):
            return set()
        return {cell for cell in set(self.cells) if cell.lower() in BLANK}

    @cached_property
    def is_sparse(self) -> bool:
        return sum(map(self.cells.count, self._blanks)) > (1 - _SPARSE_SHARE) * len(self.cells)

    @cached_property
    def numbers(self) -> Floats:
        """NaN for what is no number."""
        return np.array(list(map(number_in, self.cells)))

    @cached_property
    def kind(self) -> Kind:
        filled = list(filterfalse(self._blanks.__contains__, self.cells)) if self._blanks else self.cells
        kinds = Counter(map(kind_of, filled[:: 1 + len(filled) // _CELLS_JUDGED]))
        kind = kinds.most_common(1)[0][0] if kinds else "blank"
        return "text" if kind in ("date", "time") and self.names_meter and len(filled[0]) < 10 else kind


class NotReadings(InputError):
    """A table that holds no readings. Beside others it `may_skip`, unless it looks meant to hold some."""

    may_skip = True


class EmptyTable(NotReadings):
    pass


class Header(NamedTuple):
    columns: list[Column]
    # The first row of the table's head that holds data, and the rows above the header.
    first_row: int
    titles: list[list[str]]


def find_header(table: Table) -> Header:
    rows = table.head
    filled = [place for place, row in enumerate(rows) if any(row)]
    if not filled:
        raise EmptyTable(f"{table.name} is empty. Check the export.")
    if len(filled) == 1 and (table.has_schema or not any(kind_of(cell) == "date" for cell in rows[filled[0]])):
        raise EmptyTable(f"{table.name} has a header but no rows of data. Check the export.")
    if table.has_schema:
        return Header(_columns(rows[0], rows[1:]), 1, [])
    body = [rows[place] for place in filled[min(len(filled) // 2, _MOST_TITLE_ROWS) :]]
    width = Counter(map(len, body)).most_common(1)[0][0]
    columns = _columns([""] * width, body)
    place = _header_row(rows, filled[:_MOST_TITLE_ROWS], columns)
    if place is None:
        first = next((place for place in filled if len(rows[place]) == width), filled[0])
        return Header(_columns([f"column {n + 1}" for n in range(width)], rows[first:]), first, rows[:first])
    names, first = rows[place], place + 1
    # R leaves out the header of its row names.
    if len(names) == width - 1 and columns[-1].kind != "blank" and _are_row_names(columns[0], names[0]):
        names = ["", *names]
    named = [name for name in names if name]
    if place and len(set(named)) < len(named) and sum(map(bool, rows[place - 1])) > 1:
        names = _joined(_spanned(rows[place - 1], len(names)), names)
    while first < len(rows) - 1 and _is_units(rows[first]):
        names, first = (_joined(names, [cell if kind_of(cell) != "blank" else "" for cell in rows[first]]), first + 1)
    return Header(_columns(names, rows[first:]), first, rows[:place])


def _are_row_names(column: Column, first_name: str) -> bool:
    said = plain(first_name)
    if column.kind == "date":
        return not words.TIME(said) and not words.START(said) and not words.END(said) and not meaning(said).is_value
    return column.kind == "number" and len(column.distinct) == len(column.cells) and not words.METER[3](said)


def _columns(names: list[str], rows: list[list[str]]) -> list[Column]:
    cells = [list(column[1:]) for column in islice(zip_longest(names, *filter(any, rows), fillvalue=""), len(names))]
    letters = [found[1].lower() if (found := _NUMBERED.fullmatch(name)) else "" for name in names]
    sizes = Counter(letters)
    are_channels = any(0 < sizes[letter] <= _MOST_CHANNELS for letter in _CHANNEL_LETTERS)
    numbered = {letter for letter, size in sizes.items() if letter and size > (_MOST_CHANNELS if are_channels else 1)}
    has_ai = any(map(_AI.search, names))
    return [Column(n, name, cells[n], letters[n] in numbered, has_ai) for n, name in enumerate(names)]


def _header_row(rows: list[list[str]], filled: list[int], body: list[Column]) -> int | None:
    """The fullest row that stands before the data and does not look like data."""
    typed = [column for column in body if column.kind in ("date", "time", "number")]
    used = [column.place for column in body if column.kind != "blank"]
    if not typed:
        return max(filled[:5], key=lambda place: sum(map(bool, rows[place])))

    def misfits(row: list[str]) -> int:
        kinds = [(column.kind, kind_of(row[column.place]) if column.place < len(row) else "blank") for column in typed]
        return sum(
            found != usual and (usual != "number" or found in ("text", "time") or (len(typed) > 9 and found == "date"))
            for usual, found in kinds
        )

    def fill(place: int) -> int:
        return sum(place_ < len(rows[place]) and rows[place][place_] != "" for place_ in used)

    def rank(place: int) -> tuple[bool, int, int, int, int]:
        cells = rows[place]
        names = [cells[at] for at in used[:12] if at < len(cells)]
        known = sum(words.TIME(plain(name)) or meaning(name).is_value for name in names)
        # The column of stamps may go without a name.
        return not _is_units(cells), min(fill(place), len(used) - 1 or 1), known, fill(place), place

    candidates, run = [], 0
    for place in filled:
        if misfits(rows[place]):
            candidates.append(place)
            run = 0
        elif 2 * fill(place) > len(used) and (run := run + 1) == 3:
            break
    # A row with a date where the data has one is a spoilt reading, not a header.
    dated = [column.place for column in typed if column.kind != "number"]
    candidates = [
        place
        for place in candidates
        if 2 * fill(place) >= len(used)
        and not any(at < len(rows[place]) and kind_of(rows[place][at]) == "date" for at in dated)
        and place != filled[-1]
    ]
    return max(candidates, key=rank, default=None)


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if kind_of(cell) != "blank"]
    return all(
        kind_of(cell) == "text"
        and (
            cell[0] in "[("
            or (len(cell) < 5 and cell.lower() not in _SHORT_NAMES)
            or "yy" in cell.lower()
            or "hh:" in cell.lower()
            or plain(cell) in words.UNITS
        )
        for cell in cells
    ) and (not cells or any(meaning(cell).unit for cell in cells))


def _spanned(groups: list[str], width: int) -> list[str]:
    """A merged cell's name for each column under it."""
    names = [""]
    for group in (groups + [""] * width)[:width]:
        names.append(group or names[-1])
    return names[1:]


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    lower = lower + [""] * len(upper)
    return [
        f"{above} ({below})" if above and below else above or below for above, below in zip(upper, lower, strict=False)
    ]
