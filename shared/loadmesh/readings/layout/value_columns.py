"""Which columns hold the load: one, one for each channel, or one for each meter."""

import re
from collections.abc import Sequence

import numpy as np

from loadmesh.errors import InputError, option
from loadmesh.readings import vocabulary as words
from loadmesh.readings.layout.channels import Meaning, label_meaning, meaning
from loadmesh.readings.layout.header import Column
from loadmesh.readings.options import naming

_SHORT_LABELS = ("kw", "wh", "gc", "cl", "a+", "a-", "+a", "-a", "用电", "正向", "反向")
# 1/1000 kWh, 0.1 kW, kWh x 1000; but not kWh/10 min.
_SCALED_UNIT = re.compile(
    r"(?:\b1 ?/ ?10+|\b0[.,]0*1|[x×*] ?10+) ?[km]?wh?\b|\b[km]?wh? ?[x×*/] ?(?:10+|0[.,]0*1)\b(?! ?[m'])", re.IGNORECASE
)

_COMMODITY = words.Words("commodity fuel service utility medium sparte energ* kind art fluide")
_APPLIANCE = words.Words(
    "heat* *heiz* chauff* calefac* riscald* verwarm* *varme* ogrzew* futes* vytap* cook* stove hob boiler hot "
    "appliance* vehicle car supplier retailer provider company name plan product tarif*"
)


def could_be_load(columns: Sequence[Column]) -> list[Column]:
    return [
        column
        for column in columns
        if (column.kind == "number" or (column.kind == "blank" and column.name))
        and not column.meaning.is_other
        and not _is_row_number(column)
        and not (words.REMARK(_without_interval(column.words)) and not names_a_meter(column))
    ]


def _without_interval(said: str) -> str:
    return re.sub(r"\b\d+ min\b", "", said)


def names_a_meter(column: Column) -> bool:
    return any(spelled(column.words) for spelled in words.METER[:3]) and any(map(str.isdigit, column.name))


def _is_row_number(column: Column) -> bool:
    cells = column.cells[:20]
    counts = all(cell.isdecimal() for cell in cells) and len({int(cell) - n for n, cell in enumerate(cells)}) == 1
    return (
        counts and len(cells) > 1 and (not column.name or words.ROW_NUMBER(column.words) or not column.meaning.is_value)
    )


def channel_columns(columns: Sequence[Column], name: str) -> list[Column]:
    """The columns that make up one meter's load. Nothing is counted twice."""
    named = [column for column in columns if column.meaning.is_value or column.meaning.is_tariff]
    named = [column for column in named if not _is_flag(column)] or named
    named = named or [column for column in columns if column.kind == "number"]
    chosen = []
    for flow in ("import", "export", "generation", "net"):
        same = [column for column in named if (column.meaning.flow or "import") == flow]
        chosen += _one_flow(same, name, "export" if flow in ("export", "generation") else "value")
    if all(column.meaning.flow in ("", "import") for column in chosen):
        _refuse_unknown_opposite(chosen, named, name)
    return chosen


def _refuse_unknown_opposite(chosen: list[Column], named: list[Column], name: str) -> None:
    """`Lieferung (kWh)` beside `Bezug (kWh)` is neither left out nor added: it may be export, a share or more load."""
    for known in (c for c in chosen if (c.meaning.flow or c.meaning.unit) and not c.meaning.is_total):
        for other in (column for column in named if column.kind == "number" and not column.meaning.flow):
            if _differs_by_unknown_word(other.meaning, known.meaning):
                raise InputError(
                    f"{name} does not say what {other.name!r} is, beside {known.name!r}. Subtract it with "
                    f"{naming('export')}, add the two with {naming('value', 'NAME+NAME')}, or read one with "
                    f"{naming('value')}."
                )


def _differs_by_unknown_word(other: Meaning, known: Meaning) -> bool:
    own, rest = set(known.rest.split()), set(other.rest.split())
    if known.is_tariff:
        # Phase A and Phase B, or Peak and Off peak, add up.
        rest = {word for word in rest if word in own or (known.flow and len(word) > 3)}
    is_alike = all(getattr(other, trait) == getattr(known, trait) for trait in ("unit", "is_tariff", "is_register"))
    return is_alike and own < rest and any(not (words.TARIFF(word) or words.CHANNEL(word)) for word in rest - own)


def refuse_scaled_unit(values: Sequence[Column], labels: Sequence[Column], name: str) -> None:
    for text in [column.name for column in values] + [cell for column in labels for cell in column.distinct]:
        if _SCALED_UNIT.search(text):
            raise InputError(
                f"{name} scales its unit, in {text!r}. Say what the values are with {option('unit')} (a thousandth of "
                "a kWh is wh), or export them in a plain unit."
            )


