"""Green Button (ESPI): an Atom feed whose links tie blocks of readings to a type and to a usage point."""

import calendar
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import IO, Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np

from loadmesh.errors import InputError
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import DAY, Stamp, certain, date_of, day_number
from loadmesh.readings.layout.channels import Channel, Flow
from loadmesh.readings.sources.signatures import unread_format
from loadmesh.readings.values.bad_rows import report_bad_rows
from loadmesh.readings.values.batch import Batch, Sink

_UNITS = {"72": "wh", "38": "w"}
_FLOWS: dict[str, Flow] = {"0": "import", "1": "import", "19": "export", "4": "net"}
# ESPI's accumulation kinds: bulk quantity, continuous cumulative, cumulative and summation.
_REGISTERS = ("1", "2", "3", "9")
# Data qualifiers none, average and normal; commodities none, secondary and primary metered; a quality.
_MEANS, _ELECTRICITY, _FORECAST = ("", "0", "2", "12"), ("", "0", "1", "2"), "12"
_NO_RULE = 0xFFFFFFFF
_LAST_SECOND = 4_000_000_000


@dataclass
class _Entry:
    kind: str
    link: str
    related: list[str]
    id: str
    fields: dict[str, str] = field(default_factory=dict)
    starts: array = field(default_factory=lambda: array("q"))
    values: array = field(default_factory=lambda: array("d"))
    lengths: array = field(default_factory=lambda: array("q"))
    # -1 where a reading states no quality.
    are_forecasts: array = field(default_factory=lambda: array("b"))


class _Form(NamedTuple):
    """A block, with what its links say of it."""

    block: _Entry
    channel: Channel
    said: dict[str, str]
    clock: _Entry | None

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """A point may report the same load in several forms, of which the lowest rank counts."""
        is_coarse = min(self.block.lengths, default=DAY) > 60
        return is_coarse, self.channel.unit == "w", self.channel.register == "likely"


