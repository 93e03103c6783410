"""What every solver returns."""

from typing import Any, NamedTuple

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.rules import Rule


class Solution(NamedTuple):
    labels: Ints  # 0 to k-1, none empty
    k: int
    k_source: str
    k_note: str
    centres: Floats  # the clusters' means
    rule: Rule
    details: dict[str, Any]  # plain values, ready for JSON
