"""What other numbers of segments would have given."""

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.model.record import Model, Segment, SweepPoint
from loadmesh.report.page import curves
from loadmesh.report.page.blocks import Block, Chart, Section, paired
from loadmesh.report.page.wording import counted, percent
from loadmesh.report.shared.segments import indices_table
from loadmesh.solvers.davies_bouldin import rms_davies_bouldin


def sweep_point(counts: Floats, means: Floats, within: Floats) -> SweepPoint | None:
    """`within` is each segment's sum of squared distances to its mean."""
    if len(counts) < 2 or counts.min() <= 0 or not np.isfinite(index := rms_davies_bouldin(counts, means, within)):
        return None
    return SweepPoint(k=len(counts), davies_bouldin=index, largest_share=counts.max() / counts.sum())


def published_sweep_point(model: Model) -> SweepPoint | None:
    if model.segments[0].covariance is None:
        return None
    counts = np.array([segment.customers for segment in model.segments], np.float64)
    return sweep_point(counts, model.centres, counts * np.trace(model.covariances, axis1=1, axis2=2))


def sweep_chart(model: Model, own: SweepPoint | None) -> Chart | None:
    """The sweep's fits are trials, even at the model's K: another solver or more rounds end elsewhere."""
    if not model.choice.sweep:
        return None
    points = sorted([*model.choice.sweep, *([own] if own else [])], key=lambda point: point.k)
    spec = {
        "type": "bars",
        "labels": [[str(point.k), percent(point.largest_share)] for point in points],
        "series": [{"values": [round(point.davies_bouldin, 3) for point in points]}],
        "marked": [i for i, point in enumerate(points) if point is own],
        "x": "K, and the share of its largest segment",
        "y": "Davies-Bouldin index",
    }
    trials = "Grey bars are the fit's trials of k-means" + " on the sites' summary" * bool(model.version)
    caption = f"Lower means tighter segments, further apart. {trials}{'; the blue one is this model' * bool(own)}."
    return Chart("The sweep over K", caption, spec)


def detail_section(model: Model) -> Section | None:
    if model.points == "table":
        return None
    blocks: list[Block] = [*_neighbours(model), *paired([_convergence(model)])]
    if model.points == "customers":
        blocks.append(indices_table(model))
    lead = "Of the federation as a whole." * bool(model.version)
    return Section("detail", "Detail", "Detail for analysts", lead, blocks, folded=True) if blocks else None


def _convergence(model: Model) -> Chart | None:
    errors = model.evidence.errors
    if len(errors) < 2:
        return None
    caption = f"The fit ran for {counted(len(errors), 'rounds')}."
    if model.transferred:
        caption += " These are the founders' rounds, before any city joined."
    spec = {"type": "line", "values": errors, "x": "Round", "y": "Sum of squared errors"}
    return Chart("Convergence", caption, spec, size="short")


def _neighbours(model: Model) -> list[Chart]:
    caption = "A colour marks the closest of this model's segments; a thin curve has no counterpart."
    if model.version and not model.cohorts:
        caption += " These are estimates from the fit's summary of the founding sites."
    charts = []
    for k, others in sorted(model.evidence.neighbours.items()):
        colours, total = _counterparts(others, model.segments), max(sum(other.customers for other in others), 1)
        series = [
            curves.line(f"{other.name} ({percent(other.customers / total)})", other.curve, colours.get(i))
            for i, other in enumerate(others)
        ]
        charts.append(Chart(f"With K = {k} instead", caption, curves.days(series, "Load"), "full"))
    return charts


def _counterparts(others: list[Segment], own: list[Segment]) -> dict[int, int]:
    """Pairs off the most similar curves first."""
    gaps = [(np.square(a.curve - b.curve).sum(), i, j) for i, a in enumerate(others) for j, b in enumerate(own)]
    pairs: dict[int, int] = {}
    for _, i, j in sorted(gaps):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs
