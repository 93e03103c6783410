"""How far the segments can be trusted: the choice of K, separation, repeatability and convergence."""

from dataclasses import replace

import numpy as np

from loadmesh.arrays import Ints
from loadmesh.model.record import Model, Segment
from loadmesh.report.page import curves
from loadmesh.report.page.blocks import Block, Chart, Column, Note, Section, Table
from loadmesh.report.page.wording import counted, members, percent
from loadmesh.solvers.rules import NearestCentre

# A point is near a border if its own centre is less than this many tenths closer than the next.
BORDER_TENTHS = 2
_CONTINUUM = 0.12
_UNSTABLE = 0.7
_MOST_MATRIX = 8


def border_share(model: Model) -> float | None:
    margins = model.evidence.margins
    total = sum(margins)
    return sum(margins[:BORDER_TENTHS]) / total if model.k > 1 and total else None


def repeat_share(model: Model) -> float | None:
    table = np.array(model.evidence.repeats)
    return float(np.trace(table) / table.sum()) if table.sum() else None


def adjusted_rand(table: Ints) -> float:
    """Of two labellings, from the table that counts each pair of labels."""
    both, first, second, every = (
        float((counts * (counts - 1.0)).sum()) for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance = first * second / max(every, 1)
    room = (first + second) / 2 - chance
    return (both - chance) / room if room else 1.0


def verdict(model: Model) -> Note | None:
    noun, near, repeated = members(model), border_share(model), repeat_share(model)
    if model.k == 1:
        return Note("One segment", f"All {noun} are in one segment, so there are no borders to judge.")
    if near is None:
        return None
    evidence = f"{percent(near)} of {noun} lie near a border between two segments"
    if repeated is not None:
        evidence += f", and {percent(repeated)} get the same segment in both halves of the period"
    if near >= _CONTINUUM and not isinstance(model.rule, NearestCentre | None):
        advice = "This solver does not divide by the nearest centre, so that figure may overstate it. See the map."
        return Note("The borders may be soft", f"{evidence}. {advice}", "caution")
    if near >= _CONTINUUM:
        advice = (
            "The segments are a useful way to divide them, not natural types. Check the margin before acting on one."
        )
        return Note(f"The {noun} form a continuum, and the borders are soft", f"{evidence}. {advice}", "caution")
    if repeated is not None and repeated < _UNSTABLE:
        advice = "Behaviour changed during the period, or the period is too short to show it."
        return Note("The segments are distinct, but many change between them", f"{evidence}. {advice}", "caution")
    return Note("The segments are distinct", f"{evidence}.", "good")


def trust_section(model: Model) -> Section:
    how = Note("How the number of segments, K, was chosen", model.choice.note)
    checks = [block for block in (_sweep(model), _separation(model), _repeats(model), _convergence(model)) if block]
    blocks: list[Block] = [how, *_paired(checks), *_paired(_neighbours(model))]
    if not model.evidence.converged:
        blocks.insert(
            1, Note("Not converged", "The solver stopped at its limit of rounds. Try another seed.", "caution")
        )
    lead = "Clustering always returns segments. These checks show how much the data supports this particular set."
    return Section("trust", "Confidence", "How far to trust it", lead, blocks)


def _paired(blocks: list[Chart | Table]) -> list[Chart | Table]:
    """Two to a row, with no hole after an odd one."""
    return [*blocks[:-1], replace(blocks[-1], span="full")] if len(blocks) % 2 else blocks


def _sweep(model: Model) -> Chart | None:
    if not (sweep := model.choice.sweep):
        return None
    spec = {
        "type": "bars",
        "labels": [[str(point.k), percent(point.largest_share)] for point in sweep],
        "series": [{"values": [round(point.davies_bouldin, 3) for point in sweep]}],
        "marked": [i for i, point in enumerate(sweep) if point.k == model.k],
        "x": "K, and the share of its largest segment",
        "y": "Davies-Bouldin index",
    }
    return Chart("The sweep over K", "Lower means tighter segments, further apart. The dark bar is this model.", spec)


def _separation(model: Model) -> Chart | None:
    if (near := border_share(model)) is None:
        return None
    margins = model.evidence.margins
    spec = {
        "type": "bars",
        "labels": [f"{10 * i}–{10 * i + 10}" for i in range(len(margins))],
        "series": [{"values": margins}],
        "marked": list(range(BORDER_TENTHS)),
        "x": "How much closer the own centre is than the next, %",
        "y": members(model).capitalize(),
    }
    return Chart("Separation", f"The dark bars are the {percent(near)} near a border. Further right is clearer.", spec)


def _repeats(model: Model) -> Table | None:
    if model.k == 1 or (repeated := repeat_share(model)) is None:
        return None
    table = np.array(model.evidence.repeats)
    rows = [[count / sum(row) if sum(row) else None for count in row] for row in table.tolist()]
    columns = [Column(f"Then {j}", "heat", [row[j] for row in rows]) for j in range(model.k)]
    if model.k > _MOST_MATRIX:
        columns = [Column("Same in the second half", "bar", [row[i] for i, row in enumerate(rows)])]
    caption = (
        f"Each half of the period is labelled on its own: {percent(repeated)} stay. The adjusted Rand index is "
        f"{adjusted_rand(table):.2f}, where 0 is chance and 1 full agreement."
    )
    first = Column("In the first half", "segment", range(model.k))
    return Table("Do the segments repeat?", caption, [first, *columns], "half", shown=_MOST_MATRIX)


def _convergence(model: Model) -> Chart | None:
    errors = model.evidence.errors
    if len(errors) < 2:
        return None
    rounds = counted(len(errors), "rounds")
    caption = f"The centres settled after {rounds}." if model.evidence.converged else f"Not settled after {rounds}."
    if model.transferred:
        caption += " These are the founders' rounds, before any city joined."
    spec = {"type": "line", "values": errors, "x": "Round", "y": "Sum of squared errors"}
    return Chart("Convergence", caption, spec)


def _neighbours(model: Model) -> list[Chart | Table]:
    if model.points == "table":
        return []
    caption = "A colour marks the closest of this model's segments; a black curve has no counterpart."
    if model.transferred:
        caption += " Founding sites only."
    charts: list[Chart | Table] = []
    for k, others in sorted(model.evidence.neighbours.items()):
        colours, total = _counterparts(others, model.segments), sum(other.customers for other in others)
        series = [
            curves.line(f"{others[i].name} ({percent(others[i].customers / total)})", others[i].curve, colours.get(i))
            | {"dashed": i not in colours}
            for i in curves.largest(others)
        ]
        charts.append(Chart(f"With K = {k} instead", caption, curves.days(series), size="tall"))
    return charts


def _counterparts(others: list[Segment], own: list[Segment]) -> dict[int, int]:
    """Pairs off the most similar curves first."""
    gaps = [(np.square(a.curve - b.curve).sum(), i, j) for i, a in enumerate(others) for j, b in enumerate(own)]
    pairs: dict[int, int] = {}
    for _, i, j in sorted(gaps):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs
