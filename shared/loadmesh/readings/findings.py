"""Everything that reading can assume, repair or set aside, each under a stable name."""

from collections.abc import Container, Iterable, Sequence
from itertools import compress
from typing import Any, Literal, NamedTuple

from loadmesh.errors import option
from loadmesh.readings.load import Finding
from loadmesh.readings.options import naming

_EXAMPLES = 5
Effect = Literal["assumed", "repaired", "excluded", "warning"]


def _messages(n: str, examples: str) -> dict[Effect, dict[str, str]]:
    """Made when they are shown, so that what is stored serves a caller who spells options another way."""
    return {
        "assumed": {
            "columns": f"Columns were read as {examples}. {naming('ROLE')} changes that.",
            "channels": (
                f"Channels: {examples}. Load is import minus export. {option('channels', {'LABEL': 'FLOW'})} changes "
                "that."
            ),
            "unit_assumed": (
                f"No unit is stated, so values are taken as {examples}. If that is wrong, give "
                f"{option('unit', 'kwh|wh|kw|w')}."
            ),
            "stamps_assumed": (
                f"Stamps are taken as interval {examples}. If that is wrong, give {option('stamps', 'start|end')}."
            ),
            "date_order": f"Dates are read {examples}. If that is wrong, give {option('date_order', 'dmy|mdy|ymd')}.",
            "cumulative": (
                f"Channels that only count up, read as cumulative registers: {n}. If that is wrong, give "
                f"{option('cumulative', False)}."
            ),
            "repeated_hour": f"Clocks went back on {examples}. Both passes of the repeated hour count as energy.",
            "not_connected": (
                f"Meters whose data starts or ends with a long run of exact zeros: {n} ({examples}). They are taken as "
                "not connected or not yet read then, and those hours are gaps. If the zeros are real, give "
                f"{option('keep_zeros', True)}."
            ),
            "multiplied": (
                f"Meters whose values are too small to include their multiplier, which was applied: {n} ({examples}). "
                f"If they do include it, give {naming('multiplier', 'none')}."
            ),
            "offset_column": (
                f"Stamps are taken as {examples}. If that is wrong, give {option('utc', True)} for UTC, or "
                f"{naming('offset', 'none')} for local time."
            ),
            "stacked_tables": f"Stacked tables, each read under its own heading: {n} ({examples}).",
            "period": f"Only {examples} is used.",
            "other_channels": f"Channels that are not part of net active load were left out: {examples}.",
            "mixed_intervals": f"Intervals differ between meters ({examples}). Each is read at its own.",
            "interval_changes": f"Meters whose interval changes: {n} ({examples}).",
            "uneven_days": f"Meters have different numbers of days, {examples}. Each is averaged over its own.",
        },
        "repaired": {
            "duplicates": f"Exact duplicates, counted once: {n}.",
            "gaps": (
                f"Hours missing between a meter's first and last reading: {n}, in {examples}. They are gaps, not zeros."
            ),
            "placeholders": f"Values such as -9999 or 99999, taken as missing: {n}.",
            "flagged_missing": (
                f"Values whose status says that they are missing or invalid, made gaps: {n} ({examples})."
            ),
            "substitutes": f"Blank values taken from a column of substitutes: {n} ({examples}).",
            "summary_rows": f"Rows of totals among the readings, left out: {n}.",
            "skipped_hour": f"Zeros in the hour that clocks skip, left out: {n}.",
            "register_stalls": f"Repeats of a register that stalls and then catches up, left out: {n} ({examples}).",
            "forecasts": f"Forecasts and forward estimates, made gaps: {n}.",
            "revised": f"Readings that a later version of their day replaces: {n}.",
            "register_resets": f"Register resets, rollovers and meter exchanges: {n} ({examples}).",
            "register_blips": f"Register blips, which jump away and back, left out: {n} ({examples}).",
            "spikes": f"Spikes far above the meter's own high load, made gaps: {n} ({examples}).",
            "peaks_trimmed": f"Readings above the meter's 99.5th percentile, replaced by their neighbours' mean: {n}.",
        },
        "excluded": {
            "no_import_channel": f"Meters with an export channel only: {n} ({examples}).",
            "totals": f"Ids that are the sum of other meters, and are in no total here: {n} ({examples}).",
            "no_readings": f"Meters with no readings: {n} ({examples}).",
            "coarse_interval": f"Meters read less often than hourly, which gives no daily shape: {n} ({examples}).",
            "dead_meters": f"Dead meters, which read zero throughout: {n} ({examples}).",
            "constant_meters": f"Meters whose every reading is the same, as a placeholder's are: {n} ({examples}).",
            "contradictory": f"Meters whose rows contradict each other or the rest of their file: {n}. {examples}",
            "scant_ids": (
                f"Ids with under 12 readings each, which are in no total here: {n} ({examples}). If they are not "
                f"meters, give {naming('meter')}."
            ),
            "low_coverage": f"Meters with too little coverage: {n} ({examples}). {option('min_days')} sets the need.",
            "nearly_vacant": f"Nearly vacant meters, zero in over 90% of their hours: {n} ({examples}).",
            "zero_runs": f"Meters that read zero for 3 hours in a row: {n} ({examples}).",
        },
        "warning": {
            "unit_overridden": f"{option('unit')} overrides the unit that the data states: {examples}.",
            "multiplier_unused": (
                f"Meters whose values are taken to include their multiplier: {n} ({examples}). If they do not, give "
                f"{naming('multiplier')}."
            ),
            "not_meters": (
                f"Columns beside the meters that are taken as their sum or mean, or as weather, cost or the like: "
                f"{examples}. If they are meters, give "
                f"{option('meter_per_column', True)} and {naming('value', 'NAME+NAME')}."
            ),
            "unread_labels": (
                f"Columns with a few different labels or numbers were not read: {examples}. If one tells import from "
                f"export, give {naming('channel')}; if it scales the values, {naming('multiplier')}."
            ),
            "unknown_channels": (
                f"Channels that do not say their direction are taken as import: {examples}. If that is wrong, give "
                f"{option('channels', {'LABEL': 'export'})}, or ignore."
            ),
            "utc": (
                "Stamps are in UTC and are used as the local clock. If the customers' clock differs, give "
                f"{option('timezone')}."
            ),
            "no_summer_time": (
                f"The morning rise jumps by an hour when the clocks change, around {examples}, so the stamps seem not "
                f"to follow the customers' clock. If they are in UTC, give {option('utc', True)} and "
                f"{option('timezone')}."
            ),
            "mixed_offsets": (
                f"Stamps have the offsets {examples} and are each read on their own clock. {option('timezone')} puts "
                "them on one."
            ),
            "maybe_cumulative": (
                f"Channels read as interval values that may be registers, such as ones that restart daily: {n}. If "
                f"they are, give {option('cumulative', True)}."
            ),
            "only_negative": (
                f"Meters whose readings are all negative, and are taken as export: {n} ({examples}). Check their sign."
            ),
            "skipped_tables": f"Files or sheets with no readings, which were skipped: {n} ({examples}).",
            "skipped_files": f"Files whose endings are not those of meter data, which were skipped: {n} ({examples}).",
            "bad_rows": f"Rows that could not be read, in whole or in part: {n} ({examples}).",
            "conflicts": (
                f"Conflicting duplicates, with another value for the same meter and time: {n} ({examples}). The larger "
                "value is kept."
            ),
            "stray_stamps": f"Readings dated far from all the others, which were left out: {n} ({examples}).",
            "impossible_stamps": (
                f"Readings at dates or hours that do not exist, which were left out: {n} ({examples})."
            ),
            "stamps_either_way": (
                "The stamps would be the starts of whole days' hours on one clock, and their ends on the other. They "
                f"are taken as starts. If they are ends, give {option('stamps', 'end')}."
            ),
            "mixed_stamps": (
                "Some meters look stamped at the start of each interval and others at its end, but all are read one "
                "way. If their files differ so, head each time column start or end."
            ),
        },
    }


