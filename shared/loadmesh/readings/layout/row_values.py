"""What each value in a row stands for, once the columns are chosen."""

import re
from collections import Counter
from typing import NamedTuple

from loadmesh.readings.formats.stamps import Stamp
from loadmesh.readings.layout.channels import meaning
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.value_columns import channel_columns

_SUFFIX = re.compile(r"[ _]*(?:[\[(]([^()\[\]]*)[\])]|(?<=[ _])([km]wh?))$", re.IGNORECASE)


class Value(NamedTuple):
    """One value of a row. `label` describes its channel; `meter` and `stamp` are set if its header gives them."""

    place: int
    label: str
    meter: str = ""
    stamp: Stamp | None = None


def meter_values(columns: list[Column]) -> list[Value]:
    """Each column is a meter, named by its header without any unit or channel."""
    rests = Counter(column.meaning.rest for column in columns)
    # Solar Park is a customer's name, unless Park has another column or it stands still at times, as generation does.
    has_exports = any(
        column.meaning.flow in ("export", "generation")
        and (rests[column.meaning.rest] > 1 or not column.meaning.rest or not (column.numbers > 0).all())
        for column in columns
    )
    values = []
    for column in columns:
        said, suffix = column.meaning, _SUFFIX.search(column.name)
        if has_exports and said.flow and said.rest:
            kept = [part for part in re.split(r"[\s_()\[\]:-]+", column.name) if part and meaning(part).rest]
            values.append(Value(column.place, f"{said.flow} {said.unit}", " ".join(kept) or said.rest))
        elif suffix and suffix.start() and meaning(label := suffix[1] or suffix[2] or "").is_value:
            values.append(Value(column.place, label, column.name[: suffix.start()]))
        else:
            values.append(Value(column.place, said.unit if said.unit != "w" else "", column.name))
    return values


def channel_values(numeric: list[Column], imports: list[Column], exports: list[Column], name: str) -> list[Value]:
    def label(column: Column, flow: str, part: bool) -> str:
        said = column.meaning
        described = f"{flow} {said.unit} {'cumulative' * said.is_register} {'power' * said.is_power}"
        return f"{described} tariff {said.rest or column.place}" if part else described

    if not imports:
        found = channel_columns(numeric, name)
        imports = [column for column in found if not (exports and column.meaning.flow in ("export", "generation"))]
        flows = [column.meaning.flow for column in imports]
    else:
        flows = [""] * len(imports)
    signed = [*zip(imports, flows, strict=True), *((column, "export") for column in exports)]
    alike = [flow or "import" for _, flow in signed]
    return [Value(c.place, label(c, flow, alike.count(flow or "import") > 1)) for c, flow in signed]
