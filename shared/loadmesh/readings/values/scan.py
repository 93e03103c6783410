"""One table, of any layout, into batches. Threads take its blocks in turn; Python sees each distinct key once."""

import math
import threading
from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.compute.threads import in_parallel, thread_count
from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.cells import Block, Keys, Table
from loadmesh.readings.formats.numbers import NumberReader
from loadmesh.readings.formats.stamps import Stamp, parse_date, parse_time
from loadmesh.readings.layout.channels import meaning
from loadmesh.readings.layout.header import number_in
from loadmesh.readings.layout.roles import Layout
from loadmesh.readings.layout.times.time_columns import When
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.values.bad_rows import BadRows
from loadmesh.readings.values.batch import SKIP, Batch, Sink
from loadmesh.readings.values.fillers import Fillers
from loadmesh.readings.values.row_channels import RowChannels
from loadmesh.readings.values.side_reader import SideReader
from loadmesh.readings.vocabulary import TOTAL, plain

# Beyond this, threads only queue for the grid, and each holds its own copy of the ids.
_MOST_THREADS = 6
_MOST_SPELLINGS = 1 << 20
_LARGEST_VALUE = 1e15
_NO_ID = frozenset(["", "null", "nan", "n/a", "#n/a", "\\n"])
# In place of a series or a column.
_MISSING, _REPEATED_HEADER, _UNREADABLE, _SUMMARY = -2, -3, -4, -5
_MOST_HEADINGS = 100


