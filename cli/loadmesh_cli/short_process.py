"""Tuning for a command that is over in a second or two."""

import gc


def collect_garbage_rarely() -> None:
    """numba's imports make a great many objects that stay. Walking them is a fifth of the run."""
    gc.set_threshold(1_000_000)
