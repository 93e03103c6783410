"""What "the same as the release" means: all that it gave is still given, and more may be."""

import pytest

from tests.services import rows

# Fields that a later release may drop on purpose.
RETIRED = {"format_version"}


def assert_keeps(old, new, where=""):
    """JSON values: every field of `old` has the same value in `new`."""
    if isinstance(old, dict):
        for name in old.keys() - RETIRED:
            assert name in new, f"{where}/{name} is gone"
            assert_keeps(old[name], new[name], f"{where}/{name}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for number, pair in enumerate(zip(old, new, strict=True)):
            assert_keeps(*pair, f"{where}/{number}")
    else:
        assert new == old, where


def assert_same_labels(old_file, new_file, but=()):
    """The old columns come first. Distances are written to four places, and the last may differ between CPUs."""
    old, new = rows(old_file), rows(new_file)
    columns = [column for column in old[0] if column not in but]
    assert list(new[0])[: len(columns)] == columns
    for column in columns:
        was, now = ([row[column] for row in table] for table in (old, new))
        if column in ("distance", "margin"):
            was, now = pytest.approx(list(map(float, was)), abs=2e-4), list(map(float, now))
        assert now == was, column
