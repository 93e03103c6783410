"""Numbers as people write them. The kernel reads the plain ones; the rest come here, each spelling once."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError, option
from loadmesh.readings.formats import text_numbers as kernels
from loadmesh.readings.formats.cells import Cells, Codebook
from loadmesh.readings.formats.text_numbers import COMMA_SURE, COMMA_UNSURE, POINT_SURE, POINT_UNSURE, TENS_OR_HUNDREDS
from loadmesh.readings.vocabulary import BLANK

MARKS = {"point": ".", "comma": ",", None: ""}
_NUMBER = re.compile(r"(\(|[+-])? ?(\d[\d., '’]*|[.,]\d+)(e[+-]?\d+)? ?(\)|-)? ?([km]?wh?)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([., '’])\d{2,3})*?(?:[., '’]\d{3})")


class Number(NamedTuple):
    value: float
    # The decimal mark that this spelling proves, if any.
    mark: str = ""
    unit: str = ""


def parse_number(text: str, decimal: str = "") -> Number | None:
    """NaN for a blank such as NULL, and None for text that is no number."""
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-")
    if text in BLANK:
        return Number(math.nan)
    if len(text) > 60 or not (found := _NUMBER.fullmatch(text)) or (found[1] == "(") != (found[4] == ")"):
        return None
    digits = found[2].strip()
    marks = [letter for letter in digits if letter in ".,"]
    mark = decimal or (marks[-1] if marks else "")
    if not decimal and marks.count(mark) > 1:
        mark = "," if mark == "." else "."
    whole, _, fraction = digits.partition(mark) if mark else (digits, "", "")
    if not (whole.isdigit() or not whole or _GROUPED.fullmatch(whole)) or not (fraction.isdigit() or not fraction):
        return None
    value = float(f"{re.sub('[^0-9]', '', whole) or 0}.{fraction or 0}{found[3] or ''}")
    if not math.isfinite(value):
        return None
    is_negative = found[1] in ("-", "(") or found[4] == "-"
    return Number(
        -value if is_negative else value, mark if len(marks) > 1 or not whole.isdigit() else "", found[5] or ""
    )


def parse_whole(text: str) -> int | None:
    """A whole number, also where a spreadsheet has made 12.0 of it."""
    if text.isdecimal() and len(text) < 20:
        return int(text)
    number = parse_number(text)
    return int(number.value) if number and number.value.is_integer() else None


class NumberReader:
    """Reads cells for one thread, and keeps the evidence on which mark is the decimal one."""

    def __init__(self, decimal: str) -> None:
        self._decimal = decimal
        self.tally: Ints = np.zeros(5, np.int64)
        # Those written after the numbers.
        self.units: set[str] = set()

    def read(self, cells: Cells) -> Floats:
        """NaN for a blank, infinity for what is no number."""
        values = np.empty(len(cells.picks))
        mark = ord(self._decimal or "\0")
        if kernels.parse_numbers(cells.data, cells.bounds, cells.gap, cells.picks, mark, values, self.tally):
            places = np.flatnonzero(np.isinf(values))
            others = cells._replace(picks=cells.picks[places])
            codes, fresh = Codebook().number(others)
            numbers = [parse_number(text, self._decimal) or Number(math.inf) for text in others.texts(fresh)]
            values[places] = np.array([number.value for number in numbers])[codes]
            self.units.update(number.unit for number in numbers if number.unit)
            self.tally[POINT_SURE] += sum(number.mark == "." for number in numbers)
            self.tally[COMMA_SURE] += sum(number.mark == "," for number in numbers)
        return values


def grouping_found(tally: Ints, delimiter: str, name: str) -> str:
    """After reading with either mark as decimal: the true mark if the other one grouped thousands, else nothing."""
    for mark, other, unsure, sure, other_sure in (
        (".", ",", POINT_UNSURE, POINT_SURE, COMMA_SURE),
        (",", ".", COMMA_UNSURE, COMMA_SURE, POINT_SURE),
    ):
        if not tally[unsure] or tally[sure] > tally[other_sure]:
            continue
        if tally[other_sure]:
            return other
        # A mark that is not the delimiter's usual partner, or stands beside numbers such as 950, may group.
        is_usual = mark == "." and delimiter in ("", ",")
        if not is_usual and (tally[TENS_OR_HUNDREDS] or mark == delimiter):
            raise InputError(
                f"{name}: numbers such as 1{mark}234 may have a decimal mark or a thousands separator, and no "
                f"value settles which. Give {option('decimal', 'point')} or {option('decimal', 'comma')}."
            )
    return ""