def _is_flag(column: Column) -> bool:
    return not column.meaning.unit and "1" in column.distinct and set(column.distinct) <= {"0", "1"}


def _one_flow(columns: list[Column], name: str, role: str) -> list[Column]:
    for is_better in (
        lambda column: column.kind == "number" or column.meaning.is_tariff,
        lambda column: not column.is_sparse or column.meaning.is_tariff,
        lambda column: not column.meaning.is_power,
        lambda column: not column.meaning.is_register,
        lambda column: bool(column.meaning.unit or column.meaning.flow),
    ):
        columns = [column for column in columns if is_better(column)] or columns
    if len(columns) < 2:
        return columns
    parts = [column for column in columns if column.meaning.is_tariff and not column.meaning.is_total]
    wholes = [column for column in columns if column not in parts]
    if len(wholes) > 1:
        wholes = [column for column in wholes if not column.meaning.rest] or wholes
        # Beside an interval's energy, a total is the running one.
        wholes = [column for column in wholes if not column.meaning.is_total] or wholes
        if len({column.meaning.unit for column in wholes}) == len(wholes) and all(c.meaning.unit for c in wholes):
            wholes = wholes[:1]
    if len(wholes) > 1 or (wholes and len(columns) - len(parts) > 1 and not _stands_out(wholes[0], columns)):
        listed = ", ".join(repr(column.name) for column in columns[:6])
        raise InputError(
            f"{name}: several columns could hold the readings: {listed}. Choose with {naming(role)}, add "
            f"them with {naming(role, 'NAME+NAME')}, subtract one with {naming('export')}, or give "
            f"{option('meter_per_column', True)} if each is a meter."
        )
    if wholes and parts and (wholes[0].meaning.is_total or _adds_up(wholes[0], parts)):
        return wholes
    return wholes + parts


def _stands_out(chosen: Column, columns: list[Column]) -> bool:
    """Whether the other columns are the same energy in another form, or its named shares."""
    return not chosen.meaning.rest or all(column.meaning.rest == chosen.meaning.rest for column in columns)


def _adds_up(whole: Column, parts: list[Column]) -> bool:
    added = np.nansum([part.numbers for part in parts], axis=0)
    return bool(np.isclose(np.nan_to_num(whole.numbers), added, rtol=0.02, atol=0.002).mean() >= 0.9)


def label_columns(columns: Sequence[Column]) -> list[Column]:
    """The columns whose cells say which channel, or which unit, a row belongs to."""

    def is_label(column: Column) -> bool:
        said = column.words
        if words.REMARK(said) and not words.CHANNEL(said):
            return False
        if column.meaning.is_other and words.CHANNEL(said) and not words.TARIFF(said):
            return False
        if column.kind == "number":
            return words.CHANNEL(said) and not _is_quantity(column) and len(column.distinct) <= 8
        if column.kind == "blank":
            return False
        if names_commodity(column):
            return True
        if words.CHANNEL(said):
            is_known = any(label_meaning(cell).is_value for cell in column.distinct[:12])
            is_compass = len(column.distinct) > 3 and all(re.fullmatch("[NSEWO]{1,3}", c) for c in column.distinct)
            return is_known or not (column.is_sparse or is_compass)
        if words.UNIT(said):
            return any(meaning(cell).unit or meaning(cell).is_other for cell in column.distinct[:12])
        # A column of customer types may say Solar, Night or B1, so only import, export or a unit will do.
        cells = [cell for cell in column.distinct[:12] if len(cell) > 2 or cell.lower() in _SHORT_LABELS]
        labels = list(map(label_meaning, cells))
        known = sum(label.flow in ("import", "export") or label.unit != "" for label in labels)
        if words.CATEGORY(said):
            return known > 0 and not (words.METER[2](said) and not words.IMPORT(said))
        return 2 * known >= len(column.distinct) and not any(spelled(said) for spelled in words.METER)

    return [column for column in columns if is_label(column)]


def names_commodity(column: Column) -> bool:
    """Whether its cells tell electricity from gas or water, as the meter's own and not as the home's heating."""
    if column.kind != "text" or len(column.distinct) > 6 or _APPLIANCE(column.words):
        return False
    cells = [words.plain(cell) for cell in column.distinct]
    if _COMMODITY(column.words) and set(cells) <= {"e", "g", "w"}:
        return True
    is_id = any(spelled(column.words) for spelled in words.METER) and not (
        words.NOT_METER(column.words) or _COMMODITY(column.words)
    )
    known = [cell for cell in cells if words.ELECTRICITY(cell) or words.OTHER_COMMODITY(cell)]
    return 2 * len(known) > len(cells) and not any(map(str.isdigit, "".join(known))) and not is_id


def _is_quantity(column: Column) -> bool:
    return column.meaning.is_value or not all(cell.isdecimal() and len(cell) < 4 for cell in column.distinct)
