"""The fewest exchanges that make average consensus exact.

With L = I - W, the step x <- x - Lx / s removes the part of x that belongs to L's eigenvalue s and keeps the
average. A schedule is a list of such s: all of L's distinct non-zero eigenvalues, or Chebyshev nodes over their
range. Plain consensus is s = 1 again and again.
"""

from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.consensus.weights import GRAIN, link_weights
from loadmesh.errors import InputError

MAX_STEPS = 2000
# The worst error in a sum of 32-bit words, as a share of the last bit. Rounding needs it under a half.
_TOLERANCE = 0.05


def plan_schedule(sites: Sequence[str], links: Sequence[tuple[str, str]]) -> list[float]:
    if len(sites) == 1:
        return []
    weights = link_weights(links)
    laplacian = -np.array([[weights[a].get(b, 0.0) for b in sites] for a in sites])
    np.fill_diagonal(laplacian, -laplacian.sum(axis=1))
    spectrum = np.linalg.eigvalsh(laplacian)[1:]
    # A rational eigenvalue, as a star's are, is a whole number of grains, and so can be had without the solver's error.
    whole = np.rint(spectrum / GRAIN) * GRAIN
    spectrum = np.where(np.abs(spectrum - whole) < 1e-13, whole, spectrum)
    candidates = [spectrum[np.append(True, np.diff(spectrum) > 1e-9)]]
    low, high = spectrum[0], spectrum[-1]
    if high - low > 1e-9:
        # Chebyshev's bound says how many nodes shrink every other eigenvalue's part far enough.
        shrink = _TOLERANCE / (2**31 * len(sites))
        least = np.arccosh(1 / shrink) / np.arccosh((high + low) / (high - low))
        for steps in {int(np.ceil(least * more)) for more in (1, 1.04, 1.08, 1.15, 1.3)}:
            if steps <= MAX_STEPS:
                angles = np.pi * (np.arange(steps) + 0.5) / steps
                candidates.append((high + low) / 2 + (high - low) / 2 * np.cos(angles))
    for candidate in sorted(candidates, key=len):
        schedule = _leja_order(candidate)
        if _worst_error(laplacian, schedule) < _TOLERANCE:
            return schedule
    raise InputError(
        f"These links stretch {len(sites)} sites too thinly for an exact sum. Allow more links between distant "
        "sites, or use the default topology.",
        code="disconnected",
    )


def _leja_order(nodes: Floats) -> list[float]:
    """Each node as far as possible from those before it, which keeps the values in between small."""
    order = [int(nodes.argmax())]
    score = np.zeros(len(nodes))
    with np.errstate(divide="ignore"):
        for _ in range(len(nodes) - 1):
            score += np.log(np.abs(nodes - nodes[order[-1]]))
            order.append(int(score.argmax()))
    return [float(node) for node in nodes[order]]


def _worst_error(laplacian: Floats, schedule: list[float]) -> float:
    """Multiply the schedule out, so that rounding counts too."""
    product: Floats = np.eye(len(laplacian))
    with np.errstate(over="ignore", invalid="ignore"):
        for step in schedule:
            product = product - laplacian @ product / step
        return float(2**31 * np.abs(len(product) * product - 1).sum(axis=1).max())
