"""Which groups of points are parted by a valley that chance does not explain.

Density estimates in a dozen dimensions are mostly noise, but along one line they are not. Two groups are
projected on the line through their means. If they were one hill, no stretch between them could be emptier
than both of their middles, so a likelihood ratio of counts measures the evidence against that.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.peaks.valley_test import STEPS, best_valley, mean_and_pulls


class _Group:
    def __init__(self, points: Floats) -> None:
        self.points, self.mean, self._pulls = points, np.zeros(points.shape[1]), np.empty(len(points))
        mean_and_pulls(points, self.mean[None], self._pulls)

    def along(self, line: Floats, towards_other: int) -> Floats:
        """Sorted places on the line, less each point's own pull on it, which in many dimensions fakes a gap."""
        return np.sort(np.einsum("ij,j->i", self.points, line) + towards_other * self._pulls)


def _evidence(a: _Group, b: _Group) -> float:
    line = (b.mean - a.mean).astype(np.float32)
    return float(best_valley(a.along(line, 1), b.along(line, -1), np.empty(STEPS, np.int64)))


def merge_unparted(points: Floats, groups: Ints, uphill: Ints, needed: float) -> Ints:
    """Merge groups that no valley parts; return the group that each one has become part of.

    A group is tested against the one `uphill` of it, and then against the two with the nearest means. Group
    0 is the top. Later groups go first, so that a hill is whole by the time that it is tested.
    """
    members = {group: _Group(points[groups == group]) for group in range(len(uphill))}
    means = np.array([group.mean for group in members.values()])
    owners = np.arange(len(uphill))
    untested = set(members)
    parted: set[tuple[int, int]] = set()
    while untested:
        group = max(untested)
        untested.remove(group)
        by_distance = np.argsort(np.square(means - means[group]).sum(axis=1))
        for other in map(int, (owners[uphill[group]], *by_distance[1:3])):
            into, gone = sorted((group, other))
            if into == gone or other not in members or (into, gone) in parted:
                continue
            if _evidence(members[into], members[gone]) >= needed:
                parted.add((into, gone))
                continue
            members[into] = _Group(np.concatenate([members[into].points, members.pop(gone).points]))
            means[into], means[gone] = members[into].mean, np.inf
            owners[owners == gone] = into
            parted = {pair for pair in parted if into not in pair}
            untested = set(members)
            break
    return owners
