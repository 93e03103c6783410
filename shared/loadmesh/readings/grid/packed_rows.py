"""Rows of readings as bytes, with nothing lost. Most readings have three decimals, and take two bytes.

A row is a check word, a byte for the form of each PIECE of values, and the pieces. All lengths are whole words.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import inner, kernel

PIECE = 64
_EMPTY, _THOUSANDTHS, _WHOLE, _SINGLE, _DOUBLE = range(5)
_GAP, _LARGEST = -32768, 32767
_WORDS = np.array([0, 2, 2, 4, 8]) * PIECE // 8


def most_words(width: int) -> int:
    return 2 + width // PIECE // 8 + width


@inner
def _decoded(code: int, unit: float) -> float:
    return np.nan if code == _GAP else np.float64(np.float32(code * unit))


@inner
def _check(words: Ints, row: int) -> int:
    total = 0x5BD1E995 * (row + 1)
    for i in range(1, len(words)):
        total += words[i]
    return total


@inner
def _pack_piece(values: Floats, words: Ints) -> int:
    codes, singles, doubles = words.view(np.int16), words.view(np.float32), words.view(np.float64)
    for form in range(_THOUSANDTHS, _WHOLE + 1):
        steps, unit = (1000.0, 0.001) if form == _THOUSANDTHS else (1.0, 1.0)
        known = same = 0
        for i in range(len(values)):
            scaled = np.rint(values[i] * steps)
            codes[i] = code = np.int32(scaled if abs(scaled) <= _LARGEST else _GAP)
            known += values[i] == values[i]
            same += _decoded(code, unit) == values[i]
        if same == known:
            return form if known else _EMPTY
    same = 0
    for i in range(len(values)):
        singles[i] = values[i]
        same += np.float32(values[i]) == values[i]
    for i in range(len(values) * (same < known)):
        doubles[i] = values[i]
    return _SINGLE if same == known else _DOUBLE


@kernel("void(f8[:, ::1], i8, i8[::1], i8[::1])", rare=True)
def pack(values: Floats, first_row: int, words: Ints, ends: Ints) -> None:
    """`values` has whole pieces. `ends` gets the word after each row."""
    pieces, at = values.shape[1] // PIECE, 0
    for row in range(len(values)):
        start, at = at, at + 1 + (pieces + 7) // 8
        words[at - 1] = 0
        forms = words[start + 1 : at].view(np.uint8)
        for piece in range(pieces):
            forms[piece] = _pack_piece(values[row, piece * PIECE : (piece + 1) * PIECE], words[at : at + PIECE])
            at += _WORDS[forms[piece]]
        words[start], ends[row] = _check(words[start:at], first_row + row), at


@inner
def _unpack_part(form: int, words: Ints, first: int, out: Floats) -> None:
    if form == _DOUBLE:
        doubles = words.view(np.float64)[first:]
        for i in range(len(out)):
            out[i] = doubles[i]
    elif form == _SINGLE:
        singles = words.view(np.float32)[first:]
        for i in range(len(out)):
            out[i] = singles[i]
    elif form == _EMPTY:
        for i in range(len(out)):
            out[i] = np.nan
    else:
        codes, unit = words.view(np.int16)[first:], 0.001 if form == _THOUSANDTHS else 1.0
        for i in range(len(out)):
            out[i] = _decoded(np.int32(codes[i]), unit)


@kernel("b1(i8[::1], i8[:, ::1], i4[::1], i4[::1], f8[:, ::1])", rare=True)
def unpack(words: Ints, rows: Ints, places: Ints, runs: Ints, out: Floats) -> bool:
    """`rows` has each one's number, its first and last word + 1, and its row in `out`. Says if all were whole.

    Value i goes to the column `places[i]`, unless that is negative. `runs` is scratch of the same length.
    """
    for i in range(len(places) - 1, -1, -1):
        follows = (i + 1) % PIECE and places[i + 1] == places[i] + (places[i] >= 0)
        runs[i] = 1 + runs[i + 1] if follows else 1
    pieces = len(places) // PIECE
    for r in range(rows.shape[1]):
        own, at = words[rows[1, r] : rows[2, r]], 1 + (pieces + 7) // 8
        if len(own) < at or own[0] != _check(own, rows[0, r]):
            return False
        forms, i = own[1:at].view(np.uint8), 0
        for piece in range(pieces):
            while i < (piece + 1) * PIECE:
                if places[i] >= 0:
                    _unpack_part(forms[piece], own[at:], i % PIECE, out[rows[3, r], places[i] : places[i] + runs[i]])
                i += runs[i]
            at += _WORDS[forms[piece]]
    return True
