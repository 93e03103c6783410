"""What a site knows about its customers, as typed: `1.1` and `1.10` are two tariffs, and `101` is no amount."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.errors import InputError
from loadmesh.readings import vocabulary as words
from loadmesh.readings.customers import MOST_LISTED, CustomerTable, is_code, read_customers
from loadmesh.readings.formats.numbers import parse_number
from loadmesh.readings.options import ReadOptions

# A header that is one of these words, or ends in one, stands over codes.
_KINDS = words.Words("*tarif tariff taryfa tarief tarifa *code codigo codice kod nace sic class klasse type group zone")
_YEARS = range(1500, 2101)


def read_attributes(path: Path, reading: ReadOptions | None = None, meters: Collection[str] = ()) -> CustomerTable:
    """Every column as text. The id column is the one that holds `meters`, whatever it is called.

    The file seldom comes from the same program as the readings, so their encoding applies only if it is not Unicode.
    """
    try:
        return read_customers(path, as_typed=True, known_ids=meters)
    except InputError:
        if not (reading and reading.encoding):
            raise
    return read_customers(path, ReadOptions(encoding=reading.encoding), as_typed=True, known_ids=meters)


def quantities(name: str, cells: Sequence[str]) -> Floats:
    """The cells as numbers: NaN for each that is none, and for all unless the column measures something."""
    header, distinct = words.plain(name), list(dict.fromkeys(cells))
    numbers: dict[str, float] = {}
    if len(distinct) > MOST_LISTED and not is_code(header, distinct) and not _KINDS(header.rpartition(" ")[2]):
        # Where both marks read every cell, as in 950 and 1.200, the one that gives whole numbers groups thousands.
        numbers = max((_numbers(distinct, mark) for mark in ".,"), key=lambda read: (len(read), _are_whole(read)))
    if len(numbers) <= max(MOST_LISTED, len(distinct) / 2) or _are_codes(numbers, len(cells)):
        numbers = {}
    return np.array([numbers.get(cell, np.nan) for cell in cells])


def _numbers(cells: Sequence[str], mark: str) -> dict[str, float]:
    parsed = ((cell, parse_number(cell, mark)) for cell in cells)
    return {cell: number.value for cell, number in parsed if number and not np.isnan(number.value)}


def _are_whole(numbers: dict[str, float]) -> bool:
    return all(value.is_integer() for value in numbers.values())


def _are_codes(numbers: dict[str, float], rows: int) -> bool:
    """Values that many customers share, and that are spelled as no measure is: 1.1 and 1.10, or all as long as 101."""
    if len(numbers) > rows / 2:
        return False
    widths = {len(cell) if cell.isdecimal() else 0 for cell in numbers}
    is_numbering = len(widths) == 1 and min(widths) >= 3 and not all(int(cell) in _YEARS for cell in numbers)
    return is_numbering or len(set(numbers.values())) < len(numbers)
