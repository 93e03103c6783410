"""Which groups of points are parted by a valley that chance does not explain.

Density estimates in a dozen dimensions are mostly noise, but along one line they are not. Two groups are
projected on the line through their means. If they were one hill, no stretch between them could be emptier
than both of their middles, so a likelihood ratio of counts measures the evidence against that.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints

_GRID = np.linspace(0, 1, 17)[1:-1]
_FROM, _TO = np.triu_indices(len(_GRID), 1)
_WIDTHS = np.array([0.4, 0.7, 1.0, 1.5])


class _Group:
    def __init__(self, points: Floats) -> None:
        self.points, self.mean = points, points.mean(axis=0)
        offsets = points - self.mean
        self._pull = np.einsum("ij,ij->i", offsets, offsets) / len(points)

    def along(self, line: Floats, towards_other: int) -> Floats:
        """Sorted places on the line, less each point's own pull on it, which in many dimensions fakes a gap."""
        return np.sort(np.einsum("ij,j->i", self.points, line) + towards_other * self._pull)


def _evidence(a: _Group, b: _Group) -> float:
    """The log-likelihood ratio for the best valley against the weaker of the two hills."""
    line = b.mean - a.mean
    sides = [a.along(line, 1), b.along(line, -1)]
    tops = np.array([side[len(side) // 2] for side in sides])
    span = tops[1] - tops[0]
    if not span > 0:
        return 0.0
    places = np.sort(np.concatenate(sides))
    spreads = np.array([side[3 * len(side) // 4] - side[len(side) // 4] for side in sides]) / 1.35
    reach = np.maximum(spreads, span / 50)[:, None] * _WIDTHS
    hill = np.searchsorted(places, tops[:, None] + reach) - np.searchsorted(places, tops[:, None] - reach)
    below = np.searchsorted(places, tops[0] + span * _GRID)
    valley, valley_width = below[_TO] - below[_FROM], span * (_GRID[_TO] - _GRID[_FROM])
    hill, hill_width = hill[:, :, None] + 1e-9, 2 * reach[:, :, None]
    level = (hill + valley) / (hill_width + valley_width)
    ratio = hill * np.log(hill / hill_width / level) + valley * np.log((valley + 1e-9) / valley_width / level)
    room = span * np.array([_GRID[_FROM], 1 - _GRID[_TO]])
    valid = (hill / hill_width > level) & (reach[:, :, None] <= room[:, None, :])
    return float(np.where(valid, ratio, 0).max(axis=1).min(axis=0).max())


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