class Scanner:
    def __init__(
        self, table: Table, layout: Layout, options: ReadOptions, meter: str, sheet: str, sink: Sink,
        fillers: Sequence[Fillers],
    ) -> None:  # fmt: skip
        """`meter` is the id to use if the table has none."""
        self._table, self._layout, self._meter, self._sink = table, layout, meter, sink
        self._is_named = options.columns.keys() >= {"meter", "time", "value"}
        header, self.channels = layout.header, RowChannels(layout, options, sheet)
        self.bad, self.side = BadRows(table, table.line_of(header.first_row)), SideReader(layout.side, fillers)
        # Ids seen on rows with no usable stamp.
        self.unconfirmed: set[str] = set()
        # Some of the texts that stand in place of a stamp.
        self.headings: set[str] = set()
        self._summaries: list[int] = []
        values = layout.values
        self._places = [value.place for value in values]
        self._who = [column.place for column in (*filter(None, [layout.meter]), *layout.labels, *layout.side.ratios)]
        self._when = [column.place for column in layout.when.columns.values()] if layout.when else []
        self._series_values = values if len({(value.meter, value.label) for value in values}) > 1 else values[:1]
        self._header_stamps = [value.stamp for value in values if value.stamp]
        self._has_own_rows = not (self._header_stamps or values[0].meter)
        width = max(len(header.columns), max(self._places) + 1)
        if not table.delimiter:
            self._places = [place for place in self._places if place < len(header.columns)]
        needed = sorted({*self._places, *self._who, *self._when, *layout.side.places})
        self._blocks = enumerate(table.blocks(header.first_row, width, needed))
        self._turn = threading.Lock()
        self._stopped = False
        self.cell_units: set[str] = set()

    def run(self, decimal: str) -> Ints:
        try:
            return np.sum(in_parallel(self._take_blocks, [decimal] * min(thread_count(), _MOST_THREADS)), axis=0)
        finally:
            self._stopped = True

    def close(self, notes: Notes) -> None:
        name = self._table.name
        if len(self.cell_units) > max(1, len({meaning(value.label).unit for value in self._layout.values})):
            units = ", ".join(sorted(self.cell_units))
            raise InputError(f"{name}: the values are written in several units ({units}). Export them in one.")
        self.bad.close(notes, self._sink.meter_ids)
        self.side.close(notes)
        self.channels.close(notes, name, self._sink.has_meter_with_channels())
        notes.add("summary_rows", sum(self._summaries))
        if (when := self._layout.when) and when.assumption:
            notes.add("offset_column", 1, [when.assumption])
        if self._layout.values[0].meter:
            notes.add("not_meters", len(self._layout.unread), map(repr, self._layout.unread))
        notes.add("columns", not self._is_named, [self._layout.describe()])

    def _take_blocks(self, decimal: str) -> Ints:
        reader = NumberReader(decimal)
        who = Keys(self._who, self._series, len(self._series_values))
        when = None
        try:
            while not (self._stopped or self.bad.is_hopeless):
                with self._turn:
                    number, make = next(self._blocks, (0, None))
                if make is None:
                    break
                # Stamps to the millisecond never repeat, and must not be remembered for ever.
                if when is None or when.count > _MOST_SPELLINGS:
                    when = Keys(self._when, self._columns, len(self._header_stamps) or 1, recur=True)
                self._add(number, make(), who, when, reader)
        except BaseException:
            self._stopped = True
            raise
        self.cell_units.update(reader.units)
        return reader.tally

    def _series(self, *texts: str) -> Sequence[int]:
        meter, labels = (texts[0], texts[1:]) if self._layout.meter else (self._meter, texts)
        if self._layout.meter and meter.lower() in _NO_ID:
            return [_MISSING] * len(self._series_values)
        factor = 1.0
        if ratios := len(self._layout.side.ratios):
            factor = math.prod(number for number in map(number_in, labels[-ratios:]) if 0 < number < 1e6)
            labels = labels[:-ratios]
        return [
            self._sink.series(value.meter or meter, channel if factor == 1 else channel._replace(factor=factor))
            if (channel := self.channels.channel(value.label, labels))
            else SKIP
            for value in self._series_values
        ]

    def _columns(self, *texts: str) -> Sequence[int]:
        when, column = self._layout.when, self._sink.column
        if when is None:
            return list(map(column, self._header_stamps))
        if when.is_time_only:
            if time := parse_time(texts[0]):
                return [column(Stamp(stamp.days, time.minute, time.offset)) for stamp in self._header_stamps]
        elif stamp := when.stamp(texts):
            if not self._header_stamps:
                return (column(stamp),)
            return [column(Stamp(stamp.days, slot.minute, kind=slot.kind)) for slot in self._header_stamps]
        is_header = texts[0] == next(iter(when.columns.values())).name
        code = _MISSING if not any(texts) else _REPEATED_HEADER if is_header else _UNREADABLE
        if code == _UNREADABLE and _is_summary(when, texts):
            code = _SUMMARY
        elif code != _MISSING and len(self.headings) < _MOST_HEADINGS and not parse_date(texts[0][:10]):
            self.headings.add(texts[0])
        return [code] * (len(self._header_stamps) or 1)

    def _add(self, number: int, block: Block, who: Keys, when: Keys, reader: NumberReader) -> None:
        self.bad.count(number, block, len(self._places))
        if not len(block.lines):
            return
        whose, moments = who.rows(block), when.rows(block)
        values = block.numbers(self._places, reader.read)
        self.side.apply(block, who.table[:, 0].take(whose) if self._layout.side.flags else whose, values, reader)
        largest = max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None))
        if min(who.lowest, when.lowest) < SKIP or block.lines.min() < 0 or largest > _LARGEST_VALUE:
            spoilt = np.abs(values) > _LARGEST_VALUE
            self._set_aside(number, block, who.table[whose], when.table[moments, 0], values, spoilt)
        self._sink.add(Batch(values, whose, who.table, moments, when.table, self._has_own_rows))

    def _set_aside(self, number: int, block: Block, whose: Ints, columns: Ints, values: Floats, spoilt: Bools) -> None:
        """Blank what cannot be read, and say where it was. Empty rows and repeated headers are no fault."""
        overlong, series = block.lines < 0, whose[:, 0]
        undated = (columns < SKIP) | overlong
        if self._layout.meter:
            rows = np.flatnonzero(undated)
            rows = rows[np.unique(series[rows], return_index=True)[1]]
            self.unconfirmed.update(block.cells(self._layout.meter.place).texts(rows))
        matters = ~np.isnan(values).all(axis=1) & (columns != _REPEATED_HEADER) & (series != SKIP)
        self._summaries.append(int((matters & (columns == _SUMMARY)).sum()))
        matters &= columns != _SUMMARY
        names = self._layout.header.columns
        self._check_headers(block, np.flatnonzero(columns == _REPEATED_HEADER))

        def cell(row: int, places: Sequence[int]) -> str:
            text = " ".join(block.cells(place).texts(np.array([row]))[0] for place in places)
            return f"{text[:40]!r} in {names[min(places[0], len(names) - 1)].name!r}"

        def not_a_number(row: int) -> str:
            value, factor = cell(row, [self._places[spoilt[row].argmax()]]), self._layout.side.multiplier
            if factor:
                return f"{value} times {cell(row, [factor.place])} is not a number times a positive multiplier"
            return f"{value} is not a number"

        no_time = ~overlong & ((matters & undated) | (columns == _UNREADABLE))
        no_id = matters & ~undated & (series == _MISSING)
        no_number = matters & ~undated & ~no_id & spoilt.any(axis=1)
        self.bad.note(number, block, overlong, lambda row: "more cells than the header has")
        self.bad.note(number, block, no_time, lambda row: f"{cell(row, self._when)} is not a date and time")
        self.bad.note(number, block, no_id, lambda row: "no meter id")
        self.bad.note(number, block, no_number, not_a_number)
        lost = ((overlong | no_time | no_id)[:, None] & ~np.isnan(values)) | (no_number[:, None] & spoilt)
        self.bad.lose(np.broadcast_to(whose, values.shape)[lost])
        values[spoilt] = np.nan
        values[overlong] = np.nan

    def _check_headers(self, block: Block, rows: Ints) -> None:
        """A header that comes again must name the same values."""
        columns = self._layout.header.columns
        for column in (columns[place] for place in self._places[:_MOST_HEADINGS] if len(rows) and place < len(columns)):
            for text in set(block.cells(column.place).texts(rows)):
                is_alike = meaning(text)[:2] == column.meaning[:2] and not self._layout.values[0].meter
                if not is_alike and f" {plain(text)} " not in f" {plain(column.name)} ":
                    raise InputError(
                        f"{self._table.name} has several tables with different headers: {text[:40]!r} stands below "
                        f"{column.name!r}. Save each table as a file of its own."
                    )


def _is_summary(when: When, texts: tuple[str, ...]) -> bool:
    """A row that is called a total, or has a date and no time."""
    cells = dict(zip(when.columns, texts, strict=True))
    found = parse_date(cells.get("date", ""))
    is_whole_day = (
        bool(found and not (found[1] and found[1].minute)) and not cells.get("time") and "offset" not in cells
    )
    return is_whole_day or any(TOTAL(plain(text)) for text in texts if not text[-1:].isdigit() or text[:1].isalpha())
