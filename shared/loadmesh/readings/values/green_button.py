"""Green Button (ESPI): an Atom feed whose links tie blocks of readings to a type and to a usage point."""

import calendar
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import IO
from xml.etree import ElementTree

import numpy as np

from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import DAY, Stamp, certain, date_of, day_number
from loadmesh.readings.layout.channels import Channel, Flow
from loadmesh.readings.values.bad_rows import report_bad_rows
from loadmesh.readings.values.batch import Batch, Sink

_UNITS = {"72": "wh", "38": "w"}
_FLOWS: dict[str, Flow] = {"1": "import", "19": "export", "4": "net"}
# ESPI's accumulation kinds: bulk quantity, continuous cumulative, cumulative and summation.
_REGISTERS = ("1", "2", "3", "9")
_NO_RULE = 0xFFFFFFFF
_LAST_SECOND = 4_000_000_000


@dataclass
class _Entry:
    kind: str
    link: str
    related: list[str]
    fields: dict[str, str] = field(default_factory=dict)
    starts: array = field(default_factory=lambda: array("q"))
    values: array = field(default_factory=lambda: array("d"))
    longest: int = 0


def read_green_button(name: str, file: IO[bytes], meter: str, sink: Sink, notes: Notes) -> None:
    bad: list[str] = []
    entries: dict[str, list[_Entry]] = {
        kind: [] for kind in ("UsagePoint", "MeterReading", "ReadingType", "LocalTimeParameters", "IntervalBlock")
    }
    try:
        for entry in _entries(file, bad):
            entries.get(entry.kind, []).append(entry)
        total = sum(len(block.values) for block in entries["IntervalBlock"]) + len(bad)
        if not total:
            raise InputError(f"{name} is XML, but not a Green Button feed with interval readings. Check the export.")
        report_bad_rows(notes, name, len(bad), Counter({"": len(bad)}), total, bad[:6])
        _add_blocks(sink, notes, entries, name, meter)
    except (ElementTree.ParseError, ValueError, LookupError, OverflowError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{name} is not a readable Green Button feed: {error}. Download it again.") from error


def _entries(file: IO[bytes], bad: list[str]) -> Iterator[_Entry]:
    seen = 0
    for _, element in ElementTree.iterparse(file):
        if element.tag.rpartition("}")[2] != "entry":
            continue
        links = [(link.get("rel"), link.get("href", "").strip().rstrip("/")) for link in element.iterfind("{*}link")]
        own = next((href for wanted in ("self", "up") for rel, href in links if rel == wanted), "")
        for content in element.iterfind("{*}content/*"):
            entry = _Entry(content.tag.rpartition("}")[2], own, [href for rel, href in links if rel == "related"])
            if entry.kind != "IntervalBlock":
                entry.fields = {part.tag.rpartition("}")[2]: (part.text or "").strip() for part in content.iter()}
            entry.related += [href for rel, href in links if rel == "up" and entry.kind == "IntervalBlock"]
            for reading in content.iterfind("{*}IntervalReading"):
                seen += 1
                start, value = (
                    reading.findtext("{*}timePeriod/{*}start", ""),
                    reading.findtext("{*}value", "").strip(),
                )
                try:
                    if not (4e8 < float(start) < _LAST_SECOND and not abs(float(value or "nan")) > 1e15):
                        raise ValueError
                    entry.longest = max(entry.longest, int(float(reading.findtext("{*}timePeriod/{*}duration") or 0)))
                except ValueError:
                    bad.append(f"reading {seen}: start {start[:20]!r}, value {value[:20]!r}")
                    continue
                entry.starts.append(round(float(start) / 60))
                entry.values.append(float(value or "nan"))
            yield entry
        element.clear()


def _owner(link: str, candidates: list[_Entry]) -> _Entry | None:
    """The entry whose address the link lies under, or the only one there is."""
    under = [
        entry for entry in candidates if any(f"{link}/".startswith(f"{href}/") for href in (entry.link, *entry.related))
    ]
    return under[0] if under else candidates[0] if len(candidates) == 1 else None


def _linked(entry: _Entry | None, candidates: list[_Entry]) -> _Entry | None:
    found = [candidate for candidate in candidates if entry and candidate.link in entry.related]
    return found[0] if found else candidates[0] if len(candidates) == 1 else None


def _add_blocks(sink: Sink, notes: Notes, entries: dict[str, list[_Entry]], name: str, meter: str) -> None:
    points = entries["UsagePoint"]
    electric = [point for point in points if point.fields.get("kind", "0") == "0"]
    has_intervals = any(block.longest <= 3600 for block in entries["IntervalBlock"])
    for block in entries["IntervalBlock"]:
        link = block.related[-1] if block.related and not block.link else block.link
        reading, point = _owner(link, entries["MeterReading"]), _owner(link, points)
        kind = _linked(reading, entries["ReadingType"])
        if (kind is None and entries["ReadingType"]) or (point is None and len(points) > 1):
            raise InputError(
                f"{name}: no link says which meter and unit the block {link!r} has. Download the feed again."
            )
        said = kind.fields if kind else {"uom": "72"}
        unit, flow = (
            _UNITS.get(said.get("uom", "72")),
            _FLOWS.get(said.get("flowDirection") or "1", "import" if said.get("flowDirection") == "0" else None),
        )
        is_electric = point is None or any(point is other for other in electric)
        if not (unit and flow and is_electric) or (has_intervals and block.longest > 3600):
            notes.add("other_channels", 1, [f"unit {said.get('uom')}, {block.longest} s"])
            continue
        clock = _linked(point, entries["LocalTimeParameters"])
        offsets = [_offset(minute, clock.fields) if clock else 0 for minute in block.starts]
        local = [divmod(minute + offset, DAY) for minute, offset in zip(block.starts, offsets, strict=True)]
        columns = [
            sink.column(Stamp(certain(day), minute, offset))
            for (day, minute), offset in zip(local, offsets, strict=True)
        ]
        own = f"{meter}/{point.link.rpartition('/')[2]}" if point and len(electric) > 1 else meter
        series = sink.series(
            own, Channel(flow, "", unit, "start", "likely" if said.get("accumulationBehaviour") in _REGISTERS else "no")
        )
        if columns:
            values = np.array([block.values]) * 10.0 ** int(said.get("powerOfTenMultiplier") or 0)
            zero = np.zeros(1, np.int32)
            sink.add(Batch(values, zero, np.array([[series]], np.int32), zero, np.array([columns], np.int32)))


def _offset(minute: int, clock: dict[str, str]) -> int:
    standard, saving = int(clock.get("tzOffset") or 0) // 60, int(clock.get("dstOffset") or 0) // 60
    rules = [int(clock.get(name) or "0", 16) for name in ("dstStartRule", "dstEndRule")]
    if not saving or _NO_RULE in rules or 0 in rules:
        return standard
    local = minute + standard
    start, end = (_rule_minute(rule, date_of(local // DAY).year) for rule in rules)
    end -= saving
    is_summer = start <= local < end if start <= end + saving else not end <= local < start
    return standard + saving * is_summer


@cache
def _rule_minute(rule: int, year: int) -> int:
    """When a rule falls. Its bits, from the top: month 4, operator 3, day 5, weekday 3, hour 5, second 12."""
    month, operator, day, weekday = rule >> 28, rule >> 25 & 7, rule >> 20 & 31, rule >> 17 & 7
    if operator:
        first_weekday, length = calendar.monthrange(year, month)
        days = [n for n in range(1, length + 1) if (first_weekday + n - 1) % 7 + 1 == weekday]
        day = next((n for n in days if n >= day), days[-1]) if operator == 1 else days[min(operator - 2, len(days) - 1)]
    return day_number(year, month, day) * DAY + (rule >> 12 & 31) * 60 + (rule & 0xFFF) // 60
