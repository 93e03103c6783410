"""The file of tariffs, which docs/tariffs.md describes. Every tariff is compared with the first."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from loadmesh.analysis.tariffs.windows import CELLS, Window
from loadmesh.arrays import Floats
from loadmesh.errors import InputError
from loadmesh.features.site_calendar import Calendar
from loadmesh.stored import Record

MAX_TARIFFS = 20
MAX_RATES = 100
_MOST_BYTES = 1 << 20

TariffSource = str | os.PathLike[str] | Mapping[str, Any]


def _no_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


Price = Annotated[float, BeforeValidator(_no_switch), Field(gt=-1e9, lt=1e9)]


class _Entry(Record):
    model_config = ConfigDict(extra="forbid")


class Rate(_Entry):
    """Prices for a kWh within a window."""

    when: str
    price: Price | None = None
    export_price: Price | None = None

    @model_validator(mode="after")
    def _has_a_price(self) -> Self:
        if self.price is None and self.export_price is None:
            raise ValueError("give it a price or an export_price")
        return self


class Demand(_Entry):
    """A price for each kW of a month's highest import within a window, averaged over `minutes`."""

    price: Price
    when: str = "always"
    minutes: Literal[5, 10, 15, 30, 60] | None = None


class Tariff(_Entry):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
    price: Price
    standing_charge: Price = 0.0
    export_price: Price = 0.0
    rates: list[Rate] = Field([], max_length=MAX_RATES)
    demand: list[Demand] = Field([], max_length=MAX_RATES)
    revenue_neutral: bool = False

    def scaled(self, factor: float) -> "Tariff":
        """With what is charged for imports multiplied. The standing charge and what exports earn stay."""

        def times(entry: Any) -> Any:
            return entry if entry.price is None else entry.model_copy(update={"price": factor * entry.price})

        parts = {"rates": list(map(times, self.rates)), "demand": list(map(times, self.demand))}
        return times(self).model_copy(update=parts)

    def prices(self, which: Literal["price", "export_price"], calendar: Calendar) -> Floats:
        """One for each of the windows' cells. Of two windows, one inside the other, the narrower holds."""
        rates = [(Window.parse(r.when, calendar), getattr(r, which)) for r in self.rates]
        rates = sorted(((w, price) for w, price in rates if price is not None), key=lambda rate: -rate[0].cells.sum())
        prices, holder = np.full(CELLS, getattr(self, which)), np.full(CELLS, -1)
        for i, (window, price) in enumerate(rates):
            prices[window.cells], holder[window.cells] = price, i
        for (_, (wide, price)), (i, (narrow, other)) in combinations(enumerate(rates), 2):
            is_inside = not (narrow.cells & ~wide.cells).any() and (wide.cells & ~narrow.cells).any()
            if price != other and not is_inside and (wide.cells & (holder == i)).any():
                raise ValueError(
                    f"{wide.text!r} and {narrow.text!r} overlap, and it is open which {which} holds there. "
                    "Narrow one of them, or add a rate for just the time that they share"
                )
        return prices


class Tariffs(_Entry):
    currency: str = Field("", max_length=12)
    tariff: list[Tariff] = Field(min_length=1, max_length=MAX_TARIFFS)

    def windows(self, calendar: Calendar) -> list[Window]:
        texts = {entry.when for tariff in self.tariff for entry in [*tariff.rates, *tariff.demand]}  # type: ignore[attr-defined]
        return [Window.parse(text, calendar) for text in sorted(texts)]


def read_tariffs(source: TariffSource, calendar: Calendar) -> Tariffs:
    """From a TOML file, or the same as a dict."""
    name, fields = ("The tariffs", source) if isinstance(source, Mapping) else (str(source), _toml(Path(source)))
    try:
        tariffs = Tariffs.model_validate(fields)
    except ValidationError as error:
        # A misspelt key is also a missing one.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{name}{_explained(problem)}.") from None
    for number, tariff in enumerate(tariffs.tariff):
        try:
            if tariff.name in (other.name for other in tariffs.tariff[:number]):
                raise ValueError("an earlier tariff has that name. Give each its own")
            if tariff.revenue_neutral and not number:
                raise ValueError("it comes first, so it sets the revenue. Take out revenue_neutral, or move it down")
            tariff.prices("price", calendar), tariff.prices("export_price", calendar)
            for charge in tariff.demand:
                Window.parse(charge.when, calendar)
        except ValueError as error:
            raise InputError(f"{name}, tariff {tariff.name!r}: {error}.") from None
    return tariffs


def _toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, which is too long for a file of tariffs. Check the path.")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a file of tariffs.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not TOML: {error}. Each tariff starts with [[tariff]], and has lines such as name = "Flat" '
            "and price = 0.25, with straight quotes, a decimal point and no unit."
        ) from None


def _explained(problem: Any) -> str:
    *path, key = problem["loc"]
    steps = [*path, key] if isinstance(key, int) else path
    place = "".join(f" {step + 1}" if isinstance(step, int) else f", {step}" for step in steps)
    if problem["type"] == "extra_forbidden":
        kinds: dict[str, type[_Entry]] = {"tariff": Tariff, "rates": Rate, "demand": Demand}
        known = list((kinds[path[-2]] if path else Tariffs).model_fields)
        guess = "".join(f" Did you mean {name}?" for name in get_close_matches(str(key).lower(), known, 1))
        return f"{place}: there is no key {key!r}.{guess} The keys here are {', '.join(known)}"
    if problem["type"] == "missing":
        return f"{place}: {key} is missing. " + ("Add it" if path else "Start each tariff with a line [[tariff]]")
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "list_type":
        cause = (
            "write [[tariff]], with two brackets"
            if key == "tariff"
            else "write a list, as [{ when = ..., price = ... }]"
        )
    return f"{place}: {cause}" if isinstance(key, int) else f"{place}, {key}: {cause}"
