"""NEM12, Australia's interval data: a 200 record names a channel, and each 300 record is one of its days."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.cells import tidy
from loadmesh.readings.formats.numbers import parse_number, parse_whole
from loadmesh.readings.formats.stamps import DAY, NO_OFFSET, Days, Stamp, parse_date
from loadmesh.readings.layout.channels import Channel
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.values.bad_rows import report_bad_rows
from loadmesh.readings.values.batch import Sink
from loadmesh.readings.values.versions import Day, Versions
from loadmesh.readings.vocabulary import OTHER_QUANTITY, UNITS, plain

_MARKET_OFFSET = 600
_DAYS_PER_BATCH = 2000
# A suffix's first letter: E and B are the revenue meter's, D and A its average with a check meter.
_FLOWS = {"E": "import", "B": "export", "D": "import", "A": "export"}


def is_nem(head: list[list[str]]) -> bool:
    rows = [row for row in head[:12] if len(row) > 1]
    if any(row[1].upper() in ("NEM12", "NEM13") and parse_whole(row[0]) == 100 for row in rows):
        return True
    return [row[0] for row in rows[:2]] == ["200", "300"] and len(rows[1]) > 24


def read_nem12(
    name: str, rows: Iterable[list[str]], options: ReadOptions, sink: Sink, versions: Versions, notes: Notes
) -> None:
    reader = _Reader(name, options, sink, versions, notes)
    for line, row in enumerate(rows, 1):
        try:
            reader.record(row if row[:1] == ["300"] else list(map(str.strip, row)))
        except (ValueError, IndexError) as error:
            if isinstance(error, InputError):
                raise
            reader.bad.append(f"line {line}: {error if isinstance(error, ValueError) else 'the record is cut short'}")
    reader.flush()
    report_bad_rows(notes, name, len(reader.bad), Counter({"": len(reader.bad)}), reader.records, reader.bad[:6])


class _Reader:
    def __init__(self, name: str, options: ReadOptions, sink: Sink, versions: Versions, notes: Notes) -> None:
        self._sink, self._versions, self._notes = sink, versions, notes
        self.bad: list[str] = []
        self.records = 0
        self._name, self._options = name, options
        # Stamps are in market time all year. They are moved only to an eastern or central customers' clock.
        self._offset = _MARKET_OFFSET if _follows_market(options.timezone) else NO_OFFSET
        self._series: int | None = None
        self._step = 0
        self._columns: dict[tuple[Days, int], Ints] = {}
        self._batch: list[Day] = []
        self._last: Floats | None = None

    def record(self, row: list[str]) -> None:
        kind = parse_whole(row[0]) if row else None
        self.records += any(row)
        if kind == 100 and row[1].upper() == "NEM13":
            raise InputError(f"{self._name} is NEM13, which has no intervals. Ask for the NEM12 export.")
        if kind == 200:
            self._channel(row)
        elif kind == 300:
            self._day(row)
        elif kind == 400:
            if self._last is not None:
                self._apply_quality(row[3], self._last[max(0, int(row[1]) - 1) : int(row[2])])
        elif kind not in (100, 500, 900) and any(row) and self._step:
            raise ValueError(f"{row[0][:20]!r} is not a NEM12 record")

    def _channel(self, row: list[str]) -> None:
        self._series = self._last = None
        nmi, suffix, unit, step = (
            tidy(row[1]),
            plain(row[4]).replace(" ", "").upper(),
            plain(row[7]),
            parse_whole(row[8]),
        )
        if not nmi or not step or step not in (1, 5, 10, 15, 30, 60):
            raise ValueError(f"a 200 record needs an NMI and an interval length, not {nmi[:20]!r} and {row[8][:20]!r}")
        self._step = step
        flow = self._options.channels.get(suffix, _FLOWS.get(suffix[:1], "ignore"))
        if flow != "ignore" and unit not in (*UNITS, "") and not OTHER_QUANTITY(unit):
            raise ValueError(f"{row[7][:20]!r} is not a unit of energy or power")
        if flow == "ignore" or OTHER_QUANTITY(unit):
            self._series = -1
            self._notes.add("other_channels", 1, [f"{suffix!r} in {row[7]!r}"])
            return
        # An average stands for the revenue meter of its own number.
        part = f"{'total ' * (suffix[:1] in 'AD')}tariff {suffix[1:]}"
        channel = Channel(flow, part, unit or self._options.unit or "", "start", "no")  # type: ignore[arg-type]
        self._series = self._sink.series(nmi, channel)

    def _day(self, row: list[str]) -> None:
        self._last = None
        if self._series is None:
            raise ValueError("a 300 record has no readable 200 record before it")
        count = DAY // self._step
        if not (found := parse_date(str(parse_whole(row[1]) or row[1].strip()))):
            raise ValueError(f"{row[1][:20]!r} is not a date")
        quality, _, _, updated = map(str.strip, (row[2 + count :] + [""] * 4)[:4])
        if len(row) < 2 + count or (quality and not quality[0].isalpha()):
            raise ValueError(f"the day does not have the {count} values of {self._step}-minute intervals")
        if self._series < 0 or quality.upper().startswith("N"):
            return
        if len(self._batch) >= _DAYS_PER_BATCH:
            self.flush()
        days, step = found[0], self._step
        if (days, step) not in self._columns:
            stamps = (Stamp(days, minute, self._offset) for minute in range(0, DAY, step))
            self._columns[days, step] = np.array(list(map(self._sink.column, stamps)), np.int32)
        self._last = _numbers(row[2 : 2 + count])
        self._apply_quality(quality, self._last)
        version = int(updated.ljust(14, "0")) if updated.isdecimal() and len(updated) <= 14 else 0
        self._batch.append(Day(self._series, days[0], version, self._columns[days, step], self._last))

    def _apply_quality(self, quality: str, values: Floats) -> None:
        """N is no data, and E an estimate of what had not been used yet. Substitutes, S and F, are load."""
        if (flag := quality[:1].upper()) in ("N", "E"):
            self._notes.add("forecasts", len(values) * (flag == "E"))
            values[:] = np.nan

    def flush(self) -> None:
        self._versions.add(self._sink, self._batch)
        self._batch = []


def _follows_market(timezone: str | None) -> bool:
    """Whether the zone, by whichever of its names, is in eastern or central Australia."""
    if not timezone or not timezone.startswith("Australia/"):
        return False
    return (ZoneInfo(timezone).utcoffset(datetime(2020, 7, 1)) or timedelta()) > timedelta(hours=9)


def _numbers(cells: list[str]) -> Floats:
    try:
        if not (np.abs(values := np.fromiter(map(float, cells), np.float64, len(cells))) > 1e15).any():
            return values
    except ValueError:
        pass
    numbers = [parse_number(cell) for cell in cells]
    for cell, number in zip(cells, numbers, strict=True):
        if number is None or abs(number.value) > 1e15:
            raise ValueError(f"{cell[:20]!r} is not a number")
    return np.array([number.value for number in numbers if number])
