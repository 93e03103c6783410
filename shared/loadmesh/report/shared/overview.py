"""The first screen: what the segments are, and what a reader must know before acting on them."""

from collections.abc import Sequence
from dataclasses import replace

from loadmesh.model.flows import IMPORT, daily_flows
from loadmesh.model.record import Model
from loadmesh.report.page import curves
from loadmesh.report.page.blocks import Block, Chart, Column, Figure, Figures, Note, Section, Span, Table
from loadmesh.report.page.wording import members, percent
from loadmesh.report.shared.segments import peak_time, scale_of, segment_column, shares

_SPANS: dict[int, Span] = {2: "half", 3: "narrow"}


def summary_section(
    model: Model, figures: Sequence[Figure], notes: Sequence[Note | None], shared: Model | None = None
) -> Section:
    """At a site of a federation, `model` describes the site's own customers, and `shared` the federation's."""
    blocks: list[Block] = [Figures([*figures, Figure(str(model.k), "segment" if model.k == 1 else "segments")])]
    glance = _at_a_glance(model, shared)
    said = [note for note in notes if note]
    said = [replace(note, span=_SPANS.get(len(said[:3]), "full")) for note in said[:3]] + said[3:]
    if model.points == "table":
        return Section("summary", "Summary", "", "", [*blocks, *said, glance])
    return Section("summary", "Summary", "", "", [*blocks, *said, _curves(model, shared), glance])


def _curves(model: Model, shared: Model | None) -> Chart:
    series = [
        curves.line(f"{i} {segment.name} ({percent(share)})", segment.curve, i)
        for i, (segment, share) in enumerate(zip(model.segments, shares(model), strict=True))
        if segment.customers or not shared
    ]
    spec = curves.days(series, "Load")
    halves = " Each shows a working day, then a day off." * (spec["type"] == "panels" and model.points == "customers")
    return Chart(f"When each segment uses power{' here' * bool(shared)}", scale_of(model) + halves, spec, "full")


def _at_a_glance(model: Model, shared: Model | None) -> Table:
    segments, noun = model.segments, members(model)
    columns = [
        segment_column(model),
        Column(noun.capitalize(), "count", [segment.customers for segment in segments]),
        Column("Share here" if shared else "Share", "bar", shares(model)),
        *([Column("Share in the federation", "share", shares(shared))] if shared else []),
    ]
    if model.points == "table":
        return Table("The segments at a glance", "", columns)
    columns.append(Column("Peak time", "text", [peak_time(s) if s.customers or not shared else None for s in segments]))
    flows = [daily_flows(segment) if segment.customers or not shared else None for segment in segments]
    is_mean = any(IMPORT in segment.indices for segment in segments)
    caption = (
        f"kWh are the mean for one {noun.removesuffix('s')}."
        if is_mean
        else "kWh are a typical customer's (a geometric mean), and do not multiply up to a total."
    )
    if any(each and each.both_ways for each in flows):
        caption += " Each hour counts as import or as export, by its net load."
        columns += [
            Column("Import, kWh a day", "number", [each and each.imported for each in flows]),
            Column("Export, kWh a day", "number", [each and each.exported for each in flows]),
        ]
    title = "Net kWh a day" if columns[-1].style == "number" else "kWh a day"
    return Table("The segments at a glance", caption, [*columns, Column(title, "number", [f and f.net for f in flows])])
