"""A card for each segment."""

from dataclasses import replace

import numpy as np

from loadmesh.features.names import Shape, contradicts, pattern_of
from loadmesh.model.flows import IMPORT, daily_flows
from loadmesh.model.record import Model, Segment
from loadmesh.report.page import curves
from loadmesh.report.page.blocks import Block, Card, Chart, Column, Figure, Section, Table
from loadmesh.report.page.wording import clock, listed, members, number, percent, rounded
from loadmesh.report.shared.advice import interpret

# An error is shown as so many standard deviations.
ERRORS_SHOWN = 2
_MOST_TABLE_COLUMNS = 10
_MOST_OPEN_CARDS = 12
_BAND = "The coloured line is the mean, and the band one standard deviation each way."


def shares(model: Model) -> list[float]:
    return [segment.customers / max(model.customers, 1) for segment in model.segments]


def segment_column(model: Model) -> Column:
    return Column("Segment", "segment", range(model.k))


def scale_of(model: Model) -> str:
    if model.points == "days" and model.day_level == "ignore":
        scale = "100% is the day's own average hour"
    elif model.points == "days":
        scale = "100% is the average hour of a full day: one at the upper quartile of its meter's days"
    else:
        scale = "100% is a customer's own average hour"
    exports = any(daily_flows(segment).both_ways for segment in model.segments)
    return scale + (", import and export alike. Below zero is export." if exports else ".")


def peak_time(segment: Segment) -> str | None:
    shape = Shape.of(segment.curve)
    return None if shape.is_level or segment.curve[shape.peak_hour] <= 0 else clock(shape.peak_hour)


def segments_section(model: Model, shared: Model | None = None) -> Section:
    """At a site of a federation, `model` describes the site's own customers, and `shared` the federation's."""
    more: list[Block] = []
    if model.points == "table":
        lead = "Each bar shows how far a segment's mean lies from the average row's, in standard deviations."
        means = [Column(name, "number", _index(model, name)) for name in model.segments[0].indices]
        cards = [_table_card(model, i) for i in range(model.k)]
        more.append(Table("Column means", "In the table's own units.", [segment_column(model), *means]))
    elif model.points == "days":
        lead, cards = f"{_BAND} {scale_of(model)}", [_day_card(model, i) for i in range(model.k)]
    else:
        lead = f"{_BAND} {scale_of(model)} Words and suggestions come from the curve alone: they are leads to check."
        cards = [_customer_card(model, i, shared) for i in range(model.k)]
    cards = [replace(card, folded=model.k > _MOST_OPEN_CARDS) for card in cards]
    return Section("segments", "Segments", "The segments, one by one", lead, [*cards, *more])


def _index(model: Model, name: str) -> list[float | None]:
    return [segment.indices.get(name) for segment in model.segments]


def _size(model: Model, i: int, where: str = "") -> Figure:
    segment = model.segments[i]
    error = f" ± {ERRORS_SHOWN * segment.customers_error:,.0f}" * bool(segment.customers_error)
    return Figure(percent(shares(model)[i]), f"of {members(model)}{where} ({segment.customers:,}{error})")


def _energy(segment: Segment) -> list[Figure]:
    flows, kind = daily_flows(segment), "mean" if IMPORT in segment.indices else "typical"
    parts = {"imported": flows.imported, "exported": flows.exported, "net": flows.net}
    shown = {f"{name} a day": kwh for name, kwh in parts.items()} if flows.both_ways else {"a day": flows.net}
    return [Figure(f"{number(kwh)} kWh", f"{label} ({kind})") for label, kwh in shown.items()]


def _peak(segment: Segment, label: str) -> list[Figure]:
    time = peak_time(segment)
    return [Figure(time, f"{label}, at {segment.curve[:24].max():.0%}")] if time else []


