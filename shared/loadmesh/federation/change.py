"""How much a site's data has changed, in customers.

The difference between two totals is the sum of all changes. It hides one customer's only if enough others are
of a like size, so a trivial correction counts for next to nothing.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.profiles import Profiles

# A profile that moved by this RMS, about as far as customers lie apart, counts as one whole customer.
_WHOLE_CUSTOMER = 0.3
# Five moves of this size blur a difference of sums about as much as a cohort's mean blurs its members.
_NEW_PROFILE = 0.1
_CLEARLY = 4


def hash_ids(meter_ids: Sequence[str]) -> Ints:
    digests = b"".join(hashlib.blake2b(meter.encode(), digest_size=8).digest() for meter in meter_ids)
    return np.frombuffer(digests, "<u8")


def customers_changed(before: Profiles, before_ids: Ints, after: Profiles, after_ids: Ints) -> float:
    old, new = _pairs(before, before_ids, after, after_ids)
    moved = _shape_moves(before.week[old], after.week[new]) + _level_moves(before.level[old], after.level[new])
    return max(len(before), len(after)) - len(old) + float(np.minimum(moved / _WHOLE_CUSTOMER**2, 1).sum())


def earlier_rows(before: Profiles, before_ids: Ints, after: Profiles, after_ids: Ints) -> Ints:
    """Each customer's row in `before`, or -1 if it is not there with much the same shape.

    The level does not count: in another unit, the same shapes would go into the sums. When everyone drifts, as
    with a few more days of data, all become new together. One by one, they would wear the cohorts down.
    """
    old, new = _pairs(before, before_ids, after, after_ids)
    moves = np.sqrt(_shape_moves(before.week[old], after.week[new]))
    drift = np.median(moves) if len(moves) else 0
    same = moves < (max(_NEW_PROFILE, _CLEARLY * drift) if drift < _NEW_PROFILE else _NEW_PROFILE / _CLEARLY)
    rows = np.full(len(after), -1)
    rows[new[same]] = old[same]
    return rows


def update_levels(profiles: Profiles, rows: Ints, levels: Floats) -> int:
    """Give those rows their new level where it has really changed, and count them."""
    changed = _level_moves(profiles.level[rows], levels) >= _NEW_PROFILE**2
    profiles.level[rows[changed]] = levels[changed]
    return int(changed.sum())


def hash_shapes(profiles: Profiles) -> Ints:
    """Equal shapes are numbered, so that each has a hash of its own."""
    hashes = np.zeros(len(profiles), np.uint64)
    for column in np.ascontiguousarray(profiles.week).view(np.uint64).T:
        hashes = (hashes ^ column) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    order = np.argsort(hashes, kind="stable")
    hashes[order] += (np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])).astype(np.uint64)
    return hashes


def _pairs(before: Profiles, before_ids: Ints, after: Profiles, after_ids: Ints) -> tuple[Ints, Ints]:
    """Customers are paired by both id and shape, then by shape, so that renaming changes nothing, then by id."""
    _, old, new = np.intersect1d(before_ids, after_ids, return_indices=True)
    same = (before.week[old] == after.week[new]).all(axis=1)
    pairs = [(old[same], new[same])]
    old, new = np.delete(np.arange(len(before)), old[same]), np.delete(np.arange(len(after)), new[same])
    for by_id in (False, True):
        keys = (before_ids[old], after_ids[new]) if by_id else (hash_shapes(before[old]), hash_shapes(after[new]))
        _, in_old, in_new = np.intersect1d(*keys, return_indices=True)
        pairs.append((old[in_old], new[in_new]))
        old, new = np.delete(old, in_old), np.delete(new, in_new)
    return np.concatenate([old for old, _ in pairs]), np.concatenate([new for _, new in pairs])


def _shape_moves(before: Floats, after: Floats) -> Floats:
    return np.square(before - after).mean(axis=1)


def _level_moves(before: Floats, after: Floats) -> Floats:
    return np.square(np.log(before / after))
