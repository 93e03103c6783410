"""Metropolis weights: symmetric and doubly stochastic, from the degrees at a link's two ends alone."""

from collections import Counter
from collections.abc import Sequence

# Weights are rounded down to multiples of this, so that a weighted sum of 32-bit words is exact in float64.
# A star's second step multiplies the rounding of its first by the square of the number of sites.
GRAIN = 2.0**-20


def link_weights(links: Sequence[tuple[str, str]]) -> dict[str, dict[str, float]]:
    """`weights[site][neighbour]`. What is left of 1 is the site's weight for its own value."""
    degree = Counter(site for link in links for site in link)
    weights: dict[str, dict[str, float]] = {site: {} for site in degree}
    for a, b in links:
        weights[a][b] = weights[b][a] = 1 / GRAIN // (1 + max(degree[a], degree[b])) * GRAIN
    return weights
