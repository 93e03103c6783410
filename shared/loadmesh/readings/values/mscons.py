"""MSCONS, the EDIFACT message for load profiles: LOC names a meter, PIA a channel, and each QTY has its DTM."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

import numpy as np

from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.edifact import Segment, segments
from loadmesh.readings.formats.numbers import parse_number
from loadmesh.readings.formats.stamps import DAY, NO_OFFSET, Stamp, certain, day_number
from loadmesh.readings.layout.channels import Channel
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources.signatures import unread_format
from loadmesh.readings.values.bad_rows import report_bad_rows
from loadmesh.readings.values.batch import Sink
from loadmesh.readings.values.versions import Day, Versions

# Medium, quantity, kind of measurement and tariff, as in 1-1:1.29.0.
_OBIS = re.compile(r"(?:(\d+)-\d+:)?(\d+)\.(\d+)(?:\.(\w+))?.*")
_MOMENT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:([01]\d|2[0-4])([0-5]\d)(?:\d\d)?)?([+-]\d\d?)?")
# OBIS kinds: mean power, a register, and energy in a period. The others are maxima and minima.
_KINDS = {"4": "kw", "5": "kw", "8": "kwh", "9": "kwh", "29": "kwh"}
_UNITS = {"KWH": "kwh", "MWH": "mwh", "WHR": "wh", "KWT": "kw", "MAW": "mw", "WTT": "w"}
# A quantity's qualifiers: unusable and missing; a forecast and a proposal.
_GAPS = {"20": "flagged_missing", "Z30": "flagged_missing", "187": "forecasts", "201": "forecasts"}


# Its segment's number; its qualifier, value and unit; and its times by their qualifiers.
_Quantity = tuple[int, list[str], dict[str, str]]
_number = lru_cache(maxsize=1 << 16)(parse_number)


def read_mscons(name: str, text: str, options: ReadOptions, sink: Sink, versions: Versions, notes: Notes) -> None:
    reader, is_whole = _Reader(options, sink, versions, notes), False
    for number, (tag, first, second) in enumerate(_segments(name, text), 1):
        if tag == "DTM":
            reader.latest[first[0]] = first[1]
        elif tag == "QTY":
            reader.quantity(number, first)
        else:
            if tag == "UNH" and second != "MSCONS":
                raise unread_format(name, f"an EDIFACT {second[:10]!r} message")
            is_whole = tag == "UNT" or (is_whole and tag != "UNH")
            reader.segment(tag, first, second)
    if not is_whole:
        raise InputError(f"{name} is an EDIFACT message that is cut short: it has no closing UNT. Export it again.")
    if not reader.count:
        raise InputError(f"{name} is an MSCONS message with no quantities. Ask for the load profile.")
    report_bad_rows(notes, name, len(reader.bad), reader.lost, reader.count, reader.bad[:6])


def _segments(name: str, text: str) -> Iterator[Segment]:
    try:
        yield from segments(text)
    except ValueError as error:
        raise InputError(f"{name} is an EDIFACT message that is damaged or cut short. Export it again.") from error


@lru_cache(maxsize=1 << 16)
def _moment(text: str) -> tuple[int, int]:
    """Minutes since 1970 on the clock, and the clock's offset."""
    if not (found := _MOMENT.fullmatch(text)) or (day := day_number(*map(int, found.groups()[:3]))) < 0:
        raise ValueError(f"{text[:20]!r} is not a date and time")
    return day * DAY + 60 * int(found[4] or 0) + int(found[5] or 0), 60 * int(found[6]) if found[6] else NO_OFFSET


@lru_cache(maxsize=1 << 16)
def _interval(written: str, until: str | None, later: int = 0, length: int = 0) -> Stamp:
    start, offset = _moment(written)
    if until is not None:
        end, end_offset = _moment(until)
        length = max(0, (end - end_offset) - (start - offset))
    day, minute = divmod(start + later, DAY)
    return Stamp(certain(day), minute, offset, length=length)


