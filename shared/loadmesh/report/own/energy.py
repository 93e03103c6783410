"""What each segment adds to a site's energy and its peak."""

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Floats, Ints
from loadmesh.model.flows import Flows
from loadmesh.report.own.customers import ranked
from loadmesh.report.own.site_load import SiteLoad
from loadmesh.report.page.blocks import Chart, Column, Figure, Section, Table, paired
from loadmesh.report.page.wording import date, percent, rounded, scaled
from loadmesh.report.shared.segments import segment_column

_MOST_LAYERS = 12


def headline(measured: SiteLoad) -> list[Figure]:
    flows = measured.flows
    energy = {"imported": flows.imported, "exported": flows.exported} if flows.both_ways else {}
    energy["net" if energy else "in the period"] = flows.net
    return [
        *(Figure(scaled(kwh, ("kWh", "MWh", "GWh", "TWh")), label) for label, kwh in energy.items()),
        Figure(scaled(measured.by_segment.sum(axis=0).max(), ("kW", "MW", "GW")), f"peak, {_when(measured)}"),
    ]


def site_section(labels: Labels, measured: SiteLoad) -> Section:
    model = labels.model
    day = measured.by_segment[:, measured.peak_day]
    peak = day[:, measured.peak_hour]
    top = int(peak.argmax())
    lead = f"The peak is the hour from {_when(measured)}."
    largest = None
    if model.k > 1 and (share := _parts(peak)[top]):
        name, own = model.segments[top].name, labels.segments == top
        part = f"{rounded(peak[top], 3):,g} kW" if peak.min() < 0 else f"{percent(share)} of it"
        lead += f" “{name}” adds most: {part}, with {percent(own.mean())} of the customers."
        caption = f"Of “{name}”, by their load in that hour: the first to ask about demand response."
        largest = _largest("The largest customers of the peak's segment", caption, labels, measured, own.nonzero()[0])
    everyone = _largest(
        "Largest loads at the peak", "Of all segments.", labels, measured, np.arange(len(labels.segments))
    )
    blocks = [_totals(labels, measured, peak), _peak_day(labels, measured, day), *paired([largest, everyone])]
    return Section("site", "This site", "This site's load", lead, blocks)


def _when(measured: SiteLoad) -> str:
    return f"{date(measured.peak_time)} at {measured.peak_time:%H:%M}"


def _parts(values: Floats) -> list[float | None]:
    """Shares of the positive values. A segment that exports on balance has none."""
    total = values.clip(min=0).sum()
    return [value / total if value >= 0 and total else None for value in values.tolist()]


def _totals(labels: Labels, measured: SiteLoad, peak: Floats) -> Table:
    net = measured.by_segment.sum(axis=(1, 2))
    exported = np.bincount(labels.segments, measured.exported, labels.model.k)
    if any(Flows(*pair).both_ways for pair in zip(net + exported, exported, strict=True)):
        energy = {"Import, kWh": net + exported, "Export, kWh": exported, "Net, kWh": net}
        share = Column("Share of import", "bar", _parts(net + exported))
    else:
        energy, share = {"kWh": net}, Column("Share of energy", "bar", _parts(net))
    columns = [
        segment_column(labels.model),
        *(Column(title, "number", kwh.tolist()) for title, kwh in energy.items()),
        share,
        Column("kW at the peak", "number", peak.tolist()),
        Column("Share of the peak", "bar", _parts(peak)),
    ]
    caption = "Sums of the clustered customers' cleaned readings. A gap adds nothing."
    return Table("Energy and peak by segment", caption, columns)


def _peak_day(labels: Labels, measured: SiteLoad, day: Floats) -> Chart:
    present = np.unique(labels.segments)
    by_size = present[np.argsort(-np.abs(day[present]).max(axis=1), kind="stable")].tolist()
    layers = [({"segment": i}, day[i]) for i in sorted(by_size[:_MOST_LAYERS])]
    if rest := by_size[_MOST_LAYERS:]:
        layers.append(({"name": f"The other {len(rest)}"}, day[rest].sum(axis=0)))
    series = [layer | {"values": [rounded(kw, 4) for kw in load]} for layer, load in layers]
    caption = f"Each segment's net load on {date(measured.peak_time)}."
    return Chart("The day of the peak", caption, {"type": "stack", "series": series}, "full")


def _largest(title: str, caption: str, labels: Labels, measured: SiteLoad, rows: Ints) -> Table:
    rows = rows[measured.at_peak[rows] > 0]
    order = rows[np.argsort(-measured.at_peak[rows], kind="stable")]
    return ranked(title, caption, labels, order, {"kW": measured.at_peak})
