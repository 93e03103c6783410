"""How much a site's data has changed, in customers.

The difference between two totals is the sum of all changes. It hides one customer's only if enough others are
of a like size, so a trivial correction counts for next to nothing.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Ints
from loadmesh.features.profiles import COLUMNS, Profiles

# A profile that moved by this RMS, about as far as customers lie apart, counts as one whole customer.
_WHOLE_CUSTOMER = 0.3


def hash_ids(meter_ids: Sequence[str]) -> Ints:
    digests = b"".join(hashlib.blake2b(meter.encode(), digest_size=8).digest() for meter in meter_ids)
    return np.frombuffer(digests, "<u8")


def customers_changed(before: Profiles, before_ids: Ints, after: Profiles, after_ids: Ints) -> float:
    """Customers are paired by an identical profile, so that renaming changes nothing, and then by id."""
    old, new = _unpaired(_hash_profiles(before), _hash_profiles(after))
    _, in_old, in_new = np.intersect1d(before_ids[old], after_ids[new], return_indices=True)
    was, now = before[old[in_old]], after[new[in_new]]
    moved = np.square(was.week - now.week).mean(axis=1) + np.square(np.log(was.level / now.level))
    return max(len(old), len(new)) - len(in_old) + float(np.minimum(moved / _WHOLE_CUSTOMER**2, 1).sum())


def _hash_profiles(profiles: Profiles) -> Ints:
    """Equal profiles are numbered, so that each has a hash of its own."""
    hashes = np.zeros(len(profiles), np.uint64)
    for column in range(COLUMNS):
        hashes = (hashes ^ profiles.values[:, column].view(np.uint32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    order = np.argsort(hashes)
    hashes[order] += (np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])).astype(np.uint64)
    return hashes


def _unpaired(old: Ints, new: Ints) -> tuple[Ints, Ints]:
    return np.flatnonzero(~np.isin(old, new)), np.flatnonzero(~np.isin(new, old))