class _Reader:
    def __init__(self, options: ReadOptions, sink: Sink, versions: Versions, notes: Notes) -> None:
        self._options, self._sink, self._versions, self._notes = options, sink, versions, notes
        self.bad: list[str] = []
        self.lost: Counter[str] = Counter()
        self.count = 0
        self._meter = self._obis = ""
        # The dates of the message and its location, by qualifier.
        self._times: dict[str, str] = {}
        self._quantities: list[_Quantity] = []
        # The times that a DTM segment adds to.
        self.latest = self._times

    def quantity(self, number: int, components: list[str]) -> None:
        self.latest = {}
        self._quantities.append((number, components, self.latest))
        self.count += 1

    def segment(self, tag: str, first: list[str], second: str) -> None:
        if tag in ("UNH", "LOC", "LIN", "UNT") or (tag == "PIA" and first[0] == "5"):
            self._add_channel()
            self._obis = second if tag == "PIA" else ""
        if tag == "UNH":
            self._meter, self._times = "", {}
        elif tag == "LOC":
            self._meter = second
        self.latest = self.latest if self._quantities else self._times

    def _channel(self, unit: str) -> Channel | None:
        found = _OBIS.fullmatch(self._obis)
        medium, quantity, kind, tariff = found.groups() if found else ("", "", "29", "")
        flow = {"1": "import", "2": "export"}.get(quantity) if self._obis else "import"
        flow = self._options.channels.get(self._obis, flow if medium in (None, "", "1") and kind in _KINDS else None)
        if flow in (None, "ignore") or (unit and unit not in _UNITS):
            self._notes.add("other_channels", 1, [f"{self._obis!r} {unit}".strip()])
            return None
        part = f"tariff {tariff}" if tariff and tariff.isdecimal() and int(tariff) else "total"
        stated = self._options.unit or _UNITS.get(unit) or _KINDS.get(kind, "")
        return Channel(flow, part, stated, "start", "likely" if kind == "8" else "no")  # type: ignore[arg-type]

    def _add_channel(self) -> None:
        quantities, self._quantities = self._quantities, []
        if not quantities or not (channel := self._channel(quantities[0][1][2].upper())):
            return
        readings = []
        for place, quantity in enumerate(quantities):
            try:
                readings.append(self._reading(place, quantity))
            except ValueError as error:
                self.bad.append(f"segment {quantity[0]}: {error}")
                self.lost[self._meter] += 1
        made = re.match(r"\d{0,14}", self._times.get("293") or self._times.get("137", ""))
        version, days = int(made[0].ljust(14, "0")) if made else 0, []
        for day, own in groupby(readings, lambda reading: reading[0].days[0]):
            stamps, values = zip(*own, strict=True)
            columns = np.array(list(map(self._sink.column, stamps)), np.int32)
            days.append(Day(self._sink.series(self._meter, channel), day, version, columns, np.array(values)))
        self._versions.add(self._sink, days)

    def _reading(self, place: int, quantity: _Quantity) -> tuple[Stamp, float]:
        _, (qualifier, text, *_), times = quantity
        number = _number(text)
        if not self._meter:
            raise ValueError("no LOC segment names the meter")
        if number is None or abs(number.value) > 1e15:
            raise ValueError(f"{text[:20]!r} is not a number")
        if written := times.get("163") or times.get("7") or times.get("9"):
            stamp = _interval(written, times.get("164"))
        elif "163" in self._times and self._times.get("672", "").isdecimal():
            # In older versions a profile has one start and one period.
            length = int(self._times["672"][:4])
            stamp = _interval(self._times["163"], None, place * length, length)
        else:
            raise ValueError("a quantity has no DTM segment with its time")
        if gap := _GAPS.get(qualifier):
            self._notes.add(gap, 1, [f"qualifier {qualifier}"])
        return stamp, np.nan if gap else number.value
