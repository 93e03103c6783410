"""The Davies-Bouldin index from sums."""

import numpy as np

from loadmesh.arrays import Floats


def rms_davies_bouldin(counts: Floats, centres: Floats, within: Floats) -> float:
    """The index with each cluster's spread taken as its RMS radius, so that sums are enough to compute it."""
    spread = np.sqrt(within / counts)
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)
    ratios = np.divide(spread[:, None] + spread, apart, out=np.full_like(apart, np.inf), where=apart > 0)
    np.fill_diagonal(ratios, 0)
    return float(ratios.max(axis=1).mean())
