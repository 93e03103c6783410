"""Density peaks (Rodriguez and Laio, 2014), with a rule that counts them, and abstains where it cannot.

The paper picks the peaks from the decision graph by eye. Here there are two witnesses, and the one that sees
more peaks wins, as each is far likelier to miss a peak than to invent one:

- Valleys (see `valleys`) find compact clusters of any size and spread, in any number of dimensions.
- Summits are the points that lead in γ and have a dip on the way to their denser neighbour. They find winding
  and touching clusters in few dimensions. They count if γ drops sharply after them, or if the valleys have
  shown that there are clusters and give some evidence for these as well.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import Cloud, cloud
from loadmesh.solvers.kmeans.assignment import nearest
from loadmesh.solvers.peaks.decision_graph import DecisionGraph, decision_graph, density_at, pair_quantiles
from loadmesh.solvers.peaks.valleys import merge_unparted
from loadmesh.solvers.points import sample_rows

SAMPLE = 4000
MAX_SHARE = 0.8
CUTOFF_SHARES = (0.02, 0.01, 0.04, 0.08)  # of all pairs; the paper's comes first
FEW_DIMENSIONS = 8  # beyond this, those shares give much the same cutoff
VALLEY_EVIDENCE = 8.0
SUMMIT_EVIDENCE = 3.5
DIP = 0.9
SUMMIT_DENSITY = 6.0
# With no clusters, k·log(γ_k / γ_k+1) has about the same distribution for every k.
GAP_EVIDENCE = 4.5


@dataclass(frozen=True)
class Peaks:
    count: int | None  # None abstains
    labels: Ints  # of all points; all zero on abstention
    centres: Floats  # the peaks, which are rows of the data
    density: Floats  # the decision graph of the sampled points
    distance: Floats
    sampled: Ints  # their row numbers


class _Count(NamedTuple):
    graph: DecisionGraph
    peaks: Ints
    labels: Ints


def _summits(points: Cloud, graph: DecisionGraph) -> tuple[Ints, float]:
    """The summits, and γ of the last one over γ of the next point."""
    order, gamma = graph.ranked()
    steps = np.linspace(0, 1, 17, dtype=np.float32)[1:-1, None]
    count = 1
    for peak in order[1 : int(len(order) ** 0.5) + 1]:
        path = points.rows[peak] + steps * (points.rows[graph.parents[peak]] - points.rows[peak])
        others = graph.density[peak] - 1
        if others < SUMMIT_DENSITY or density_at(path, points, graph.cutoff_squared).min() > DIP * others:
            break
        count += 1
    return order[:count], gamma[count - 1] / (gamma[min(count, len(order) - 1)] + 1e-30)


def _farthest_from_denser(graph: DecisionGraph) -> Ints:
    """Ranking by distance alone gives a loose cluster the same chance as a tight one."""
    n = len(graph.parents)
    eligible = np.flatnonzero((graph.followers() >= max(5, n // 200)) | (graph.parents == np.arange(n)))
    order = np.lexsort((-graph.distance[eligible], graph.parents[eligible] != eligible))
    return eligible[order[: 2 * int(n**0.5)]]


def _parted(points: Cloud, graph: DecisionGraph, peaks: Ints, evidence: float) -> _Count:
    groups = graph.follow(peaks)
    owners = merge_unparted(points.rows, groups, groups[graph.parents[peaks]], evidence)
    kept, places = np.unique(owners, return_inverse=True)
    return _Count(graph, peaks[kept], places[groups])


def _along_a_line(rows: Floats) -> bool:
    """On a line, chance leaves gaps that pass for dips, and the valleys see all that there is to see."""
    offsets = rows[:: len(rows) // 500 + 1] - rows.mean(axis=0)
    variances = np.linalg.svd(offsets, compute_uv=False) ** 2
    return bool(variances[0] >= 0.85 * variances.sum())


def _count_peaks(points: Cloud, graphs: list[DecisionGraph]) -> _Count:
    best = _parted(points, graphs[0], _farthest_from_denser(graphs[0]), VALLEY_EVIDENCE)
    clustered = len(best.peaks) > 1
    if not clustered and _along_a_line(points.rows):
        return best
    for graph in graphs:
        peaks, gap = _summits(points, graph)
        if len(peaks) <= len(best.peaks):
            continue
        if gap > 3 and len(peaks) * np.log(gap) > GAP_EVIDENCE:
            best = _Count(graph, peaks, graph.follow(peaks))
        elif clustered and graph is graphs[0]:
            best = max(best, _parted(points, graph, peaks, SUMMIT_EVIDENCE), key=lambda count: len(count.peaks))
    return best


def find_peaks(
    points: Floats,
    rng: np.random.Generator,
    *,
    k: int | None = None,
    max_share: float = MAX_SHARE,
    max_samples: int = SAMPLE,
) -> Peaks:
    """Count and label the clusters of `points` (n, d), in time quadratic in `max_samples` and linear in n.

    One peak with over `max_share` of the points is one population with some strays, and no count. Given `k`,
    and another count or none, the peaks are the k highest in γ.
    """
    sampled = sample_rows(len(points), max(max_samples, k or 0), rng)
    sample = cloud(points[sampled])
    shares = CUTOFF_SHARES if points.shape[1] <= FEW_DIMENSIONS else CUTOFF_SHARES[:1]
    graphs = [decision_graph(sample, cutoff) for cutoff in pair_quantiles(sample, shares)]
    graph, peaks, labels = _count_peaks(sample, graphs)
    if k is not None and k != len(peaks):
        graph = graphs[0]
        peaks = graph.ranked()[0][:k]
        labels = graph.follow(peaks)
    if k is None and np.bincount(labels).max() > max_share * len(labels):
        peaks, labels = peaks[:1], np.zeros_like(labels)
    if len(sampled) < len(points):
        labels = labels[nearest(points, points[sampled])] if len(peaks) > 1 else np.zeros(len(points), np.intp)
    count = len(peaks) if len(peaks) > 1 else k
    return Peaks(count, labels, points[sampled[peaks]], graph.density, graph.distance * sample.unit, sampled)
