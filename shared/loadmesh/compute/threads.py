"""One plain thread pool for all kernels.

Work is cut into chunks whose bounds do not depend on the number of threads, and results come back in order,
so sums are the same bit for bit on any machine size. numba's own pools give neither that nor safety after a fork.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    return _count


def set_thread_count(count: int) -> None:
    global _count
    _count = max(1, count)


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "loadmesh-kernel")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def beside(work: Callable[..., None], *arguments: object) -> Future[None]:
    """Start `work` on one of the other threads, when one is free."""
    return _pool(_count - 1).submit(work, *arguments)


def recall(started: Iterable[Future[None]]) -> None:
    """Withdraw the work from `beside` that has not begun, and wait for the rest."""
    for work in started:
        if not work.cancel():
            work.result()


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`[work(item) for item in items]`, and so also the first item's error if several fail.

    The caller takes items too, and waits only for threads that have begun one, so a nested call cannot deadlock.
    """
    if _count == 1 or len(items) < 2:
        return [work(item) for item in items]
    todo = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}

    def take() -> None:
        with suppress(IndexError):
            while not errors:
                place, item = todo.popleft()
                try:
                    results[place] = work(item)
                except Exception as error:
                    errors[place] = error

    others = [beside(take) for _ in range(min(_count, len(items)) - 1)]
    try:
        take()
    finally:
        todo.clear()
        recall(others)
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(items))]


def over_chunks(work: Callable[[int, int], R], length: int, chunk: int) -> list[R]:
    """Call `work(start, stop)` for each chunk of `range(length)`."""
    return in_parallel(lambda start: work(start, min(start + chunk, length)), range(0, length, chunk))
