import threading

import pytest

from loadmesh.compute import threads
from loadmesh.compute.threads import in_parallel


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "_count", 3)


def test_items_are_worked_on_side_by_side_and_come_back_in_order():
    barrier = threading.Barrier(3, timeout=300)

    def work(item):
        barrier.wait()
        return item

    assert in_parallel(work, range(30)) == list(range(30))


def test_a_nested_call_ends():
    assert in_parallel(lambda n: sum(in_parallel(abs, range(n))), range(40)) == [n * (n - 1) // 2 for n in range(40)]


def test_the_error_is_the_first_items_even_if_a_later_one_fails_sooner():
    later_failed = threading.Event()

    def work(item):
        if item == 0:
            later_failed.wait(300)
        later_failed.set()
        raise IndexError(item)

    with pytest.raises(IndexError, match=r"^0$"):
        in_parallel(work, range(100))
