"""A site's customers, split into cohorts before anything is sent.

The split depends on the profiles and the floor alone. Were it to follow a seed, K or a feature setting, the
totals of a few runs would cut across each other's cohorts and single customers out.
"""

from dataclasses import dataclass

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.compute.threads import over_chunks
from loadmesh.errors import InputError
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.extraction import own_basis
from loadmesh.features.profiles import PeriodProfiles, Profiles
from loadmesh.features.vectors import vectors
from loadmesh.federation.cohort_kernels import best_cuts, project_spans, swap_members
from loadmesh.limits import MIN_CUSTOMERS

_NEIGHBOURS = 12
_COHORTS_IN_BLOCK = 512


@dataclass(frozen=True)
class Snapshot:
    """Everything that a site sends is computed from this. It holds no meter id.

    Rows are in cohort order: cohort i is `starts[i]:starts[i + 1]`.
    """

    profiles: PeriodProfiles
    starts: Ints
    source_bytes: int = 0

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def sums(self, values: Floats | Bools) -> Floats:
        """One row for each cohort, from one row for each customer."""
        return np.add.reduceat(values, self.starts[:-1], dtype=np.float64)

    def means(self, values: Floats) -> Floats:
        return self.sums(values) / self.sizes[:, None]

    def sample(self, cohorts: int) -> "Snapshot":
        """At most so many whole cohorts, evenly spread."""
        if len(self.sizes) <= cohorts:
            return self
        chosen = np.zeros(len(self.sizes), bool)
        chosen[np.linspace(0, len(chosen) - 1, cohorts).astype(int)] = True
        rows = np.repeat(chosen, self.sizes)
        profiles = PeriodProfiles(*(part[rows] for part in self.profiles))
        return Snapshot(profiles, np.append(0, self.sizes[chosen].cumsum()))

    def merged(self, floor: int) -> "Snapshot":
        """With neighbouring cohorts joined until each reaches `floor`."""
        if self.sizes.min() >= floor:
            return self
        return Snapshot(self.profiles, merged_starts(self.starts, floor), self.source_bytes)


def merged_starts(starts: Ints, floor: int) -> Ints:
    require_enough(int(starts[-1]), floor)
    kept = [0]
    for start in starts.tolist():
        if start - kept[-1] >= floor:
            kept.append(start)
    return np.array([*kept[:-1], starts[-1]])


def take_snapshot(profiles: PeriodProfiles, floor: int) -> Snapshot:
    order, starts = order_by_cohort(profiles.whole, floor)
    return Snapshot(PeriodProfiles(*(part[order] for part in profiles)), starts)


def order_by_cohort(profiles: Profiles, floor: int) -> tuple[Ints, Ints]:
    require_enough(len(profiles), floor)
    if floor == 1:
        return np.arange(len(profiles)), np.arange(len(profiles) + 1)
    return form_cohorts(cohort_space(profiles), floor)


def cohort_space(profiles: Profiles) -> Floats:
    """The points whose distances say which customers are similar."""
    own = vectors(profiles, FeatureSettings())
    return _stressing_main_axes(own_basis(own, FeatureSettings()).project(own))


def _stressing_main_axes(points: Floats) -> Floats:
    """Borders between segments cut across the main axes, so cohorts that are tight along those straddle fewer.

    The cap keeps one dominant axis, such as electric heating, from being all that counts.
    """
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return points @ (axes * np.sqrt(variances.clip(0, 2 * abs(variances.mean()))))


def require_enough(customers: int, floor: int = 1) -> None:
    if customers < max(MIN_CUSTOMERS, floor):
        raise InputError(
            f"There are {customers} usable customers, and a site needs at least {max(MIN_CUSTOMERS, floor)}. "
            "`loadmesh inspect` shows which meters were set aside and why.",
            code="too_few_customers",
        )


def form_cohorts(points: Floats, floor: int) -> tuple[Ints, Ints]:
    """An order of the rows, and where each cohort of `floor` or more similar rows starts in it."""
    order = np.arange(len(points), dtype=np.int64)
    starts = np.array([0, len(points)], np.int64)
    along = np.zeros(len(points))
    while (large := np.diff(starts) >= 2 * floor).any():
        bounds = np.column_stack([starts[:-1], starts[1:]])[large].ravel()
        project_spans(points, order, bounds, along)
        # One sort orders every span within itself: the span's number outweighs any position.
        span = np.repeat(np.arange(len(large)), np.diff(starts))
        within = np.argsort(span + along / (2.5 * np.abs(along).max() + 1e-300), kind="stable")
        order, along = order[within], along[within]
        cuts = np.empty(len(bounds) // 2, np.int64)
        best_cuts(along, bounds, floor, cuts)
        starts = np.sort(np.concatenate([starts, cuts]))
    means = np.add.reduceat(points[order], starts[:-1]) / np.diff(starts)[:, None]

    def improve(first: int, last: int) -> None:
        block = means[first:last]
        apart = np.einsum("ij,ij->i", block, block) - 2 * block @ block.T
        count = min(_NEIGHBOURS, len(block))
        neighbours = np.sort(np.argpartition(apart, count - 1, axis=1)[:, :count], axis=1)
        swap_members(points, order, starts[first : last + 1], block, np.ascontiguousarray(neighbours))

    over_chunks(improve, len(means), _COHORTS_IN_BLOCK)
    return order, starts
