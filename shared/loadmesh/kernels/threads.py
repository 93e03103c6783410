"""One plain thread pool for all kernels.

Work is cut into chunks whose bounds do not depend on the number of threads, and results come back in order,
so sums are the same bit for bit on any machine size. numba's own pools give neither that nor safety after a fork.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_worker = threading.local()


def thread_count() -> int:
    return _count


def set_thread_count(count: int) -> None:
    global _count
    _count = max(1, count)


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "loadmesh-kernel", initializer=lambda: setattr(_worker, "inside", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`[work(item) for item in items]`, on the pool. A nested call stays on its thread, so it cannot deadlock."""
    if _count == 1 or len(items) < 2 or getattr(_worker, "inside", False):
        return [work(item) for item in items]
    if len(items) > _count:
        return list(_pool(_count).map(work, items))
    # One item for each thread, as in a round of k-means: the caller takes one, which saves waking it afterwards.
    others = [_pool(_count).submit(work, item) for item in items[1:]]
    try:
        return [work(items[0]), *(other.result() for other in others)]
    finally:
        wait(others)


def over_chunks(work: Callable[[int, int], R], length: int, chunk: int) -> list[R]:
    """Call `work(start, stop)` for each chunk of `range(length)`."""
    return in_parallel(lambda start: work(start, min(start + chunk, length)), range(0, length, chunk))
