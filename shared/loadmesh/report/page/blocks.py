"""What a report is made of. Every string here is plain text; only the template makes markup."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Span = Literal["full", "wide", "half", "narrow"]  # 12, 8, 6 and 4 of the page's 12 columns
Style = Literal["text", "segment", "count", "number", "share", "bar", "heat"]

# A list of customers shows its first rows, and saves more. Both bound the size of the page.
SHOWN_ROWS = 10
SAVED_ROWS = 1000


class Figure(NamedTuple):
    value: str
    label: str


@dataclass(frozen=True)
class Figures:
    figures: Sequence[Figure]
    span: Span = "full"
    kind = "figures"


@dataclass(frozen=True)
class Note:
    title: str
    text: str
    tone: Literal["plain", "good", "caution"] = "plain"
    span: Span = "full"
    kind = "note"


class Column(NamedTuple):
    """`segment` values are segment numbers, the last three styles take fractions, and None is an empty cell."""

    title: str
    style: Style
    values: Sequence[Any]
    segment: int | None = None  # that the whole column is about


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: Sequence[Column]
    span: Span = "full"
    shown: int | None = None
    total: int | None = None  # how many rows there would be, if the columns hold only the first
    only_saved: Sequence[Column] = ()
    kind = "table"

    def __len__(self) -> int:
        return len(self.columns[0].values)


@dataclass(frozen=True)
class Chart:
    """`spec["type"]` names a function of charts.js, which draws the rest of `spec`."""

    title: str
    caption: str
    spec: dict[str, Any]
    span: Span = "half"
    size: Literal["short", "medium", "tall"] = "medium"
    kind = "chart"


@dataclass(frozen=True)
class Card:
    segment: int
    description: str
    advice: Sequence[str]
    figures: Sequence[Figure]
    chart: Chart
    span: Span = "full"
    folded: bool = False
    kind = "card"


Block = Figures | Note | Table | Chart | Card


def paired(blocks: Iterable[Chart | Table | None]) -> list[Block]:
    """Two to a row, with no hole after an odd one."""
    halves = [replace(block, span="half") for block in blocks if block is not None]
    return [*halves[:-1], replace(halves[-1], span="full")] if len(halves) % 2 else [*halves]


@dataclass(frozen=True)
class Section:
    id: str
    tab: str
    title: str
    lead: str
    blocks: Sequence[Block] = field(default_factory=list)
    folded: bool = False  # only its title shows until the reader opens it
