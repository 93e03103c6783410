"""Winter and summer, from a model's class profiles."""

import numpy as np

from loadmesh.features.site_calendar import SEASONS
from loadmesh.model.record import Model
from loadmesh.report.page import curves
from loadmesh.report.page.blocks import Block, Chart, Column, Section, Table

_MOST_CHARTS = 12
_DAYS = np.repeat([5, 2], 24)


def seasons_section(model: Model) -> Section | None:
    if not (found := model.class_profiles):
        return None
    months = {name: [month for month in each if month + 1 in found.months] for name, each in SEASONS.items()}
    weeks = {name: found.table[:, each].mean(axis=1).reshape(-1, 48) for name, each in months.items() if each}
    columns = [
        Column("Segment", "segment", list(range(model.k))),
        *(Column(name.capitalize(), "share", np.average(week, 1, _DAYS).tolist()) for name, week in weeks.items()),
    ]
    blocks: list[Block] = [Table("Use by season", "Net load, as a share of the customers' own average.", columns)]
    for i in sorted(np.argsort([-segment.customers for segment in model.segments])[:_MOST_CHARTS].tolist()):
        shown = [("winter", i), ("summer", None)]
        series = [curves.line(name.capitalize(), weeks[name][i], colour) for name, colour in shown if name in weeks]
        blocks.append(Chart(f"{model.segments[i].name}, by season", "", curves.days(series)))
    lead = "From the class profiles, in which large customers count for more."
    return Section("seasons", "Seasons", "Through the year", lead, blocks)