def _customer_card(model: Model, i: int, shared: Model | None) -> Card:
    segment, title = model.segments[i], f"{model.segments[i].name}: load by hour"
    series = [curves.banded(segment, i)]
    if shared:
        theirs = curves.line("The federation", shared.segments[i].curve, None) | {"dashed": True}
        if not segment.customers:
            chart = Chart(f"{title}, in the federation", "", curves.days([theirs]), size="short")
            return Card(i, "No customer here is in this segment.", (), [_size(shared, i, " in the federation")], chart)
        series = [series[0] | {"name": "This site"}, theirs]
    shape, (meaning, advice) = Shape.of(segment.curve), interpret(segment)
    figures = [_size(model, i, " here" * bool(shared)), *_energy(segment), *_peak(segment, "working-day peak")]
    if not daily_flows(segment).both_ways and shape.weekend < 100:
        figures.append(Figure(f"{round(100 * (shape.weekend - 1)):+d}%".replace("+0", "0"), "use on a day off"))
    if contradicts(segment.name, segment.curve):
        origin = "is the federation's" if shared else "is kept from an earlier model"
        meaning += f" The name {origin}; this curve alone would be called “{pattern_of(segment.curve)}”."
    return Card(i, meaning, advice, figures, Chart(title, "", curves.days(series), size="short"))


def _day_card(model: Model, i: int) -> Card:
    segment = model.segments[i]
    figures = [_size(model, i), *_energy(segment), *_peak(segment, "peak")]
    if daily_flows(segment).both_ways:
        said = "Some power flows back to the grid on these days."
    else:
        level = segment.indices["level"] if model.day_level == "ignore" else segment.curve.mean()
        said = f"On average, these days take {level:.0%} of their meter's full day."
    spec = curves.days([curves.banded(segment, i)], "Load")
    return Card(i, said, (), figures, Chart(f"{segment.name}: load by hour", "", spec, size="short"))


def indices_table(model: Model) -> Table:
    features = model.settings.features
    windows = {"daytime": features.daytime, "evening": features.evening, "night": features.night}
    columns = [
        Column("Load factor", "share", _index(model, "load_factor")),
        Column("Peak to valley", "share", _index(model, "peak_valley")),
        *(
            Column(f"{name.capitalize()}, {start}–{until} h", "share", _index(model, name))
            for name, (start, until) in windows.items()
        ),
        Column("Skewness", "number", _index(model, "skewness")),
        Column("Dispersion", "number", _index(model, "dispersion")),
    ]
    caption = (
        "Means over the segment. Load factor is average over peak load, and peak to valley the day's range over its "
        "peak. The three windows are relative to average load. Skewness (as asinh) rises with rare bursts, and "
        "dispersion (as log(1 + CV)) with any variation."
    )
    return Table("Load indices", caption, [segment_column(model), *columns])


def _table_card(model: Model, i: int) -> Card:
    means = model.segments[i].indices
    names = list(means)
    everyone = model.basis.project(np.array([list(segment.indices.values()) for segment in model.segments]))
    offsets = everyone[i]
    telling = np.argsort(-np.abs(offsets), kind="stable")
    traits = [f"{'higher' if offsets[c] > 0 else 'lower'} {names[c]}" for c in telling[:3] if abs(offsets[c]) > 0.2]
    description = f"Against the average row: {listed(traits)}." if traits else "Close to the average row."
    shown = sorted(telling[:_MOST_TABLE_COLUMNS])
    spec = {
        "type": "bars",
        "horizontal": True,
        "reach": float(np.abs(everyone).max()),
        "labels": [names[c] for c in shown],
        "series": [{"segment": i, "values": [rounded(offset, 3) for offset in offsets[shown]]}],
    }
    figures = [Figure(number(means[names[c]]), f"mean {names[c]}") for c in sorted(telling[:5])]
    chart = Chart(f"{model.segments[i].name}: against the average row", "", spec, size="short")
    return Card(i, description, (), [_size(model, i), *figures], chart)
