"""The role of each column, and what each value in a row is: whose, of which channel, and when."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from loadmesh.errors import InputError, option
from loadmesh.readings import vocabulary as words
from loadmesh.readings.formats.numbers import parse_number
from loadmesh.readings.formats.stamps import CLOCK, DAY, ELAPSED, NO_DAYS, Stamp, parse_date, parse_serial
from loadmesh.readings.layout.channels import meaning
from loadmesh.readings.layout.evidence import differences
from loadmesh.readings.layout.header import Column, Header, NotReadings
from loadmesh.readings.layout.meter_column import is_calendar, is_tariff_zone, meter_column, named_meter
from loadmesh.readings.layout.row_values import Value, channel_values, meter_values
from loadmesh.readings.layout.side_columns import SideColumns, is_multiplier, is_substitute, side_columns
from loadmesh.readings.layout.times.day_slots import Marks, day_columns
from loadmesh.readings.layout.times.time_columns import When, find_when, refuse_codes
from loadmesh.readings.layout.times.time_context import with_context
from loadmesh.readings.layout.value_columns import could_be_load, label_columns, refuse_scaled_unit
from loadmesh.readings.layout.wide_columns import are_meters, meter_columns, with_namesakes
from loadmesh.readings.options import JOINED_ROLES, OPTIONAL_ROLES, ReadOptions, Role, naming
from loadmesh.readings.vocabulary import plain


class NoTimeColumn(NotReadings):
    """The table has no time column, and no times as headers."""


class NoReadings(NotReadings):
    """The table has times, but no column of active energy or power."""


@dataclass
class Layout:
    header: Header
    values: list[Value]
    when: When | None
    meter: Column | None = None
    labels: list[Column] = field(default_factory=list)
    marks: Marks = ""
    # A unit that is stated outside the table's headers and labels.
    unit: str = ""
    unread: list[str] = field(default_factory=list)
    named_channels: Sequence[Column] = ()
    # Among the labels, a column of tariff zones that its name does not give away.
    zones: Column | None = None
    side: SideColumns = field(default_factory=SideColumns)

    @property
    def has_times_of_day(self) -> bool:
        if self.values[0].stamp or not self.when or "time" in self.when.columns:
            return True
        cells = self.when.columns["date"].distinct[:9] if "date" in self.when.columns else []
        return any((found := parse_date(cell) or parse_serial(cell)) and found[1] and found[1].minute for cell in cells)

    def describe(self) -> str:
        flows = {value.place: meaning(value.label).flow for value in self.values}
        names = [
            repr(column.name) + " (subtracted)" * (flows[column.place] in ("export", "generation"))
            for column in self.header.columns
            if column.place in flows and column.name
        ]
        listed = ", ".join(names) if len(names) <= 4 else f"{len(names)} columns from {names[0]} to {names[-1]}"
        meter = repr(self.meter.name) if self.meter else "one a column" if self.values[0].meter else "one a file"
        times = (
            [repr(column.name or f"column {column.place + 1}") for column in self.when.columns.values()]
            if self.when
            else []
        )
        times += ["the headers"] * (self.values[0].stamp is not None)
        parts = [f"meter: {meter}", f"time: {' and '.join(times)}", f"values: {listed}"]
        parts += [f"channel: {', '.join(repr(column.name) for column in self.labels)}"] * bool(self.labels)
        parts += [f"multiplied by: {self.side.multiplier.name!r}"] if self.side.multiplier else []
        parts += [f"multiplier: {column.name!r}" for column in self.side.ratios]
        parts += [f"unit, from the title or the cells: {self.unit}"] * bool(self.unit)
        parts += [f"not read: {', '.join(map(repr, self.unread[:6]))}"] * bool(self.unread)
        return "; ".join(parts)


def find_layout(header: Header, options: ReadOptions, name: str) -> Layout:
    given = {role: _given(header.columns, role, text, name) for role, text in options.columns.items()}
    single = {str(role): columns[0] for role, columns in given.items() if columns}
    free = [column for column in header.columns if not any(column in columns for columns in given.values())]
    multipliers = [column for column in free if is_multiplier(column)]
    free = [column for column in free if column not in multipliers]
    values, marks, when, rest = _times(header, free, single, options, name)
    if when and not values:
        when = with_context(when, rest, header.titles, given.get("offset"), options, name)
        rest = [column for column in rest if column not in when.columns.values()]
    rest = [c for c in rest if c.kind not in ("date", "time") or c.distinct[0].isdigit()]
    found = [c for c in label_columns(rest) if given.get("unit" if words.UNIT(c.words) else "channel") != []]
    labels = given.get("channel", []) + given.get("unit", []) + found
    rest = [column for column in rest if column not in labels]
    is_open = "meter" not in given and not options.meter_per_column
    meter = meter_column(rest, when, bool(values)) if is_open else single.get("meter")
    layout = Layout(header, values, when, meter, labels, marks or (when.marks if when else ""))
    if when and not values:
        _find_values(layout, when, rest, given, options, name)
    read = {value.place for value in layout.values}
    columns = [column for column in header.columns if column.place in read]
    if not options.unit:
        refuse_scaled_unit(columns, labels, name)
    unread = [c for c in rest if c is not meter and c.place not in read]
    ratios = [] if "multiplier" in given else multipliers
    layout.unread = [column.name for column in unread if column.kind == "number"]
    layout.named_channels = given.get("channel", [])
    is_wide = bool(layout.values[0].meter)
    layout.side = side_columns(
        [c for c in unread if c.kind == "text" or not is_wide], columns, single.get("multiplier"), ratios, name
    )
    layout.unit = _stated_unit(header, layout)
    return layout


def _given(columns: Sequence[Column], role: str, text: str, name: str) -> list[Column]:
    is_none = role in OPTIONAL_ROLES and text.lower() in ("none", "") and not any(c.name == text != "" for c in columns)
    return [] if is_none else named_columns(columns, role, text, name)


def _times(
    header: Header, free: list[Column], single: dict[str, Column], options: ReadOptions, name: str
) -> tuple[list[Value], Marks, When | None, list[Column]]:
    """The values that have times as headers, and what those mark; the time columns; and the columns that are left."""
    is_dated = not ("value" in single or options.meter_per_column)
    values, marks = _timed_headers(free, options.stamps or "", len(header.columns)) if is_dated else ([], "")
    places = {value.place for value in values}
    rest = [column for column in free if column.place not in places]
    when = None
    if not values or max(values[0].stamp.days) < 0:  # type: ignore[union-attr]
        when = find_when(rest, single, name, by_day=bool(values))
        if when is None:
            raise _not_a_time(single, name) or _no_time(header, name, has_day_headers=bool(values))
        if values and _varies_within_day(when, rest):
            values, marks, rest = [], "", free
            when = find_when(rest, single, name, by_day=False) or when
    elif clock := single.get("time") or next((column for column in rest if column.kind == "time"), None):
        when = When({"time": clock})
    timed = when.columns.values() if when else ()
    return values, marks, when, [column for column in rest if column not in timed]


def _find_values(
    layout: Layout, when: When, rest: list[Column], given: Mapping[Role, list[Column]], options: ReadOptions, name: str
) -> None:
    """Where each row has one stamp: its meters, or one meter's channels."""
    chosen, rest = given.get("value", []), [column for column in rest if column is not layout.meter]
    numeric = [column for column in could_be_load(rest) if not is_calendar(column)]
    numeric = [column for column in numeric if not is_substitute(column, numeric)]
    if layout.meter and "meter" not in given and is_tariff_zone(layout.meter, when, chosen or numeric):
        layout.labels.append(layout.meter)
        layout.zones, layout.meter = layout.meter, None
    for pair in [] if chosen else differences(numeric, layout.meter):
        numeric, rest = ([c for c in columns if c is not pair.register] for columns in (numeric, rest))
        first = when.first_stamps(1)[0]
        # A day's first row with energy in it may show the register at that interval's end.
        is_unclear = pair.look_back and first and first.minute == 0 and pair.usage.numbers[0] > 0
        if not (layout.marks or is_unclear) and first and first.kind == CLOCK:
            layout.marks = "end" if pair.look_back else "start"
    if options.meter_per_column or (not layout.meter and not chosen and are_meters(with_namesakes(numeric, rest))):
        layout.values = meter_values(chosen or meter_columns(rest))
    else:
        layout.values = channel_values(numeric, chosen, given.get("export", []), name)
    is_guess = not chosen and not any(column.meaning.is_value for column in numeric)
    if not layout.values or (is_guess and not layout.values[0].meter and _spoilt(rest)):
        raise _no_values(layout.header, rest, name)


