"""Describing segments from sums over cohorts, and giving them their numbers."""

from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.consensus.totals import Quantity
from loadmesh.features.names import name_segments
from loadmesh.features.profiles import CURVE_BOUND
from loadmesh.features.vectors import INDEX_RANGES, INDICES, VECTOR_BOUND
from loadmesh.federation.cohorts import LOG_ENERGY_BOUND, Cohorts, sum_by
from loadmesh.model.record import Segment


def segment_sums(cohorts: Cohorts, labels: Ints, sizes: Ints) -> list[Quantity]:
    """`labels` are the cohorts' and `sizes` counts the customers' own. `describe` takes the totals."""
    k, weights = len(sizes), cohorts.weights
    shares = weights / cohorts.counts
    return [
        Quantity(sizes),
        Quantity(sum_by(labels, weights, k)),
        Quantity(sum_by(labels, cohorts.curves * shares[:, None], k), CURVE_BOUND),
        Quantity(sum_by(labels, cohorts.curve_squares * shares[:, None], k), CURVE_BOUND * CURVE_BOUND),
        Quantity(sum_by(labels, cohorts.log_energy * shares, k), LOG_ENERGY_BOUND),
        Quantity(sum_by(labels, cohorts.vectors[:, -INDICES:] * weights[:, None], k), VECTOR_BOUND),
    ]


def describe(totals: Sequence[Floats], min_size: int) -> list[Segment] | None:
    """None if a segment, or the cohorts that its curve comes from, would hold fewer than `min_size`."""
    sizes, counts, curves, curve_squares, log_energy, indices = totals
    if min(sizes.min(), counts.min()) < min_size:
        return None
    means = curves / counts[:, None]
    spreads = np.sqrt((curve_squares / counts[:, None] - means * means).clip(min=0))
    return [
        Segment(
            name=name,
            customers=int(sizes[i]),
            curve=means[i].round(5),
            spread=spreads[i].round(5),
            daily_kwh=float(f"{np.exp(log_energy[i] / counts[i]):.6g}"),
            indices=dict(zip(INDEX_RANGES, (indices[i] / counts[i]).round(5).tolist(), strict=True)),
        )
        for i, name in enumerate(name_segments(list(means)))
    ]


def numbering(segments: Sequence[Segment], previous: Sequence[Segment] = ()) -> Ints:
    """Segment i is to be `segments[order[i]]`: the one most like the previous model's i, or else by size."""
    by_size = np.argsort([-segment.customers for segment in segments], kind="stable")
    if not previous:
        return by_size
    from scipy.optimize import linear_sum_assignment

    cost = np.zeros((len(segments), len(segments)))
    for i, old in enumerate(previous[: len(segments)]):
        cost[i] = [np.square(old.curve - segments[j].curve).sum() for j in by_size]
    return by_size[linear_sum_assignment(cost)[1]]
