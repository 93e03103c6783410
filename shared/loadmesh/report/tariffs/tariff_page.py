"""Who wins and who loses under each tariff."""

from typing import Any

import numpy as np

from loadmesh.analysis.tariffs.bills import Bills
from loadmesh.analysis.tariffs.tariff_file import Tariff
from loadmesh.arrays import Floats
from loadmesh.report.page.blocks import (
    SAVED_ROWS,
    SHOWN_ROWS,
    Block,
    Chart,
    Column,
    Figure,
    Figures,
    Note,
    Section,
    Table,
)
from loadmesh.report.page.render import render
from loadmesh.report.page.wording import counted, percent

Row = dict[str, Any]
_HARD_HIT = 0.1
_BIN_WIDTHS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
_BINS_EACH_WAY = 8


def tariff_page(bills: Bills) -> str:
    columns = bills.segment_columns()
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    each = [[row for row in rows if row["tariff"] == tariff.name] for tariff in bills.tariffs]
    sections = [_overview(bills, each), *(_tariff(bills, i, each[i]) for i in range(1, len(each))), _prices(bills)]
    period = " to ".join(f"{day.day} {day:%b %Y}" for day in (bills.first_day, bills.last_day))
    facts = [period, counted(len(bills.labels.meter_ids), "customers"), "Confidential"]
    audience = "This page names single customers. Keep it at the site."
    return render("Tariffs compared", facts, audience, bills.labels.model, sections, False)


def _in(bills: Bills, title: str) -> str:
    return f"{title}, {bills.currency}" if bills.currency else title


def _signed(value: float | None, unit: str = "") -> str:
    return "–" if value is None else f"{value:+,.1f}{unit}".replace("-", "−") if round(value, 1) else f"0{unit}"


def _relative(bills: Bills, i: int) -> Floats:
    """Each change as a share of the first tariff's bill, which for a solar home may be a credit."""
    return bills.changes[i] / np.abs(bills.totals[0]).clip(min=0.01)


def _overview(bills: Bills, each: list[list[Row]]) -> Section:
    first, alls = bills.tariffs[0].name, [rows[-1] for rows in each]
    columns = [
        Column("Tariff", "text", [row["tariff"] for row in alls]),
        Column(_in(bills, "Revenue"), "count", [round(row["revenue"]) for row in alls]),
        Column("Change, %", "number", [None, *(row["revenue_change_percent"] for row in alls[1:])]),
        Column("Pay less", "bar", [None, *(row["winners"] / row["customers"] for row in alls[1:])]),
        Column("Pay more", "bar", [None, *(row["losers"] / row["customers"] for row in alls[1:])]),
        Column(
            f"Pay over {percent(_HARD_HIT)} more",
            "share",
            [None, *((_relative(bills, i) > _HARD_HIT).mean() for i in range(1, len(alls)))],
        ),
    ]
    segments, cheapest = bills.labels.segments, bills.totals.argmin(axis=0)
    present = [row["segment"] for row in each[0][:-1]]
    best = [
        Column("Segment", "segment", present),
        Column("Customers", "count", [row["customers"] for row in each[0][:-1]]),
        *(
            Column(tariff.name, "heat", [(cheapest[segments == number] == i).mean() for number in present])
            for i, tariff in enumerate(bills.tariffs)
        ),
    ]
    lost = bills.totals[0].sum() - bills.totals.min(axis=0).sum()
    choice = (
        f"If every customer chose the cheapest, revenue would be {f'{lost:,.0f} {bills.currency}'.strip()} lower than "
        f"under “{first}”."
    )
    blocks: list[Block] = [Table("All customers", "", columns), Table("The cheapest tariff, by segment", choice, best)]
    if aside := bills.labels.set_aside():
        blocks.append(Note(f"No bill for {aside}", "excluded.csv has the reasons.", "caution"))
    lead = f"Bills for the readings as they were: nobody moves load in answer to a price. Changes are from “{first}”."
    return Section("overview", "Overview", "Revenue, winners and losers", lead, blocks)