def named_columns(columns: Sequence[Column], role: str, text: str, name: str) -> list[Column]:
    """The columns that the user means: a name, a position from 1, or several joined by `+`."""
    for same in (
        lambda c: c.name == text.strip(),
        lambda c: c.words == plain(text) != "",
        lambda c: str(c.place + 1) == text,
    ):
        if found := [column for column in columns if same(column)]:
            return found[:1]
    if "+" in text and role in JOINED_ROLES:
        # A name may itself end in a plus, as A+ does.
        parts = re.split(r"\+(?![+)\]]|$| [(\[])", text)
        if len(parts) > 1:
            return list(dict.fromkeys(column for part in parts for column in named_columns(columns, role, part, name)))
    raise InputError(f"{name} has no column {text!r} for {option('columns')}. Its columns are {_listed(columns)}.")


def _timed_headers(columns: list[Column], stamps: str, width: int) -> tuple[list[Value], Marks]:
    """Values whose headers are times of day, or whole stamps."""
    dated = [(column, found) for column in columns if not column.name.isdigit() and (found := parse_date(column.name))]
    has_clock = any(column.kind == "time" for column in columns)
    if dated and (has_clock or (len(dated) > 2 and any(time for _, (_, time) in dated))):
        return [Value(c.place, "", stamp=Stamp(days, *(time or (0,))[:2])) for c, (days, time) in dated], ""
    runs = day_columns(columns, stamps)
    runs = [run for run in runs if meaning(run[0]).is_value] or runs[:1]
    values = [
        Value(column.place, shared if meaning(shared).is_value else "", stamp=Stamp(NO_DAYS, minute, kind=slots.kind))
        for shared, members, slots in runs
        for column, minute in zip(members, slots.minutes, strict=True)
    ]
    if not runs:
        return [], ""
    slots, last = runs[-1][2], values[-1]
    # On a 25-hour day some exports write more values than there are headers.
    if (
        slots.kind != CLOCK
        and slots.minutes[-1] + slots.step == DAY
        and not any(c.name for c in columns if c.place > last.place)
    ):
        for n, minute in enumerate(range(DAY, DAY + 60, slots.step), 1):
            values.append(last._replace(place=last.place + n, stamp=Stamp(NO_DAYS, minute, kind=ELAPSED)))
    return values, slots.marks


