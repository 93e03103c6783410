"""Each customer's bill under each tariff, and who wins and loses in each segment. None of this leaves the site."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from loadmesh.analysis.frames import frame
from loadmesh.analysis.labels import Labels
from loadmesh.analysis.tariffs.charges import Charges, Use, charge
from loadmesh.analysis.tariffs.site_data import labelled
from loadmesh.analysis.tariffs.tariff_file import Tariff, TariffSource, read_tariffs
from loadmesh.analysis.year.calendars import winter_note
from loadmesh.arrays import Bools, Floats
from loadmesh.display import Shown, View
from loadmesh.errors import InputError
from loadmesh.model.record import Model
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.spreadsheet import write_csv

EVERYONE = "All customers"


@dataclass(frozen=True, repr=False)
class Bills(Shown):
    """`tariffs` have the prices that were charged: those given, times `factors`. Changes are from the first."""

    labels: Labels
    first_day: date
    last_day: date
    currency: str
    tariffs: list[Tariff]
    factors: list[float]
    use: Use
    charges: list[Charges]
    notes: Sequence[str] = ()

    @property
    def totals(self) -> Floats:
        """(tariffs, customers), to the cent."""
        return cents(np.array([charges.total for charges in self.charges]))

    @property
    def changes(self) -> Floats:
        return cents((totals := self.totals) - totals[0])

    @property
    def by_customer(self) -> Any:
        """bills.csv as a pandas frame."""
        return frame(self.customer_columns())

    @property
    def by_segment(self) -> Any:
        """segments.csv as a pandas frame."""
        return frame(self.segment_columns()).astype({"segment": "Int64"})

    def customer_columns(self) -> dict[str, Any]:
        labels, count = self.labels, len(self.tariffs)
        names = [segment.name for segment in labels.model.segments]
        return {
            "meter_id": labels.meter_ids * count,
            "segment": np.tile(labels.segments, count),
            "segment_name": [names[segment] for segment in labels.segments.tolist()] * count,
            "tariff": [tariff.name for tariff in self.tariffs for _ in labels.meter_ids],
            "bill": self.totals.ravel(),
            "change": self.changes.ravel(),
            **dict(zip(Charges._fields, cents(np.hstack(self.charges)), strict=True)),
            **{name: np.tile(values.round(3), count) for name, values in self.use._asdict().items()},
        }

    def segment_columns(self) -> dict[str, list[Any]]:
        """For each tariff, a row for each segment that has customers here, and one for all of them."""
        segments, totals = self.labels.segments, self.totals
        groups: list[tuple[int | None, str, Bools]] = [
            (number, self.labels.model.segments[number].name, segments == number)
            for number in np.unique(segments).tolist()
        ]
        rows = [
            {"tariff": tariff.name, "segment": number, "segment_name": name} | _outcome(bills[own], totals[0, own])
            for tariff, bills in zip(self.tariffs, totals, strict=True)
            for number, name, own in [*groups, (None, EVERYONE, segments >= 0)]
        ]
        return {name: [row[name] for row in rows] for name in rows[0]}

    def _view(self) -> View:
        columns = self.segment_columns()
        shown = ("tariff", "segment_name", "customers", "winners", "losers", "revenue", "revenue_change_percent")
        rows = [
            (name, group, *map("{:,}".format, counts), f"{revenue:,.2f}", "" if change is None else f"{change:+.1f}%")
            for name, group, *counts, revenue, change in zip(*map(columns.__getitem__, shown), strict=True)
        ]
        headers = ["Tariff", "Segment", "Customers", "Pay less", "Pay more", f"Revenue {self.currency}", "Change"]
        return View(f"Bills from {self.first_day} to {self.last_day}", headers, rows, texts=2)

    def save(self, folder: str | Path) -> None:
        """Write bills.csv, segments.csv and excluded.csv."""
        write_csv(Path(folder, "bills.csv"), self.customer_columns())
        write_csv(Path(folder, "segments.csv"), self.segment_columns())
        self.labels.save_excluded(Path(folder, "excluded.csv"))


def cents(money: Any) -> Any:
    """Adding zero leaves no −0."""
    return np.round(money, 2) + 0.0


def _outcome(bills: Floats, before: Floats) -> dict[str, Any]:
    change = cents(bills - before)
    low, median, high = cents(np.quantile(change, (0.1, 0.5, 0.9))).tolist()
    return {
        "customers": len(bills),
        "winners": int((change < 0).sum()),
        "losers": int((change > 0).sum()),
        "revenue": float(cents(bills.sum())),
        "revenue_change": float(cents(change.sum())),
        "revenue_change_percent": float(cents(100 * change.sum() / before.sum())) if before.sum() > 0 else None,
        "change_p10": low,
        "change_median": median,
        "change_p90": high,
    }


def bills(model: Model, data: Any, source: TariffSource, reading: ReadOptions, neutral: bool = False) -> Bills:
    """`neutral` makes every tariff but the first revenue neutral."""
    calendar = model.calendar
    given = read_tariffs(source, calendar)
    load, labels = labelled(model, data, reading, keep_intervals="metered")
    assert load.metered is not None
    spikes = sum(finding.count for finding in load.inspection.findings if finding.name == "spikes")
    as_read = [f"Readings that look like faults, and are billed as they stand: {spikes:,}. `inspect` names the meters."]
    use, charges = charge(load.metered, load.first_day, given.tariff, calendar)
    factors = [
        _neutral_factor(tariff, own, charges[0].total.sum()) if i and (neutral or tariff.revenue_neutral) else 1.0
        for i, (tariff, own) in enumerate(zip(given.tariff, charges, strict=True))
    ]
    return Bills(
        labels,
        load.first_day,
        load.last_day,
        given.currency,
        [tariff.scaled(factor) for tariff, factor in zip(given.tariff, factors, strict=True)],
        factors,
        use,
        [own.scaled(factor) for own, factor in zip(charges, factors, strict=True)],
        [
            *load.inspection.notes,
            *as_read * bool(spikes),
            *[winter_note(calendar)] * any(window.is_seasonal for window in given.windows(calendar)),
        ],
    )


def _neutral_factor(tariff: Tariff, charges: Charges, revenue: float) -> float:
    scalable = (charges.energy + charges.demand).sum()
    wanted = revenue - (charges.standing - charges.export).sum()
    if scalable <= 0 or wanted <= 0:
        cause = "it charges nothing for imports" if scalable <= 0 else "its standing charge alone brings in more"
        raise InputError(f"Tariff {tariff.name!r} cannot be made revenue neutral: {cause}. Check its prices.")
    return float(wanted / scalable)
