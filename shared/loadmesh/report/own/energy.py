"""A site's own mix, and what each segment adds to its energy and its peak."""

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Floats
from loadmesh.report.own.customers import ranked
from loadmesh.report.own.site_load import SiteLoad
from loadmesh.report.page.blocks import Block, Chart, Column, Figure, Note, Section, Table
from loadmesh.report.page.wording import date, percent, scaled
from loadmesh.report.shared.segments import segment_column, shares


def headline(measured: SiteLoad) -> list[Figure]:
    total = measured.by_segment.sum(axis=0)
    return [
        Figure(scaled(total.sum(), ("kWh", "MWh", "GWh", "TWh")), "net energy in the period"),
        Figure(scaled(total.max(), ("kW", "MW", "GW")), f"peak, on {_when(measured)}"),
    ]


def site_section(labels: Labels, measured: SiteLoad | None, federated: bool) -> Section | None:
    model = labels.model
    counts = np.bincount(labels.segments, minlength=model.k)
    mix = counts / counts.sum()
    blocks: list[Block] = []
    if federated:
        columns = [
            segment_column(model),
            Column("Customers here", "count", counts.tolist()),
            Column("Share here", "bar", mix.tolist()),
            Column("Share in the federation", "bar", shares(model)),
        ]
        blocks.append(Table("This site's mix against the federation's", "", columns))
    if measured:
        blocks += _energy(labels, measured, mix)
    lead = "From this site's own readings. Totals cover the clustered customers; gaps add nothing."
    return Section("site", "This site", "This site's load", lead, blocks) if blocks else None


def _when(measured: SiteLoad) -> str:
    return f"{date(measured.peak_time)} at {measured.peak_time:%H:%M}"


def _parts(values: Floats) -> list[float | None]:
    """Shares of the positive values. A segment that exports on balance has none."""
    total = values.clip(min=0).sum()
    return [value / total if value >= 0 and total else None for value in values.tolist()]


def _energy(labels: Labels, measured: SiteLoad, mix: Floats) -> list[Block]:
    model = labels.model
    day = measured.by_segment[:, measured.peak_day]
    energy, peak = measured.by_segment.sum(axis=(1, 2)), day[:, measured.peak_hour]
    columns = [
        segment_column(model),
        Column("Net energy, kWh", "number", energy.tolist()),
        Column("Share of energy", "bar", _parts(energy)),
        Column("kW at the peak", "number", peak.tolist()),
        Column("Share of the peak", "bar", _parts(peak)),
    ]
    series = [{"segment": i, "values": day[i].round(2).tolist()} for i in np.flatnonzero(mix).tolist()]
    top = int(peak.argmax())
    order = np.argsort(-np.nan_to_num(measured.at_peak, nan=-np.inf), kind="stable")
    order = order[: np.isfinite(measured.at_peak).sum()]
    blocks: list[Block] = [
        Table(
            "Energy and peak by segment",
            f"Exact sums of the cleaned readings. The peak is the hour from {_when(measured)}.",
            columns,
        ),
        Chart(
            "The day of the peak",
            f"Hourly load on {date(measured.peak_time)}.",
            {"type": "stack", "series": series},
            size="tall",
        ),
        ranked(
            "Largest loads at the peak",
            "The first to ask about demand response.",
            labels,
            order,
            {"kW": measured.at_peak},
        ),
    ]
    if model.k > 1 and (share := _parts(peak)[top]):
        text = (
            f"It has {percent(mix[top])} of this site's customers, and draws {percent(share)} of the load in that hour."
        )
        blocks.insert(0, Note(f"“{model.segments[top].name}” adds most to the peak", text))
    return blocks
