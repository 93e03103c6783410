"""Tuning for a command that is over in a second or two."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """numba's imports make a great many objects that stay. Walking them, now and at exit, is a fifth of the run."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
