"""What a site remembers of each customer, so that a label changes only when habits have.

A customer's steady profile is half its latest four weeks and half its latest year, whether the earlier readings are
still in the files or only remembered here. Everything goes by that customer's own dates, and never by the number of
runs. A customer's first label in a generation comes from the period alone, as the fit saw it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loadmesh.analysis.kept import Kept, places
from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel
from loadmesh.features.profile_columns import COLUMNS, DAYS, FIRST, LAST, LATEST_DAYS, LEVEL, SEASONS
from loadmesh.features.profiles import PeriodProfiles, Profiles
from loadmesh.model.record import Model

REMEMBERED_DAYS = 365
_LATEST_WEIGHT = 0.5
_GENERATIONS_KEPT = 4
Bound = Floats | Ints | float


class Recalled(NamedTuple):
    profiles: Profiles
    prior: Ints  # each customer's label from before its latest readings, or −1
    earlier_weight: float = 0  # of readings from before the period, for the median customer


class Memory:
    """`profiles` are always those of the load's whole period."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def recall(self, model: Model, meter_ids: list[str], period: PeriodProfiles) -> Recalled:
        profiles, last = period.whole, period.whole.span[:, 1]
        _, prior = self._before(self._labels(model), meter_ids, last)
        # A rollback may have taken back a segment that a newcomer brought.
        prior = np.where(prior < model.k, prior, -1)
        if (prior < 0).all():
            return Recalled(profiles, prior)
        kept = self._pieces()
        owner, pieces = places(kept.meter_ids, meter_ids), kept.arrays["profiles"]

        def over(days: int, own: Profiles) -> Floats:
            earlier = _days_within(pieces, last[owner] - days + 1, profiles.span[owner, 0] - 1)
            sums = np.zeros((len(last), COLUMNS))
            _add(np.where(own.usable[:, None], own.values, profiles.values), None, np.arange(len(last)), sums)
            return _means(_add(pieces, earlier, owner, sums))

        year = over(REMEMBERED_DAYS, profiles)
        latest = over(LATEST_DAYS, period.latest)
        values = profiles.values.copy()
        values[:, :FIRST] = (_LATEST_WEIGHT * latest + (1 - _LATEST_WEIGHT) * year)[:, :FIRST]
        values[:, SEASONS] = year[:, SEASONS]
        own = [np.minimum(profiles.days / each[:, DAYS], 1) for each in (latest, year)]
        earlier_weight = np.median((prior >= 0) * (1 - _LATEST_WEIGHT * own[0] - (1 - _LATEST_WEIGHT) * own[1]))
        values[:, DAYS] = 1 / (_LATEST_WEIGHT**2 / latest[:, DAYS] + (1 - _LATEST_WEIGHT**2) / year[:, DAYS])
        return Recalled(
            Profiles(np.where(prior[:, None] < 0, profiles.values, values)), prior, round(float(earlier_weight), 2)
        )

    def keep(self, model: Model, meter_ids: list[str], profiles: Profiles, segments: Ints) -> None:
        """These readings replace whatever was remembered of their days."""
        self._keep_pieces(meter_ids, profiles)
        labels, last = self._labels(model), profiles.span[:, 1]
        dated = np.column_stack([*self._before(labels, meter_ids, last), last, segments])
        # Labels of an earlier period must not take the place of later ones.
        known = labels.of("dated", meter_ids)
        is_latest = last > np.maximum(known[:, 0], known[:, 2] - LATEST_DAYS // 2)
        now = Kept(meter_ids, {"dated": np.where(is_latest[:, None], dated, known).astype(np.int32)})
        absent = (places(labels.meter_ids, meter_ids) < 0) & (labels.arrays["dated"][:, 2] > _horizon(profiles))
        labels.only(absent).joined(now).write(self._labels_file(model))
        for old in sorted(self._folder.glob("labels-*.npz"), key=lambda path: path.stat().st_mtime)[
            :-_GENERATIONS_KEPT
        ]:
            old.unlink()

    def _labels_file(self, model: Model) -> Path:
        """A transferred site that becomes a founder starts afresh: its adapter's labels must not reach a run."""
        return self._folder / f"labels-{model.lineage}{'' if model.radius is None else '-transferred'}.npz"

    def _labels(self, model: Model) -> Kept:
        """For each customer, the last day of the readings and the label: of the labelling before last, and the last."""
        return Kept.read(self._labels_file(model)) or Kept([], {"dated": np.empty((0, 4), np.int32)})

    @staticmethod
    def _before(labels: Kept, meter_ids: Sequence[str], last: Ints) -> tuple[Ints, Ints]:
        known = labels.of("dated", meter_ids)
        older = np.where((last > known[:, 0])[:, None], known[:, :2], -1)
        day, label = np.where((last > known[:, 2])[:, None], known[:, 2:], older).T
        return day, label

    def _pieces(self) -> Kept:
        """Profiles of spans of days, of which no two of one customer overlap."""
        return Kept.read(self._folder / "profiles.npz") or Kept([], {"profiles": np.empty((0, COLUMNS), np.float32)})

    def _keep_pieces(self, meter_ids: list[str], profiles: Profiles) -> None:
        kept = self._pieces()
        owner = places(kept.meter_ids, meter_ids)
        first, last = np.where((owner < 0)[:, None], 2**23, profiles.span[owner]).T
        earlier, later = _within(kept, _horizon(profiles), first - 1), _within(kept, last + 1, np.inf)
        left = _by_month(earlier.joined(later), meter_ids, profiles.span[:, 1])
        left.joined(Kept(meter_ids, {"profiles": profiles.values})).write(self._folder / "profiles.npz")


def _horizon(profiles: Profiles) -> float:
    """What is older than this day weighs nothing for a customer with readings in the period, and is deleted."""
    return float(np.median(profiles.span[:, 1])) - 2 * REMEMBERED_DAYS


def _days_within(rows: Floats, first: Bound, last: Bound) -> Floats:
    """How many of each row's days of readings lie between those."""
    inside = (np.minimum(rows[:, LAST], last) - np.maximum(rows[:, FIRST], first) + 1).clip(min=0)
    return np.asarray(rows[:, DAYS] * inside / (rows[:, LAST] - rows[:, FIRST] + 1).clip(min=1), np.float32)


def _within(pieces: Kept, first: Bound, last: Bound) -> Kept:
    """Those that reach into these days, cut to them, and weighing that much less."""
    rows = pieces.arrays["profiles"]
    days = _days_within(rows, first, last)
    cut = pieces.only(stays := days > 0)
    dates = np.maximum(rows[:, FIRST], first), np.minimum(rows[:, LAST], last), days
    cut.arrays["profiles"][:, [FIRST, LAST, DAYS]] = np.column_stack(dates)[stays]
    return cut


def _add(rows: Floats, days: Floats | None, groups: Ints, sums: Floats) -> Floats:
    """Add each row by its energy to its group's sums, in which LEVEL and DAYS are the totals. Group −1 is none."""
    _add_rows(rows, rows[:, DAYS].copy() if days is None else days, groups, sums)
    return sums


@kernel("void(f4[:, ::1], f4[::1], i8[::1], f8[:, ::1])")
def _add_rows(rows: Floats, days: Floats, groups: Ints, sums: Floats) -> None:
    for row in range(len(rows)):
        if groups[row] >= 0 and days[row] > 0:
            own, energy = sums[groups[row]], np.float64(days[row]) * rows[row, LEVEL]
            for column in range(COLUMNS):
                own[column] += days[row] if column == DAYS else energy * (1 if column == LEVEL else rows[row, column])


def _means(sums: Floats) -> Floats:
    """In place: the profile that each group's readings would have together, with no dates."""
    energy, days = sums[:, LEVEL].copy(), sums[:, DAYS].copy()
    sums /= energy[:, None]
    sums[:, LEVEL], sums[:, DAYS] = energy / days, days
    return sums


def _by_month(pieces: Kept, meter_ids: Sequence[str], last: Ints) -> Kept:
    """A customer's pieces of one past month become one, or daily exports would leave hundreds."""
    rows, owner = pieces.arrays["profiles"], places(pieces.meter_ids, meter_ids)
    months = (rows[:, FIRST].astype(np.int64) + np.datetime64("0000-12-31")).astype("datetime64[M]").astype(np.int64)
    past = (owner >= 0) & (rows[:, LAST] < last[owner] - LATEST_DAYS)
    keys = np.where(past, owner * 2**20 + months % 2**20, -1 - np.arange(len(rows)))
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(rows):
        return pieces
    merged = _means(_add(rows, None, groups, np.zeros((len(firsts), COLUMNS)))).astype(np.float32)
    merged[:, FIRST], merged[:, LAST] = np.inf, -np.inf
    np.minimum.at(merged[:, FIRST], groups, rows[:, FIRST])
    np.maximum.at(merged[:, LAST], groups, rows[:, LAST])
    return Kept([pieces.meter_ids[row] for row in firsts.tolist()], {"profiles": merged})