class Fault(NamedTuple):
    """What is wrong with some meters' rows. It stops the read only if most of the site's meters have a fault."""

    name: str
    detail: str
    meters: list[str]
    # For each of them, the first and last day that it concerns, where that is known.
    days: Sequence[Sequence[int]] = ()

    def without(self, meters: Container[str]) -> "Fault":
        stays = [meter not in meters for meter in self.meters]
        return self._replace(meters=list(compress(self.meters, stays)), days=list(compress(self.days, stays)))

    def within(self, first: int, last: int) -> "Fault":
        spans = zip(self.meters, self.days, strict=False)
        return self.without({meter for meter, (start, end) in spans if end < first or start > last})

    @property
    def message(self) -> str:
        fix = {
            "bad_rows": f"Correct them, or name the right columns with {naming('ROLE')}.",
            "conflicts_in_file": (
                f"If a column tells these rows apart, name it with {naming('meter')}, {naming('channel')} or "
                f"{naming('time')}. Readings must be at least a minute apart, and several tables in a "
                "file must each stand under a line that names their meter."
            ),
            "conflicts_between_files": (
                "It disagrees with the data read before it. Remove the file that is out of date, or give each file's "
                "channel in a column or in its header."
            ),
            "impossible_dates": f"Write all dates one way, best as 2024-03-31, or check {option('date_order')}.",
            "impossible_periods": "Put meters whose days have another number of intervals in a file of their own.",
        }
        return f"{self.detail}. {fix[self.name]}"


class Notes:
    """Counts by finding, with a few examples of each."""

    def __init__(self, entries: dict[str, Any] | None = None) -> None:
        self.entries: dict[str, tuple[int, list[str]]] = dict(entries or {})
        self.faults: list[Fault] = []

    def add(self, name: str, count: int = 1, examples: Iterable[str] = ()) -> None:
        if count:
            before, shown = self.entries.get(name, (0, []))
            shown = list(dict.fromkeys(filter(None, [*shown, *examples])))
            self.entries[name] = before + int(count), shown[: _EXAMPLES + 1]

    def absorb(self, other: "Notes") -> None:
        self.faults += other.faults
        for name, (count, examples) in other.entries.items():
            self.add(name, count, examples)

    def findings(self) -> list[Finding]:
        found = []
        for effect, messages in _messages("", "").items():
            for name in filter(self.entries.__contains__, messages):
                count, examples = self.entries[name]
                mark = " | " if name == "columns" else "; " if any("," in text for text in examples) else ", "
                listed = mark.join(examples[:_EXAMPLES] + ["..."] * (len(examples) > _EXAMPLES))
                text = _messages(f"{count:,}", listed)[effect][name].replace(" ()", "")
                found.append(Finding(name=name, effect=effect, count=count, message=text))
        return found
