"""Typed columns in Arrow batches: Parquet, databases, workbooks and data frames.

Buffers are read directly, as most of pyarrow's conversions import pandas.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache, partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from pyarrow import types

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.formats.cells import HEAD_ROWS, Block, Cells, padded

BATCH_CELLS = 1 << 18
_HEAD_CELLS = 30_000
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EPOCH = datetime(1970, 1, 1)
# Yields batches of at most so many rows that hold the given columns.
Batches = Callable[[Sequence[int], int], Iterator[pa.RecordBatch]]


class ArrowTable:
    row_word = "row"
    delimiter = ""

    def __init__(
        self,
        name: str,
        names: Sequence[str] | None,
        width: int,
        batches: Batches,
        head: Iterable[pa.RecordBatch] | None = None,
    ) -> None:
        """Without `names`, the header is somewhere among the rows. `head` spares a source that is costly to start."""
        self.name, self._batches = name, batches
        self.has_schema = names is not None
        self.head = [] if names is None else [[str(name).strip() for name in names]]
        rows = min(HEAD_ROWS, max(30, _HEAD_CELLS // max(1, width)))
        for batch in batches(range(width), rows) if head is None else head:
            if len(batch):
                self.head += map(list, zip(*(_cells(column).all_texts() for column in batch.columns), strict=True))
                break

    def line_of(self, row: int) -> int:
        return row - self.has_schema

    def blocks(self, first_row: int, width: int, columns: Sequence[int]) -> Iterator[Callable[[], Block]]:
        skipped = self.line_of(first_row)
        for batch in self._batches(columns, max(256, BATCH_CELLS // len(columns))):
            if skipped < len(batch):
                yield partial(_ArrowBlock, dict(zip(columns, batch.slice(skipped).columns, strict=True)))
            skipped = max(0, skipped - len(batch))


def in_memory(name: str, table: pa.Table, *, has_schema: bool = True) -> ArrowTable:
    def batches(columns: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        chosen = table.select(list(columns))
        for start in range(0, len(chosen), rows):
            yield from chosen.slice(start, rows).combine_chunks().to_batches()

    return ArrowTable(name, table.column_names if has_schema else None, table.num_columns, batches)


class _ArrowBlock:
    def __init__(self, arrays: dict[int, pa.Array]) -> None:
        self._arrays = arrays
        self.line_count = len(next(iter(arrays.values())))
        self.lines: Ints = np.arange(1, self.line_count + 1, dtype=np.int32)

    def cells(self, column: int) -> Cells:
        return _cells(self._arrays[column])

    def numbers(self, columns: Sequence[int], read: Callable[[Cells], Floats]) -> Floats:
        values = np.empty((self.line_count, len(columns)))
        for place, column in enumerate(columns):
            values[:, place] = _numbers(self._arrays[column], read)
        return values


def _nulls(array: pa.Array) -> Bools:
    bits = np.unpackbits(
        np.frombuffer(array.buffers()[0], np.uint8), count=array.offset + len(array), bitorder="little"
    )
    return bits[array.offset :] == 0


def _values(array: pa.Array, dtype: Any, extra: int = 0) -> Any:
    return np.frombuffer(array.buffers()[1], dtype, len(array) + extra, array.offset * np.dtype(dtype).itemsize)


def _numpy_type(kind: pa.DataType) -> str:
    return f"{'f' if types.is_floating(kind) else 'u' if types.is_unsigned_integer(kind) else 'i'}{kind.byte_width}"


def _numbers(array: pa.Array, read: Callable[[Cells], Floats]) -> Floats:
    if types.is_decimal(array.type):
        array = array.cast(pa.float64())
    if not (types.is_floating(array.type) or types.is_integer(array.type)):
        cells = _cells(array)
        is_text = cells.decode is bytes.decode
        return read(cells) if is_text else np.where(cells.picks < 0, np.nan, np.inf)
    values = _values(array, _numpy_type(array.type))
    return np.where(_nulls(array), np.nan, values) if array.null_count else values


def _cells(array: pa.Array) -> Cells:
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
    kind, size = array.type, len(array)
    if array.null_count == size or types.is_nested(kind) or types.is_interval(kind):
        return Cells(padded(np.zeros(0, np.uint8)), np.zeros(2, np.int32), 0, np.full(size, -1, np.int32))
    if types.is_dictionary(kind):
        words = _cells(array.dictionary)
        places = _values(array.indices, _numpy_type(kind.index_type))
        cells = words._replace(picks=words.picks.take(places, mode="clip"))
    elif types.is_string(kind) or types.is_binary(kind) or types.is_large_string(kind) or types.is_large_binary(kind):
        bounds = _values(array, np.int32 if types.is_string(kind) or types.is_binary(kind) else np.int64, 1)
        data = np.frombuffer(array.buffers()[2] or b"", np.uint8)[bounds[0] : bounds[-1]]
        cells = Cells(padded(data), (bounds - bounds[0]).astype(np.int32), 0, np.arange(size, dtype=np.int32))
        if types.is_binary(kind) or types.is_large_binary(kind):
            cells = cells._replace(decode=_binary_text)
    elif (
        types.is_temporal(kind) or types.is_integer(kind) or types.is_floating(kind) or types.is_fixed_size_binary(kind)
    ):
        places = np.arange(size + 1, dtype=np.int32)
        packed = padded(_values(array, f"V{kind.byte_width}"))
        cells = Cells(packed, places * kind.byte_width, 0, places[:-1], _decoder(kind))
    else:
        return _cells(array.cast(pa.string()))
    return cells._replace(picks=np.where(_nulls(array), -1, cells.picks)) if array.null_count else cells


def _binary_text(cell: bytes) -> str:
    text = cell.decode(errors="surrogateescape")
    return text if text.isprintable() else cell.hex()


@lru_cache(maxsize=64)
def _decoder(kind: pa.DataType) -> Callable[[bytes], str]:
    if types.is_fixed_size_binary(kind):
        return _binary_text
    if types.is_floating(kind):
        unpack = struct.Struct({2: "e", 4: "f", 8: "d"}[kind.byte_width]).unpack
        # Whole numbers are ids or hours that a gap has turned into floats.
        return lambda cell: f"{value:.0f}" if (value := unpack(cell)[0]).is_integer() else f"{value:.15g}"
    whole = partial(int.from_bytes, byteorder="little", signed=not types.is_unsigned_integer(kind))
    if types.is_integer(kind):
        return lambda cell: str(whole(cell))
    if types.is_date(kind):
        return lambda cell: _moment(whole(cell) * 86_400 if types.is_date32(kind) else whole(cell) // 1000, None)[:10]
    per_second = _PER_SECOND[kind.unit]
    if types.is_timestamp(kind):
        zone = (
            None
            if not kind.tz
            else datetime.strptime(kind.tz, "%z").tzinfo
            if kind.tz[0] in "+-"
            else ZoneInfo(kind.tz)
        )
        return lambda cell: _moment(whole(cell) // per_second, zone)
    return lambda cell: "{:02}:{:02}".format(*divmod(round(whole(cell) / per_second / 60), 60))


def _moment(seconds: int, zone: tzinfo | None) -> str:
    try:
        moment = _EPOCH + timedelta(seconds=seconds)
        return (moment.replace(tzinfo=UTC).astimezone(zone) if zone else moment).isoformat()
    except OverflowError:
        return "out of range"