def read_green_button(name: str, file: IO[bytes], meter: str, sink: Sink, notes: Notes) -> None:
    bad: list[str] = []
    entries: dict[str, list[_Entry]] = {
        kind: [] for kind in ("UsagePoint", "MeterReading", "ReadingType", "LocalTimeParameters", "IntervalBlock")
    }
    try:
        for entry in _entries(name, file, bad):
            entries.get(entry.kind, []).append(entry)
        total = sum(len(block.values) for block in entries["IntervalBlock"]) + len(bad)
        if not total:
            raise InputError(f"{name} is a Green Button feed with no interval readings. Check the export.")
        report_bad_rows(notes, name, len(bad), Counter({"": len(bad)}), total, bad[:6])
        _add_blocks(sink, notes, entries, name, meter)
    except (ElementTree.ParseError, ValueError, LookupError, OverflowError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{name} is not a readable Green Button feed: {error}. Download it again.") from error


@lru_cache(maxsize=256)
def _plain(tag: str) -> str:
    return tag.rpartition("}")[2]


def _entries(name: str, file: IO[bytes], bad: list[str]) -> Iterator[_Entry]:
    seen, elements = 0, ElementTree.iterparse(file)
    for _, element in elements:
        if _plain(element.tag) != "entry":
            continue
        links = [(link.get("rel"), link.get("href", "").strip().rstrip("/")) for link in element.iterfind("{*}link")]
        own = next((href for wanted in ("self", "up") for rel, href in links if rel == wanted), "")
        uuid = element.findtext("{*}id", "").strip().lower().removeprefix("urn:uuid:")
        for content in element.iterfind("{*}content/*"):
            entry = _Entry(_plain(content.tag), own, [href for rel, href in links if rel == "related"], uuid)
            if entry.kind != "IntervalBlock":
                entry.fields = {_plain(part.tag): (part.text or "").strip() for part in content.iter()}
            entry.related += [href for rel, href in links if rel == "up" and entry.kind == "IntervalBlock"]
            for reading in content.iterfind("{*}IntervalReading"):
                seen += 1
                said = {_plain(part.tag): part.text or "" for part in reading.iter()}
                start, value = said.get("start", ""), said.get("value", "").strip()
                try:
                    if not (4e8 < float(start) < _LAST_SECOND and not abs(float(value or "nan")) > 1e15):
                        raise ValueError
                    length = round(float(said.get("duration") or 0) / 60)
                except ValueError:
                    bad.append(f"reading {seen}: start {start[:20]!r}, value {value[:20]!r}")
                    continue
                entry.starts.append(round(float(start) / 60))
                entry.values.append(float(value or "nan"))
                entry.lengths.append(min(max(length, 0), 366 * DAY))
                found = reading.iterfind("{*}ReadingQuality/{*}quality") if "quality" in said else ()
                qualities = [(part.text or "").strip() for part in found]
                entry.are_forecasts.append(_FORECAST in qualities if qualities else -1)
            yield entry
        element.clear()
    if not seen and (root := _plain(elements.root.tag)) not in ("feed", "entry"):  # type: ignore[attr-defined]
        kind = (
            "an Excel 2003 XML workbook" if root == "Workbook" else f"XML of the kind {root[:60]!r}, not Green Button"
        )
        raise unread_format(name, kind)


def _first_of(candidates: list[_Entry], places: dict[str, int], addresses: Iterable[str]) -> _Entry | None:
    """The first entry that has one of the addresses, or the only one there is."""
    found = [places[address] for address in addresses if address in places]
    return candidates[min(found, default=0)] if found or len(candidates) == 1 else None


def _owners(candidates: list[_Entry]) -> Callable[[str], _Entry | None]:
    """Finds the entry whose address a link lies under."""
    places = {href: n for n, each in reversed(list(enumerate(candidates))) for href in (each.link, *each.related)}
    return lambda link: _first_of(candidates, places, accumulate(link.split("/"), "{}/{}".format))


def _links(candidates: list[_Entry]) -> Callable[[_Entry | None], _Entry | None]:
    """Finds the entry that another one names as related."""
    places = {each.link: n for n, each in reversed(list(enumerate(candidates)))}
    return lambda entry: _first_of(candidates, places, entry.related if entry else ())


def _add_blocks(sink: Sink, notes: Notes, entries: dict[str, list[_Entry]], name: str, meter: str) -> None:
    points = entries["UsagePoint"]
    electric = [point for point in points if point.fields.get("kind", "0") == "0"]
    ids = Counter(point.id for point in electric)
    forms: dict[tuple[str, Flow], list[_Form]] = defaultdict(list)
    reading_of, point_of = _owners(entries["MeterReading"]), _owners(points)
    kind_of, clock_of = _links(entries["ReadingType"]), _links(entries["LocalTimeParameters"])
    for block in entries["IntervalBlock"]:
        link = block.related[-1] if block.related and not block.link else block.link
        reading, point = reading_of(link), point_of(link)
        kind = kind_of(reading)
        if (kind is None and entries["ReadingType"]) or (point is None and len(points) > 1):
            raise InputError(
                f"{name}: no link says which meter and unit the block {link!r} has. Download the feed again."
            )
        said = kind.fields if kind else {}
        if not (channel := _channel(said)) or (point and point.fields.get("kind", "0") != "0"):
            notes.add("other_channels", 1, [_described(said, block)])
            continue
        if point and point.id and ids[point.id] == 1:
            own = point.id
        else:
            own = f"{meter}/{point.link.rpartition('UsagePoint/')[2]}" if point and len(electric) > 1 else meter
        forms[own, channel.flow].append(_Form(block, channel, said, clock_of(point)))
    stamps: dict[tuple[object, ...], Callable[[int, int], int]] = {}
    for (own, _), alike in forms.items():
        best = min(form.rank for form in alike)
        for form in alike:
            if form.rank == best:
                clock = form.clock.fields if form.clock else {}
                column = stamps.setdefault(tuple(clock.items()), cache(partial(_column, sink, clock)))
                _add_block(sink, notes, own, form, column)
            else:
                notes.add("other_channels", 1, [_described(form.said, form.block)])


def _channel(said: dict[str, str]) -> Channel | None:
    """None for what is not active electrical energy, or its mean power."""
    unit, flow = _UNITS.get(said.get("uom", "72")), _FLOWS.get(said.get("flowDirection") or "1")
    is_extreme = unit == "w" and said.get("dataQualifier", "") not in _MEANS
    if not (unit and flow) or is_extreme or said.get("commodity", "") not in _ELECTRICITY:
        return None
    part = f"tariff {said['tou']}" if said.get("tou", "") not in ("", "0") else "total"
    register: Literal["likely", "no"] = "likely" if said.get("accumulationBehaviour") in _REGISTERS else "no"
    return Channel(flow, part, unit, "start", register, part != "total")


def _described(said: dict[str, str], block: _Entry) -> str:
    return f"unit {said.get('uom')}, qualifier {said.get('dataQualifier')}, {max(block.lengths, default=0)} min"


def _column(sink: Sink, clock: dict[str, str], start: int, length: int) -> int:
    day, minute = divmod(start + (offset := _offset(start, clock)), DAY)
    return sink.column(Stamp(certain(day), minute, offset, length=length))


def _add_block(sink: Sink, notes: Notes, meter: str, form: _Form, column: Callable[[int, int], int]) -> None:
    block, series = form.block, sink.series(meter, form.channel)
    if columns := list(map(column, block.starts, block.lengths)):
        values = np.array([block.values]) * 10.0 ** int(form.said.get("powerOfTenMultiplier") or 0)
        by_default = form.said.get("defaultQuality") == _FORECAST
        is_forecast = [by_default if verdict < 0 else bool(verdict) for verdict in block.are_forecasts]
        values[0, is_forecast] = np.nan
        notes.add("forecasts", sum(is_forecast))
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
