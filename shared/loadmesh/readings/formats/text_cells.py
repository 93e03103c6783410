"""Delimited text to cells, and cells to codes.

Cell i is `data[bounds[i] : bounds[i + 1] - gap]`, which describes delimited text (gap 1) and Arrow arrays
(gap 0) alike. `data` must be followed by PADDING readable bytes.
"""

import numpy as np

from loadmesh.arrays import Ints
from loadmesh.compute.jit import bare, inner, kernel
from loadmesh.compute.raw_memory import byte_at, differences, lowest_bit, matches, word_at

PADDING = 64

_NEWLINE, _RETURN, _QUOTE, _SPACE, _EQUALS = b'\n\r" ='
FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(8)] + [-1])
_MIX = -0x61C8864680B583EB


@inner
def is_padding(byte: int) -> bool:
    return byte <= _SPACE or byte == _QUOTE


@bare
def _quoted_part(data: Ints, start: int, at: int, size: int, delimiter: int, width: int) -> tuple[int, int]:
    """Where the quote at `at` closes, and the line breaks on the way. A stray quote closes where it stands."""
    for before in range(start, at):
        if byte_at(data, before) != _SPACE and byte_at(data, before) != _EQUALS:
            return at, 0
    breaks = delimiters = 0
    end = at + 1
    # A line break and a whole row's delimiters mean that the quote is swallowing rows.
    while end < size and not (breaks and delimiters >= width - 1):
        byte = byte_at(data, end)
        if byte == _QUOTE:
            if byte_at(data, end + 1) != _QUOTE:
                return end, breaks
            end += 1
        breaks += byte == _NEWLINE
        delimiters += byte == delimiter
        end += 1
    return at, 0


@kernel("UniTuple(i8, 2)(u1[::1], i8, i8, i8, i4[::1], i4[::1])", rare=True)
def split_rows(data: Ints, size: int, delimiter: int, width: int, bounds: Ints, lines: Ints) -> tuple[int, int]:
    """Fill `width + 1` bounds and a line number from 1 for each row. Returns the rows and the lines.

    The text ends in a line break and is padded with zeros. A short row gets empty cells, and a row with text
    beyond `width` a negative line number. The rows are -1 if `lines` is too short for them.
    """
    row = field = start = base = 0
    line = first_line = 1
    skip_to = -1
    overlong = False
    for chunk in range(0, size, 64):
        marks = matches(data, chunk, _NEWLINE) | matches(data, chunk, _RETURN)
        marks |= matches(data, chunk, delimiter) | matches(data, chunk, _QUOTE)
        while marks:
            at = chunk + lowest_bit(marks)
            marks &= marks - 1
            if at <= skip_to:
                continue
            byte = byte_at(data, at)
            if byte == _QUOTE:
                skip_to, breaks = _quoted_part(data, start, at, size, delimiter, width)
                line += breaks
                continue
            if field < width:
                bounds[np.uint64(base + field)] = start
                bounds[np.uint64(base + field + 1)] = at + 1
            else:
                for extra in range(start, at):
                    overlong |= not is_padding(byte_at(data, extra))
            field += 1
            if byte != delimiter:
                if field > 1 or at > start:
                    for missing in range(field, width):
                        bounds[np.uint64(base + missing + 1)] = at + 1
                    lines[np.uint64(row)] = -first_line if overlong else first_line
                    row += 1
                    base += width + 1
                    if row == len(lines):
                        return -1, 0
                if byte == _RETURN and byte_at(data, at + 1) == _NEWLINE:
                    skip_to = at = at + 1
                line += 1
                field, first_line, overlong = 0, line, False
            start = at + 1
    return row, line - 1


@inner
def _word(data: Ints, at: int, end: int) -> int:
    return word_at(data, at) & FIRST_BYTES[np.uint64(min(max(end - at, 0), 8))]


@inner
def _mixed(word: int) -> int:
    product = word * _MIX
    return product ^ product >> 29


@bare
def _differs(store: Ints, place: int, size: int, first: int, second: int, third: int) -> int:
    difference = (store[np.uint64(place + 1)] & 0xFFFFFFFF) ^ size | store[np.uint64(place + 2)] ^ first
    return difference | store[np.uint64(place + 3)] ^ second | store[np.uint64(place + 4)] ^ third


@kernel("UniTuple(i8, 2)(u1[::1], i4[::1], i8, i4[::1], i4[::1], i8[::1], i8, i8, b1, i4[::1], i4[::1])")
def number_cells(
    data: Ints, bounds: Ints, gap: int, cells: Ints, slots: Ints, store: Ints, count: int, used: int, rebuild: bool,
    codes: Ints, fresh: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Give equal cells equal codes, counting on from `count`. Cell -1 is empty. Returns the new `count` and `used`.

    `slots` is a hash table of places in `store`, where an entry is a hash, a code with a length, and the bytes.
    Both have room for every cell to be new, and a word more. `fresh` gets the first cell with each new code.
    """
    mask = len(slots) - 1
    place = 1
    while rebuild and place < used:
        slot = (store[place] >> 32) & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = place
        place += 2 + max(3, ((store[place + 1] & 0xFFFFFFFF) + 7) // 8)
    known, last_cell, code = count, -2, 0
    guess, last_place, stride = 1, 0, 0
    for i in range(len(cells)):
        cell = cells[i]
        if cell == last_cell:
            codes[i] = code
            continue
        last_cell = cell
        start = end = 0
        if cell >= 0:
            start = bounds[np.uint64(cell)]
            end = max(start, bounds[np.uint64(cell + 1)] - gap)
        # In sorted data a cell is the one before it, or the one that came after that the first time.
        if end - start <= 32 and guess < used:
            head = store[np.uint64(guess + 1)]
            if (head ^ end - start) << 32 | differences(data, start, store, guess + 2) & (1 << end - start) - 1 == 0:
                codes[i] = code = head >> 32
                last_place, guess = guess, guess + stride
                continue
        # Nearly every id and stamp fits in three words, which need no loop.
        first, second, third = _word(data, start, end), _word(data, start + 8, end), _word(data, start + 16, end)
        digest = _mixed(first) + 3 * _mixed(second) + 5 * _mixed(third)
        at = start + 24
        while at < end:
            digest = _mixed(digest ^ _word(data, at, end))
            at += 8
        digest *= _MIX
        slot = (digest >> 32) & mask
        while True:
            place = slots[np.uint64(slot)]
            if place == 0:
                slots[slot] = place = used
                store[used], store[used + 1] = digest, count << 32 | end - start
                used += 2
                for at in range(start, max(end, start + 24), 8):
                    store[used] = _word(data, at, end)
                    used += 1
                code, fresh[count - known] = count, i
                count += 1
                break
            difference, at = _differs(store, place, end - start, first, second, third), start + 24
            while at < end and difference == 0:
                difference = store[np.uint64(place + 2 + (at - start) // 8)] ^ _word(data, at, end)
                at += 8
            if difference == 0:
                code = store[np.uint64(place + 1)] >> 32
                break
            slot = (slot + 1) & mask
        codes[i] = code
        entry = 2 + max(3, (end - start + 7) // 8)
        stride = entry if place == last_place + entry else 0
        last_place, guess = place, place + stride
    return count, used
