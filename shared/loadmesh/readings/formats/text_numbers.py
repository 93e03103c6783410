"""Cells of text, laid out as in text_cells, to numbers."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import inner, kernel
from loadmesh.compute.raw_memory import byte_at, lowest_bit, word_at
from loadmesh.readings.formats.text_cells import FIRST_BYTES, is_padding

# What `parse_numbers` counts. In 1,234 the mark is unsure: it may be decimal or may group thousands.
POINT_SURE, POINT_UNSURE, COMMA_SURE, COMMA_UNSURE, TENS_OR_HUNDREDS = range(5)

_POINT, _COMMA, _PLUS, _MINUS, _ZERO, _E = b".,+-0e"
_POWERS = 10.0 ** np.arange(64)
_EACH_BYTE = 0x0101010101010101


@inner
def _short_decimal(data: Ints, at: int, end: int, decimal: int) -> tuple[float, int]:
    """Digits around one mark, read as a single word with no branch on their number. Else the evidence is -1."""
    size = end - at
    digits = (word_at(data, at) ^ _ZERO * _EACH_BYTE) & FIRST_BYTES[np.uint64(size)]
    others = ((digits + 0x76 * _EACH_BYTE) | digits) & (_EACH_BYTE << 7)
    if others == 0 or others & others - 1:
        return 0.0, -1
    whole = lowest_bit(others) >> 3
    mark = byte_at(data, at + whole)
    if mark != decimal and (decimal != 0 or mark | 2 != _POINT):
        return 0.0, -1
    places = size - whole - 1
    unsure = (places == 3) & (whole > 0) & (whole < 4) & (digits & 0xFF != 0)
    before = FIRST_BYTES[np.uint64(whole)]
    digits = (digits & before | digits >> 8 & ~before & FIRST_BYTES[np.uint64(size - 1)]) << 8 * (9 - size)
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF
    digits = (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF
    return digits / _POWERS[np.uint64(places)], (POINT_SURE if mark == _POINT else COMMA_SURE) + unsure


@kernel("i8(u1[::1], i4[::1], i8, i4[::1], i8, f8[::1], i8[::1])", rare=True)
def parse_numbers(data: Ints, bounds: Ints, gap: int, cells: Ints, decimal: int, out: Floats, tally: Ints) -> int:
    """Read plain numbers with the mark `decimal`, or with either mark if it is 0.

    An empty cell gives NaN. Any other cell gives infinity; their number is returned.
    """
    others = 0
    for i in range(len(cells)):
        cell = cells[i]
        at = end = 0
        if cell >= 0:
            at, end = bounds[np.uint64(cell)], bounds[np.uint64(cell + 1)] - gap
        if 1 < end - at <= 8:
            value, evidence = _short_decimal(data, at, end, decimal)
            if evidence >= 0:
                out[i] = value
                tally[np.uint64(evidence)] += 1
                continue
        while at < end and is_padding(byte_at(data, at)):
            at += 1
        while at < end and is_padding(byte_at(data, end - 1)):
            end -= 1
        if at >= end:
            out[i] = np.nan
            continue
        negative = byte_at(data, at) == _MINUS
        at += negative or byte_at(data, at) == _PLUS
        first = at
        mantissa = places = mark = 0
        while at < end and np.uint64(byte_at(data, at) - _ZERO) < np.uint64(10):
            mantissa = mantissa * 10 + byte_at(data, at) - _ZERO
            at += 1
        digits = at - first
        if at < end and (byte_at(data, at) == _POINT or byte_at(data, at) == _COMMA):
            mark = byte_at(data, at)
            at += 1
            while at < end and np.uint64(byte_at(data, at) - _ZERO) < np.uint64(10):
                if mantissa < 10**17:
                    mantissa = mantissa * 10 + byte_at(data, at) - _ZERO
                    places += 1
                at += 1
        unsure = (places == 3) & (digits > 0) & (digits < 4) & (byte_at(data, first) != _ZERO) & (at == end)
        plain = digits + places > 0 and digits < 18 and (mark == 0 or decimal == 0 or mark == decimal)
        if at + 2 < end <= at + 5 and byte_at(data, at) | 32 == _E:
            sign = byte_at(data, at + 1)
            exponent = 0
            at += 2
            while at < end and np.uint64(byte_at(data, at) - _ZERO) < np.uint64(10):
                exponent = exponent * 10 + byte_at(data, at) - _ZERO
                at += 1
            places += exponent if sign == _MINUS else -exponent
            plain &= (sign == _MINUS) | (sign == _PLUS)
        if at < end or not plain or abs(places) >= len(_POWERS):
            out[i] = np.inf
            others += 1
            continue
        value = mantissa / _POWERS[np.uint64(places)] if places >= 0 else mantissa * _POWERS[-places]
        out[i] = -value if negative else value
        if mark:
            tally[np.uint64((POINT_SURE if mark == _POINT else COMMA_SURE) + unsure)] += 1
        elif digits == 2 or digits == 3:
            tally[TENS_OR_HUNDREDS] += 1
    return others