def _tariff(bills: Bills, i: int, rows: list[Row]) -> Section:
    *groups, everyone = rows
    figures = [
        Figure(_signed(everyone["revenue_change_percent"], "%"), "change in revenue"),
        Figure(percent(everyone["winners"] / everyone["customers"]), "pay less"),
        Figure(percent(everyone["losers"] / everyone["customers"]), "pay more"),
        Figure(_signed(100 * float(np.median(_relative(bills, i))), "%"), "the median change in a bill"),
    ]
    columns = [
        Column("Segment", "segment", [row["segment"] for row in groups]),
        Column("Customers", "count", [row["customers"] for row in groups]),
        Column("Pay less", "bar", [row["winners"] / row["customers"] for row in groups]),
        Column("Pay more", "bar", [row["losers"] / row["customers"] for row in groups]),
        Column(_in(bills, "Revenue change"), "count", [round(row["revenue_change"]) for row in groups]),
        Column("Revenue change, %", "number", [row["revenue_change_percent"] for row in groups]),
        Column(_in(bills, "Median bill change"), "number", [row["change_median"] for row in groups]),
    ]
    name, factor = bills.tariffs[i].name, bills.factors[i]
    lead = f"Against “{bills.tariffs[0].name}”."
    if factor != 1:
        lead += f" To bring in the same revenue, its prices for imports were multiplied by {factor:.4f}."
    blocks: list[Block] = [
        Figures(figures),
        Table(f"{name}, by segment", "", columns),
        _spread(name, 100 * _relative(bills, i)),
        _losers(bills, i, f"{name}: the largest rises", bills.changes[i]),
        _losers(bills, i, f"{name}: the largest rises in per cent", _relative(bills, i)),
    ]
    return Section(f"tariff-{i}", name, name, lead, blocks)


def _spread(name: str, percents: Floats) -> Chart:
    reach = np.quantile(np.abs(percents), 0.98) / _BINS_EACH_WAY
    width = next((width for width in _BIN_WIDTHS if width >= reach), _BIN_WIDTHS[-1])
    steps = np.arange(-_BINS_EACH_WAY, _BINS_EACH_WAY + 1)
    places = np.round(percents / width).clip(steps[0], steps[-1]).astype(np.int64) - steps[0]
    spec = {
        "type": "bars",
        "labels": [f"{step * width:+g}%".replace("-", "−") if step else "0" for step in steps],
        "series": [{"values": np.bincount(places, minlength=len(steps)).tolist()}],
        "marked": np.flatnonzero(steps > 0).tolist(),
        "x": "Change in the bill",
        "y": "Customers",
    }
    return Chart(
        f"{name}: how bills change", "Blue bars pay more. The outer bars take in all beyond them.", spec, "full"
    )


def _losers(bills: Bills, i: int, title: str, rank: Floats) -> Table:
    change, labels = bills.changes[i], bills.labels
    losers = int((change > 0).sum())
    rows = np.argsort(-rank, kind="stable")[: min(losers, SAVED_ROWS)]
    columns = [
        Column("Meter", "text", [labels.meter_ids[row] for row in rows]),
        Column("Segment", "segment", labels.segments[rows].tolist()),
        Column(_in(bills, "More"), "number", change[rows].tolist()),
        Column("Rise", "share", _relative(bills, i)[rows].tolist()),
    ]
    return Table(title, "bills.csv has every customer.", columns, "half", SHOWN_ROWS, losers)


def _prices(bills: Bills) -> Section:
    rows = [(tariff.name, *line) for tariff in bills.tariffs for line in _lines(tariff)]
    names, kinds, windows, prices = zip(*rows, strict=True)
    columns = [
        Column("Tariff", "text", names),
        Column("Charge", "text", kinds),
        Column("When", "text", windows),
        Column(
            _in(bills, "Price"), "text", [np.format_float_positional(p, 6, fractional=False, trim="-") for p in prices]
        ),
    ]
    notes = [Note("What was assumed", " ".join(bills.notes))] * bool(bills.notes)
    lead = "As they were applied, after any scaling to the first tariff's revenue."
    return Section("prices", "Prices", "The prices", lead, [Table("Prices", "", columns), *notes])


def _lines(tariff: Tariff) -> list[tuple[str, str, float]]:
    imports = [(rate.when, rate.price) for rate in tariff.rates if rate.price is not None]
    exports = [(rate.when, rate.export_price) for rate in tariff.rates if rate.export_price is not None]
    imports.append(("otherwise" if imports else "always", tariff.price))
    exports += [("otherwise" if exports else "always", tariff.export_price)] * bool(tariff.export_price)
    return [
        *(("A kWh imported", *rate) for rate in imports),
        *(("Paid for a kWh exported", *rate) for rate in exports),
        *(("A kW of the month's peak", entry.when, entry.price) for entry in tariff.demand),
        *[("A day", "always", tariff.standing_charge)] * bool(tariff.standing_charge),
    ]
