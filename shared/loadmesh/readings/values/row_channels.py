"""The channel of a value, from its column's header and its row's labels."""

from collections.abc import Sequence

from loadmesh.errors import InputError, option
from loadmesh.readings import vocabulary as words
from loadmesh.readings.findings import Notes
from loadmesh.readings.layout.channels import Channel, Flow, Meaning, label_meaning, meaning
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.roles import Layout
from loadmesh.readings.layout.value_columns import names_commodity
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.vocabulary import BLANK, plain

_TARIFF_COLUMN = words.Words("*tarif* rate* band tou 费率")
_FLOWS: tuple[Flow, ...] = ("export", "generation", "net", "import")


def _name(label: str) -> str:
    """Labels made of symbols have no words, and must still differ."""
    return plain(label) or label.strip()


class RowChannels:
    def __init__(self, layout: Layout, options: ReadOptions, context: str) -> None:
        """`context` is the name of a sheet, which may be all that tells import from export."""
        self._layout, self._options = layout, options
        self._context = meaning(context).flow
        self._given = {_name(label): flow for label, flow in options.channels.items() if label != "*"}
        self._directions = {
            column for column in layout.labels if words.CHANNEL(column.words) or column in layout.named_channels
        }
        self._mention_flows = {c for c in layout.labels if any(label_meaning(cell).flow for cell in c.distinct)}
        units = {meaning(cell).unit for column in layout.labels for cell in column.distinct[:12]} - {""}
        # For a row whose own unit is blank.
        self._usual_unit = layout.unit or (units.pop() if len(units) == 1 else "")
        self._commodities = set(filter(names_commodity, layout.labels))
        self._known: dict[tuple[str, tuple[str, ...]], Channel | None] = {}
        self._flows: dict[str, str] = {}
        self._unknown: set[str] = set()
        self._stated_units: set[str] = set()

    def channel(self, header: str, labels: tuple[str, ...]) -> Channel | None:
        """None for what is not active energy or power."""
        if (header, labels) not in self._known:
            self._known[header, labels] = self._work_out(header, labels)
        return self._known[header, labels]

    def _work_out(self, header: str, texts: Sequence[str]) -> Channel | None:
        cells = [(c, text) for c, text in zip(self._layout.labels, texts, strict=True) if self._is_label(c, text)]
        if any(text == column.name for column, text in cells):
            return None
        labels, shown = [self._label(*cell) for cell in cells], " ".join(text for _, text in cells)
        if any(label.is_other for label in labels):
            self._flows[shown] = ""
            return None
        said = [*reversed(labels), meaning(header)]
        flow = next((flow for flow in _FLOWS if any(cell.flow == flow for cell in said)), self._context or "import")
        if not any(label.flow for label in labels) and any(not label.is_value for label in labels):
            self._unknown.add(shown)
        if shown:
            self._flows[shown] = flow
        stated = next((cell.unit for cell in said if cell.unit), self._usual_unit)
        self._stated_units.add(stated)
        is_total = any(label.is_total and not label.rest for label in labels)
        # Headers that are times of day have had the user's word applied already.
        stamps = self._layout.marks if self._layout.values[0].stamp else ""
        stamps = stamps or self._options.stamps or self._layout.marks
        times = self._layout.when.columns.values() if self._layout.when and not stamps else ()
        return Channel(
            flow,
            "total" if is_total else " ".join(cell.rest for cell in said if cell.rest),
            self._options.unit or stated or "power" * any(cell.is_power for cell in said),
            stamps,
            "likely" if any(cell.is_register for cell in said) else "",
            any(cell.is_tariff for cell in said),
            " ".join(column.words for column in times),
        )

    def _is_label(self, column: Column, text: str) -> bool:
        """A dash is an empty cell, unless it is the opposite of a plus."""
        is_sign = text in ("-", "–") and (text in self._given or "+" in column.distinct)
        return is_sign or text.lower() not in BLANK

    def _label(self, column: Column, text: str) -> Meaning:
        """`is_value` is false in the result only for a channel's name that tells nothing."""
        said, name = label_meaning(text), _name(text)
        if column in self._commodities and name not in self._given and not said.flow:
            is_other = said.is_other or words.OTHER_COMMODITY(name) or name in ("g", "w")
            return said._replace(is_other=is_other, is_value=True, rest="", unit=said.unit * (name != "w"))
        if column is self._layout.zones:
            said = said._replace(is_tariff=True, rest=name)
        if _TARIFF_COLUMN(column.words):
            # A tariff may be called Solar, Low price, or AE for all-electric.
            said = meaning(text)
            said = said._replace(
                flow="export" if said.flow == "export" else "", is_other=False, is_tariff=True, unit=""
            )
        if said.flow or said.is_total or said.is_tariff:
            is_unknown = False
        elif column in self._directions:
            is_unknown = bool(said.rest) or not said.is_value
        else:
            # Beside Consumption, Estimated is no other direction, but Microgen may be.
            is_unknown = column in self._mention_flows and bool(said.rest or not plain(text))
        said = said._replace(is_value=not is_unknown, rest=name if is_unknown else said.rest)
        if words.UNIT(column.words) and not (said.unit or self._options.unit):
            said = said._replace(is_other=True)
        if given := self._given.get(name) or (is_unknown and self._options.channels.get("*")):
            return said._replace(is_other=True) if given == "ignore" else said._replace(flow=given, is_other=False)
        return said

    def close(self, notes: Notes, name: str, has_several: bool) -> None:
        """`has_several` says whether any meter has more than one channel."""
        used = sorted(label for label, flow in self._flows.items() if flow and has_several)
        if self._unknown and len(used) > 1:
            raise InputError(
                f"{name} has the channels {', '.join(map(repr, used[:8]))}, and does not say whether "
                f"{min(self._unknown)!r} is import or export. Give {option('channels', {'LABEL': 'import'})}, "
                "or export or ignore, for each; the label * stands for all the unknown ones."
            )
        if len(used) > 1:
            notes.add("channels", len(used), (f"{label!r} is {self._flows[label]}" for label in used))
        if not has_several and sum(map(bool, self._flows.values())) > 1:
            unknown = sorted(label for label in self._unknown if _name(label) not in self._given)
            notes.add("unknown_channels", len(unknown), map(repr, unknown))
        others = sorted(repr(label) for label, flow in self._flows.items() if not flow)
        notes.add("other_channels", len(others), others)
        overridden = sorted(self._stated_units - {"", self._options.unit}) if self._options.unit else []
        notes.add("unit_overridden", len(overridden), overridden)
