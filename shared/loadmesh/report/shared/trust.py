"""How far the segments can be trusted: the choice of K, separation and repeatability."""

from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Ints
from loadmesh.model.record import Model, SweepPoint
from loadmesh.report.page.blocks import Block, Chart, Column, Note, Section, Table, paired
from loadmesh.report.page.wording import members, percent
from loadmesh.report.shared.choice import sweep_chart
from loadmesh.report.shared.privacy import noise_table
from loadmesh.report.shared.segments import ERRORS_SHOWN
from loadmesh.solvers.rules import NearestCentre

# A point is near a border if its own centre is less than this many tenths closer than the next.
BORDER_TENTHS = 2
_CONTINUUM = 0.12
_UNSTABLE = 0.7
_MOST_MATRIX = 8
_MOST_ROWS = 12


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


def verdict(model: Model, whose: str = "") -> Note | None:
    noun, near, repeated = members(model), border_share(model), repeat_share(model)
    if model.k == 1:
        return Note("One segment", f"All {noun} are in one segment, so there are no borders to judge.")
    if near is None:
        return None
    share = (f"About {percent(near)}" if near > 0.005 else "Hardly any") if model.privacy else percent(near)
    evidence = f"{share} of the {noun}{whose} lie near a border between two segments"
    if repeated is not None:
        evidence += f", and {percent(repeated)} get the same segment in both halves of the period"
    if blurred := _blurred(model):
        advice = "For clearer ones, choose fewer segments, add sites or customers, or agree on a higher ε."
        which = f"segment {blurred[0]}" if len(blurred) == 1 else f"{len(blurred)} of the {model.k} segments"
        return Note(f"The noise blurs {which}", f"{advice} {evidence}.", "caution")
    if near >= _CONTINUUM and not isinstance(model.rule, NearestCentre | None):
        advice = "This solver does not divide by the nearest centre, so that figure may overstate it. See the map."
        return Note("The borders may be soft", f"{evidence}. {advice}", "caution")
    if near >= _CONTINUUM:
        advice = "The segments are useful divisions, not natural types."
        return Note("A continuum, with soft borders", f"{evidence}. {advice}", "caution")
    if repeated is not None and repeated < _UNSTABLE:
        advice = "Behaviour changed during the period, or the period is too short to show it."
        return Note("The segments are distinct, but many change between them", f"{evidence}. {advice}", "caution")
    return Note("The segments are distinct", f"{evidence}.", "good")


def _blurred(model: Model) -> list[int]:
    """Where the noise is as large as what tells the segments apart, they say more of it than of the customers."""
    curves = np.array([segment.curve for segment in model.segments])
    if not (model.privacy and curves.size):
        return []
    apart = np.sqrt(np.square(curves[:, None] - curves).mean(axis=2)) + np.diag(np.full(model.k, np.inf))
    return [
        i
        for i, segment in enumerate(model.segments)
        if apart[i].min() < segment.curve_error or segment.customers < 2 * ERRORS_SHOWN * segment.customers_error
    ]


def trust_section(model: Model, own: SweepPoint | None, first: Sequence[Block | None] = ()) -> Section:
    """`own` has the model's own figures for the sweep, if they are known."""
    blocks: list[Block] = [Note("How the number of segments, K, was chosen", model.choice.note)]
    if not model.evidence.converged:
        blocks.append(Note("Not converged", "The solver stopped at its limit of rounds. Try another seed.", "caution"))
    blocks += paired([sweep_chart(model, own), _separation(model), _repeats(model), noise_table(model)])
    lead = "Clustering always returns segments. These checks show how much the data supports this particular set."
    return Section(
        "trust", "Confidence", "How far to trust it", lead, [*(block for block in first if block is not None), *blocks]
    )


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
    return Chart("Separation", f"The blue bars are the {percent(near)} near a border. Further right is clearer.", spec)


def _repeats(model: Model) -> Table | None:
    if model.k == 1 or (repeated := repeat_share(model)) is None:
        return None
    table = np.array(model.evidence.repeats)
    rows = [[count / sum(row) if sum(row) else None for count in row] for row in table.tolist()]
    columns = [Column(f"Then {s.name}", "heat", [row[j] for row in rows], j) for j, s in enumerate(model.segments)]
    if model.k > _MOST_MATRIX:
        columns = [Column("Same in the second half", "bar", [row[i] for i, row in enumerate(rows)])]
    caption = (
        f"Each half of the period is labelled on its own: {percent(repeated)} stay. The adjusted Rand index is "
        f"{adjusted_rand(table):.2f}, where 0 is chance and 1 full agreement."
    )
    caption += " Small counts are lost in the noise." * bool(model.privacy)
    first = Column("In the first half", "segment", range(model.k))
    return Table("Do the segments repeat?", caption, [first, *columns], "half", shown=_MOST_ROWS)
