"""What a column's header or a row's label says about the quantity, and which of a meter's channels count."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from loadmesh.readings import vocabulary as words
from loadmesh.readings.vocabulary import plain

Flow = Literal["", "import", "export", "generation", "net"]
# Australian suffixes: E is import and B export, Q and K are reactive. GC, CL and GG come from gross metering.
_CODES = {"gc": "import", "cl": "import controlled", "gg": "generation", "grid": "net"}
_SUFFIXES = {"e": "import tariff", "b": "export tariff", "q": "reactive", "k": "reactive"}
# ebIX types of metering point, and British measurement quantities. As headers they may mean something else.
_ROW_CODES = {"E17": "import", "E18": "export", "AI": "import", "AE": "export", "RI": "reactive", "RE": "reactive"}
_KNOWN = (words.IMPORT, words.EXPORT, words.GENERATION, words.NET, words.TOTAL, words.VALUE, words.REGISTER)


class Meaning(NamedTuple):
    flow: Flow
    unit: str
    is_other: bool
    is_value: bool
    is_tariff: bool
    is_total: bool
    is_register: bool
    is_power: bool
    # The words that are left over: what tells this channel from others of its flow.
    rest: str


class Channel(NamedTuple):
    """All that must be known to turn a series into load. Series are the same channel if flow and part agree.

    An empty `unit` or `stamps` was not stated. `stamps` is `numbered` if intervals were numbered or headed
    by their ends, and have been moved to their starts.
    """

    flow: Flow = "import"
    part: str = ""
    unit: str = ""
    stamps: Literal["", "start", "end", "numbered"] = ""
    register: Literal["", "likely", "no"] = ""
    is_tariff: bool = False
    # Where `stamps` is not stated, the time columns' names: files that share them are judged together.
    form: str = ""
    # A multiplier beside the values, which they may include already.
    factor: float = 1.0

    @property
    def sign(self) -> int:
        return -1 if self.flow in ("export", "generation") else 1


@lru_cache(maxsize=4096)
def meaning(label: str) -> Meaning:
    text = plain(label)
    if suffix := re.fullmatch(r"([ebqk]) (\d)", text):
        text = f"{_SUFFIXES[suffix[1]]} {suffix[2]}"
    text = _CODES.get(text, text)
    unit = next((name for name, spelled in words.UNITS.items() if spelled(text)), "")
    flow: Flow = (
        "export" if words.EXPORT(text)
        else "generation" if words.GENERATION(text)
        else "net" if words.NET(text)
        else "import" if words.IMPORT(text)
        else ""
    )  # fmt: skip
    if words.IMPORT(text) and flow == "export" and words.NET(text):
        flow = "net"
    rest = " ".join(
        word
        for word in re.sub(r"\b\d+ (min|minutes?)\b|\b(feed|fed) in\b|\b(from|to) grid\b", "", text).split()
        if words.TARIFF(word) or not any(known(word) for known in (*_KNOWN, words.FILLER, *words.UNITS.values()))
    )
    return Meaning(
        flow,
        unit,
        is_other=words.OTHER_QUANTITY(text) or (not unit and words.MAYBE_OTHER(text)),
        is_value=bool(flow or unit) or words.VALUE(text) or words.REGISTER(text),
        is_tariff=words.TARIFF(text),
        is_total=words.TOTAL(text),
        is_register=words.REGISTER(text),
        is_power=unit in ("kw", "w", "mw") or (not unit and words.POWER(text)),
        rest=rest,
    )


def label_meaning(cell: str) -> Meaning:
    return meaning(_ROW_CODES.get(cell.upper(), cell))


def counted(channels: Sequence[Channel]) -> list[int]:
    """Which of one meter's channels make up its net load, imports first and the same channel's sources together.

    A total stands for its parts, or for the one that it names. Channels in both directions stand for a net one,
    and export for generation.
    """
    flows = {channel.flow for channel in channels}
    dropped = (
        {"net"}
        if "import" in flows and len(flows) > 2
        else {"import", "export", "generation"}
        if "net" in flows
        else set()
    )
    if "export" in flows:
        dropped.add("generation")
    totals = {channel.flow for channel in channels if channel.part == "total"}
    named = {(channel.flow, channel.part) for channel in channels}
    kept = [
        place
        for place, channel in enumerate(channels)
        if channel.flow not in dropped
        and (channel.flow, f"total {channel.part}") not in named
        and (channel.flow not in totals or channel.part in ("total", ""))
    ]
    return sorted(kept, key=lambda place: (-channels[place].sign, identity(channels[place]), channels[place]))


def identity(channel: Channel) -> tuple[str, str]:
    return channel.flow, "" if channel.part == "total" else channel.part
