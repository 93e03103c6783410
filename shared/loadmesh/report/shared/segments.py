"""Who the customers are: the summary, and a card for each segment."""

from collections.abc import Sequence

import numpy as np

from loadmesh.features.names import Shape
from loadmesh.model.record import Model, Segment
from loadmesh.report.page import curves
from loadmesh.report.page.blocks import Block, Card, Chart, Column, Figure, Figures, Note, Section, Table
from loadmesh.report.page.wording import clock, listed, members, number, percent
from loadmesh.report.shared.advice import interpret
from loadmesh.report.shared.trust import repeat_share, verdict

_MOST_TABLE_COLUMNS = 10
_SCALES = {
    "customers": "Segments follow the shape of the day, not the amount used: 100% is a customer's average hour.",
    "days": "100% is the meter's average hour over all of its days.",
}
_BAND = "The line is the segment's mean, and the band one standard deviation each way."


def shares(model: Model) -> list[float]:
    return [segment.customers / max(model.customers, 1) for segment in model.segments]


def segment_column(model: Model) -> Column:
    return Column("Segment", "segment", range(model.k))


def summary_section(model: Model, figures: Sequence[Figure], notes: Sequence[Note], whose: str = "") -> Section:
    """`figures` lead the page, and `notes` are what its reader must not miss."""
    figures = [*figures, Figure(str(model.k), "segment" if model.k == 1 else "segments")]
    if model.k > 1 and (repeated := repeat_share(model)) is not None:
        figures.append(Figure(percent(repeated), f"keep their segment over time{whose}"))
    blocks: list[Block] = [Figures(figures), *notes]
    if model.points != "table":
        shown = curves.largest(model.segments)
        some = f" These are the {len(shown)} largest of {model.k} segments." if len(shown) < model.k else ""
        series = [curves.line(model.segments[i].name, model.segments[i].curve, i) for i in shown]
        caption = _SCALES[model.points] + some
        blocks.append(
            Chart(
                "When each segment uses power",
                caption,
                curves.days(series),
                "full",
                "tall" if len(shown) > 5 else "medium",
            )
        )
    blocks.append(_at_a_glance(model, whose))
    if judged := verdict(model):
        blocks.append(judged)
    return Section("summary", "Summary", "", "", blocks)


def _at_a_glance(model: Model, whose: str) -> Table:
    segments = model.segments
    columns = [
        segment_column(model),
        Column(f"Share of {members(model)}", "bar", shares(model)),
        Column(members(model).capitalize(), "count", [segment.customers for segment in segments]),
    ]
    if model.points != "table":
        energy = "Mean kWh a day" if model.points == "days" else "Typical kWh a day (geometric mean)"
        columns += [
            Column("Peak time", "text", [_peak_time(segment) for segment in segments]),
            Column(energy, "number", [segment.daily_kwh for segment in segments]),
        ]
    return Table(f"The segments{whose or ' at a glance'}", "", columns)


def segments_section(model: Model) -> Section:
    blocks: list[Block]
    if model.points == "table":
        lead = "Each bar shows how far a segment's centre lies from the average row, on the scale used for clustering."
        means = [Column(name, "number", _index(model, name)) for name in model.segments[0].indices]
        blocks = [_table_card(model, i) for i in range(model.k)]
        blocks.append(Table("Column means", "In the table's own units.", [segment_column(model), *means]))
    elif model.points == "days":
        lead, blocks = _BAND, [_day_card(model, i) for i in range(model.k)]
    else:
        lead = f"{_BAND} Names and suggestions are read from the curve alone: they are leads to check, not facts."
        blocks = [*(_customer_card(model, i) for i in range(model.k)), _indices(model)]
    return Section("segments", "Segments", "The segments, one by one", lead, blocks)


def _index(model: Model, name: str) -> list[float | None]:
    return [segment.indices.get(name) for segment in model.segments]


def _size(model: Model, i: int) -> Figure:
    return Figure(percent(shares(model)[i]), f"of {members(model)} ({model.segments[i].customers:,})")


def _peak_time(segment: Segment) -> str | None:
    return clock(Shape.of(segment.curve).peak_hour) if np.ptp(segment.curve) else None


def _curve_chart(segment: Segment, i: int, kw: float | None = None) -> Chart:
    return Chart(f"{segment.name}: load by hour", "", curves.days([curves.banded(segment, i)], kw=kw))


def _customer_card(model: Model, i: int) -> Card:
    segment = model.segments[i]
    shape, kwh = Shape.of(segment.curve), segment.daily_kwh or 0
    figures = [
        _size(model, i),
        Figure(f"{number(kwh)} kWh", "a day (geometric mean)"),
        Figure(_peak_time(segment) or "No", "working-day peak"),
        Figure(f"{segment.curve[shape.peak_hour]:.1f}×", "average load, at that peak"),
        Figure(percent(segment.indices["load_factor"]), "load factor"),
    ]
    if shape.weekend < 100:
        figures.append(Figure(f"{round(100 * (shape.weekend - 1)):+d}%".replace("+0", "0"), "use on a weekend day"))
    return Card(i, *interpret(segment), figures, _curve_chart(segment, i, kwh / 24))


def _day_card(model: Model, i: int) -> Card:
    segment = model.segments[i]
    level = percent(float(np.abs(segment.curve).mean()))
    figures = [
        _size(model, i),
        Figure(f"{number(segment.daily_kwh or 0)} kWh", "a day (mean)"),
        Figure(_peak_time(segment) or "No", "peak"),
    ]
    return Card(i, f"On these days a meter uses {level} of its daily average.", (), figures, _curve_chart(segment, i))


def _indices(model: Model) -> Table:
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
    everyone = model.centres - np.array(shares(model)) @ model.centres
    offsets = everyone[i]
    telling = np.argsort(-np.abs(offsets), kind="stable")
    traits = [f"{'higher' if offsets[c] > 0 else 'lower'} {names[c]}" for c in telling[:3] if abs(offsets[c]) > 0.05]
    description = f"Against the average row: {listed(traits)}." if traits else "Close to the average row."
    shown = sorted(telling[:_MOST_TABLE_COLUMNS])
    spec = {
        "type": "bars",
        "horizontal": True,
        "reach": float(np.abs(everyone).max()),
        "labels": [names[c] for c in shown],
        "series": [{"segment": i, "values": offsets[shown].round(3).tolist()}],
    }
    figures = [Figure(number(means[names[c]]), f"mean {names[c]}") for c in sorted(telling[:5])]
    chart = Chart(f"{model.segments[i].name}: against the average row", "", spec)
    return Card(i, description, (), [_size(model, i), *figures], chart)
