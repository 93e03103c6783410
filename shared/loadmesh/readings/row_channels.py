"""The channel of a value, from its column's header and its row's labels."""

from collections.abc import Sequence

from loadmesh.errors import InputError
from loadmesh.readings import vocabulary as words
from loadmesh.readings.channels import Channel, Flow, meaning
from loadmesh.readings.findings import Notes
from loadmesh.readings.layout import Layout
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.vocabulary import BLANK, plain

_TARIFF_COLUMN = words.Words("*tarif* rate* band tou 费率")
_MOST_CHANNELS = 1000


class RowChannels:
    def __init__(self, layout: Layout, options: ReadOptions, context: str) -> None:
        """`context` is the name of a sheet, which may be all that tells import from export."""
        self._layout, self._options = layout, options
        self._context = meaning(context).flow
        self._given = {plain(label): flow for label, flow in options.channels.items()}
        self._known: dict[tuple[str, tuple[str, ...]], Channel | None] = {}
        self._flows: dict[str, str] = {}
        self._unknown: set[str] = set()
        self._stated_units: set[str] = set()

    def channel(self, header: str, labels: tuple[str, ...]) -> Channel | None:
        """None for what is not active energy or power."""
        if (header, labels) not in self._known:
            self._known[header, labels] = self._work_out(header, labels)
        return self._known[header, labels]

    def _work_out(self, header: str, labels: Sequence[str]) -> Channel | None:
        said, flows, parts = [meaning(header)], [meaning(header).flow], [meaning(header).rest]
        is_tariff, is_unknown = said[0].is_tariff, False
        shown = " ".join(label for label in labels if label.lower() not in BLANK)
        for column, label in zip(self._layout.labels, labels, strict=True):
            if label.lower() in BLANK:
                continue
            if label == column.name:
                return None
            cell, given = meaning(label), self._given.get(plain(label))
            names_tariffs = _TARIFF_COLUMN(column.words)
            is_other = (cell.is_other and not names_tariffs) or (words.UNIT(column.words) and not cell.unit)
            if given == "ignore" or (
                is_other and not given and not (words.UNIT(column.words) and self._options.unit and not cell.is_other)
            ):
                self._flows[shown] = ""
                return None
            said.append(cell)
            flows.append(given or cell.flow)  # type: ignore[arg-type]
            is_code = words.CHANNEL(column.words) and not (
                cell.is_value or cell.is_total or (words.FILLER(plain(label)) and len(label) > 2 and not cell.rest)
            )
            parts.append(plain(label) if is_code else cell.rest)
            is_tariff |= cell.is_tariff or names_tariffs
            is_unknown |= is_code and not (given or cell.is_tariff or names_tariffs)
        flow: Flow = next(
            (flow for flow in ("export", "generation", "net", "import") if flow in flows),
            self._context or "import",
        )  # type: ignore[misc]
        if is_unknown and not any(flows[1:]):
            self._unknown.add(shown)
        if shown and len(self._flows) < _MOST_CHANNELS:
            self._flows[shown] = flow
        stated = next((cell.unit for cell in reversed(said) if cell.unit), self._layout.unit)
        self._stated_units.add(stated)
        is_total = any(cell.is_total and not cell.rest for cell in said[1:])
        return Channel(
            flow,
            "total" if is_total else " ".join(filter(None, parts)),
            self._options.unit or stated or ("power" if any(cell.is_power for cell in said) else ""),
            self._layout.marks
            if self._layout.marks == "numbered" or (self._layout.values[0].stamp and self._layout.marks)
            else self._options.stamps or self._layout.marks,
            "likely" if any(cell.is_register for cell in said) else "",
            is_tariff,
        )

    def close(self, notes: Notes, name: str) -> None:
        used = sorted(label for label, flow in self._flows.items() if flow)
        if self._unknown and len(used) > 1:
            raise InputError(
                f"{name} has the channels {', '.join(map(repr, used[:8]))}, and does not say whether "
                f"{min(self._unknown)!r} is import or export. Give --channel LABEL=import, LABEL=export or "
                "LABEL=ignore for each."
            )
        if len(used) > 1:
            notes.add("channels", len(used), (f"{label!r} is {self._flows[label]}" for label in used))
        others = sorted(repr(label) for label, flow in self._flows.items() if not flow)
        notes.add("other_channels", len(others), others)
        overridden = sorted(self._stated_units - {"", self._options.unit}) if self._options.unit else []
        notes.add("unit_overridden", len(overridden), overridden)
