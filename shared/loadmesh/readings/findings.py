"""Everything that reading can assume, repair or set aside, each under a stable name."""

from collections.abc import Iterable
from typing import Any, Literal

from loadmesh.readings.load import Finding

_EXAMPLES = 5
Effect = Literal["assumed", "repaired", "excluded", "warning"]
# {n} is the count and {examples} a few of the cases.
_FINDINGS: dict[Effect, dict[str, str]] = {
    "assumed": {
        "columns": "Columns were read as {examples}. --column ROLE=NAME changes that.",
        "channels": "Channels: {examples}. Load is import minus export. --channel LABEL=FLOW changes that.",
        "unit_assumed": (
            "No unit is stated, so values are taken as {examples}. If that is wrong, give --unit kwh|wh|kw|w."
        ),
        "stamps_assumed": "Stamps are taken as interval {examples}. If that is wrong, give --stamps start|end.",
        "date_order": "Dates are read {examples}. If that is wrong, give --date-order dmy|mdy|ymd.",
        "cumulative": (
            "Channels that only count up, read as cumulative registers: {n}. If that is wrong, give --no-cumulative."
        ),
        "repeated_hour": "Clocks went back on {examples}. Both passes of the repeated hour count as energy.",
        "not_connected": (
            "Meters that read exactly zero for 4 weeks or more at the start or end of their data: {n} ({examples}). "
            "They are taken as not connected then, and those hours are gaps. If the zeros are real, give --keep-zeros."
        ),
        "period": "Only {examples} is used.",
        "other_channels": "Channels that are not part of net active load were left out: {examples}.",
        "mixed_intervals": "Intervals differ between meters ({examples}). Each is read at its own.",
        "interval_changes": "Meters whose interval changes: {n} ({examples}).",
        "uneven_days": "Meters have different numbers of days, {examples}. Each is averaged over its own.",
    },
    "repaired": {
        "duplicates": "Exact duplicates, counted once: {n}.",
        "gaps": "Hours missing between a meter's first and last reading: {n}, in {examples}. They are gaps, not zeros.",
        "placeholders": "Values such as -9999 or 99999, taken as missing: {n}.",
        "flagged_missing": "Values whose status says that they are missing or invalid, made gaps: {n} ({examples}).",
        "register_resets": "Register resets, rollovers and meter exchanges: {n} ({examples}).",
        "register_blips": "Register blips, which jump away and back, left out: {n} ({examples}).",
        "spikes": "Spikes far above the meter's own high load, made gaps: {n} ({examples}).",
        "peaks_trimmed": "Readings above the meter's 99.5th percentile, replaced by their neighbours' mean: {n}.",
    },
    "excluded": {
        "no_import_channel": "Meters with an export channel only: {n} ({examples}).",
        "no_readings": "Meters with no readings: {n} ({examples}).",
        "coarse_interval": "Meters read less often than hourly, which gives no daily shape: {n} ({examples}).",
        "dead_meters": "Dead meters, which read zero throughout: {n} ({examples}).",
        "low_coverage": "Meters with too little coverage: {n} ({examples}). --min-days sets the need.",
        "nearly_vacant": "Nearly vacant meters, zero in over 90% of their hours: {n} ({examples}).",
        "zero_runs": "Meters that read zero for 3 hours in a row: {n} ({examples}).",
    },
    "warning": {
        "unit_overridden": "--unit overrides the unit that the data states: {examples}.",
        "multiplier_unused": (
            "A multiplier was not applied: {examples}. If the values do not include it yet, give --column "
            "multiplier=NAME."
        ),
        "unread_labels": (
            "Columns with a few different labels were not read: {examples}. If one tells import from export, give "
            "--column channel=NAME."
        ),
        "unknown_channels": (
            "Channels that do not say their direction are taken as import: {examples}. If that is wrong, give "
            "--channel LABEL=export or LABEL=ignore."
        ),
        "utc": "Stamps are in UTC and are used as the local clock. If the customers' clock differs, give --timezone.",
        "mixed_offsets": (
            "Stamps have the offsets {examples} and are each read on their own clock. --timezone puts them on one."
        ),
        "maybe_cumulative": (
            "Channels read as interval values that may be registers, such as ones that restart daily: {n}. If they "
            "are, give --cumulative."
        ),
        "only_negative": (
            "Meters whose readings are all negative, and are taken as export: {n} ({examples}). Check their sign."
        ),
        "skipped_tables": "Files or sheets with no readings, which were skipped: {n} ({examples}).",
        "skipped_files": "Files whose endings are not those of meter data, which were skipped: {n} ({examples}).",
        "bad_rows": "Rows that could not be read, in whole or in part: {n} ({examples}).",
        "conflicts": (
            "Conflicting duplicates, with another value for the same meter and time: {n} ({examples}). The larger "
            "value is kept."
        ),
        "stray_stamps": "Readings dated far from all the others, which were left out: {n} ({examples}).",
        "impossible_stamps": "Readings at dates or hours that do not exist, which were left out: {n} ({examples}).",
        "mixed_stamps": (
            "Some meters look stamped at the start of each interval and others at its end, but all are read one way. "
            "If their files differ so, head each time column start or end."
        ),
    },
}


class Notes:
    """Counts by finding, with a few examples of each."""

    def __init__(self, entries: dict[str, Any] | None = None) -> None:
        self.entries: dict[str, tuple[int, list[str]]] = dict(entries or {})

    def add(self, name: str, count: int = 1, examples: Iterable[str] = ()) -> None:
        if count:
            before, shown = self.entries.get(name, (0, []))
            shown = list(dict.fromkeys(filter(None, [*shown, *examples])))
            self.entries[name] = before + int(count), shown[: _EXAMPLES + 1]

    def absorb(self, other: "Notes") -> None:
        for name, (count, examples) in other.entries.items():
            self.add(name, count, examples)

    def findings(self) -> list[Finding]:
        found = []
        for effect, messages in _FINDINGS.items():
            for name in filter(self.entries.__contains__, messages):
                count, examples = self.entries[name]
                mark = " | " if name == "columns" else "; " if any("," in text for text in examples) else ", "
                listed = mark.join(examples[:_EXAMPLES] + ["..."] * (len(examples) > _EXAMPLES))
                text = messages[name].format(n=f"{count:,}", examples=listed).replace(" ()", "")
                found.append(Finding(name=name, effect=effect, count=count, message=text))
        return found