def _varies_within_day(when: When, others: list[Column]) -> bool:
    """Numbered columns beside a full stamp are meters, not intervals."""
    if any(len(c.distinct) > 12 and (c.kind == "time" or (is_calendar(c) and words.PERIOD(c.words))) for c in others):
        return True
    cells = when.columns["date"].distinct[:50] if "date" in when.columns else []
    return len({found[1].minute for cell in cells if (found := parse_date(cell)) and found[1]}) > 2


def _stated_unit(header: Header, layout: Layout) -> str:
    """A unit written after the numbers, or the only one that the title rows mention."""
    cells = header.columns[layout.values[0].place].distinct[:3]
    units = {number.unit for cell in cells if (number := parse_number(cell)) and number.unit}
    for row in [] if units else header.titles:
        title = " ".join(row)
        said = meaning(title)
        # A lone W may be part of an address.
        is_clear = said.unit != "w" or "W" in row or re.search(r"[(\[:] ?W\b|\bin W\b|(?i:watt)", title)
        if said.unit and is_clear and not said.is_other and not words.REMARK(plain(title)):
            units.add(said.unit)
    return units.pop() if len(units) == 1 else ""


def _listed(columns: Sequence[Column]) -> str:
    return ", ".join(repr(column.name[:40]) for column in columns[:12]) + (", ..." if len(columns) > 12 else "")


def _not_a_time(given: dict[str, Column], name: str) -> InputError | None:
    """Why the column that the user named does not date the readings."""
    column = given.get("date") or given.get("time") or given.get("end")
    if not column:
        return None
    held = f"values such as {column.distinct[0][:40]!r}" if column.distinct else "empty cells"
    where = f"{name}: the column {column.name or column.place + 1!r} has {held}"
    if column.kind == "time":
        return InputError(f"{where}, which are times with no date. Name the date with {naming('date')}.")
    return InputError(
        f"{where}, which are not dates or times in a known form. Convert them to stamps such as 2024-03-31 14:30, or "
        f"to a column of dates and one that numbers each day's intervals. If the date is apart, give {naming('date')}."
    )


def _no_time(header: Header, name: str, *, has_day_headers: bool) -> InputError:
    for column in header.columns:
        if (
            column.kind == "number"
            and not column.meaning.is_value
            and 2 * len(header.columns[0].distinct) < len(column.distinct)
        ):
            refuse_codes(column, name)
        is_named = words.TIME(column.words) and not column.meaning.is_value and column.words.count(" ") < 2
        if is_named and column.kind == "text" and any(map(str.isdigit, column.distinct[0])):
            return InputError(
                f"{name}: the column {column.name!r} has times such as {column.distinct[0][:40]!r}, which are not "
                "dates between 1980 and 2099 in a known form. Write them as 2024-03-31 14:30."
            )
    error = NoTimeColumn(
        f"{name} has no column with the date and time of a reading. Its columns are {_listed(header.columns)}. "
        f"Name it with {naming('time')}, and the date with {naming('date')} if that is apart."
    )
    error.may_skip = not has_day_headers and not any(c.kind == "number" and c.meaning.is_value for c in header.columns)
    return error


def _spoilt(columns: list[Column]) -> bool:
    """Whether a column is named as the readings, but holds text."""
    return any(
        c.kind == "text"
        and c.meaning.is_value
        and not c.meaning.is_other
        and not words.REMARK(c.words)
        and not words.CATEGORY(c.words)
        for c in columns
    )


def _no_values(header: Header, rest: list[Column], name: str) -> InputError:
    for column in rest:
        if column.meaning.is_value and not column.meaning.is_other and column.kind != "number":
            example = f", but text such as {column.distinct[0][:40]!r}" if column.distinct else ""
            return InputError(f"{name}: the column {column.name!r} has no numbers in it{example}. Check the export.")
    error = NoReadings(
        f"{name} has no column of energy or power. Its columns are {_listed(header.columns)}. "
        f"Name the readings with {naming('value')}."
    )
    error.may_skip = not named_meter(header.columns)
    return error
