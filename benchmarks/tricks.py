"""What two tricks for speed buy: `python -m benchmarks.tricks`, on a quiet machine with two cores or more.

Each runs in turn with its plain alternative, which must give the same result. A row gives the median times, since
one of them acts on how often a thread is late, and the plain time over the trick's.
"""

import argparse
import time
from contextlib import nullcontext
from functools import partial
from statistics import median
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from benchmarks.solvers import planted
from loadmesh.compute import threads
from loadmesh.consensus import words
from loadmesh.consensus.schedule import plan_schedule
from loadmesh.consensus.weights import link_weights
from loadmesh.solvers.kmeans.assignment import Assignment
from loadmesh.solvers.kmeans.starts import best_of, seeds

SECONDS_A_ROW = 2.5
# Long enough for the other threads to fall asleep, as they do between a program's steps.
PAUSE_SECONDS = 0.005


def row(trick, case, plain_name, work, plain, per=1):
    """`work()` runs as it is, and inside the context `plain()`. Times are divided by `per`."""
    sides, times = (nullcontext, plain), ([], [])
    expected, end = work(), time.perf_counter() + SECONDS_A_ROW
    while time.perf_counter() < end or len(times[0]) < 5:
        for side, taken in zip(sides, times, strict=True):
            with side():
                time.sleep(PAUSE_SECONDS)
                start = time.perf_counter()
                result = work()
                taken.append(time.perf_counter() - start)
            np.testing.assert_array_equal(result, expected)
    ours, theirs = (1000 * median(taken) / per for taken in times)
    print(
        f"{trick:8} {case:38} {theirs / ours:5.2f}x | {ours:.3f} ms, {plain_name} {theirs:.3f} ms,",
        f"{len(times[0])} runs each",
        flush=True,
    )


def kmeans(n, d, k, starts):
    points = planted(n, d, k, separated=False)[0]
    first = seeds(points, k, np.random.default_rng(0), starts)
    return f"k-means {n:,} x {d}, K={k}, {starts} start(s)", lambda: best_of(points, first).centres


def woken_each_round():
    """Like any pool: the other threads are woken for a round, and waited for at its end."""
    tally = Assignment.tally
    return patch.object(Assignment, "tally", lambda self, centres, running, more=False: tally(self, centres, running))


def board():
    for shape in ((5_000, 12, 8, 10), (20_000, 12, 8, 1), (20_000, 48, 8, 10), (200_000, 12, 8, 1)):
        case, work = kmeans(*shape)
        row("board", case, "woken each round", work, woken_each_round)


def in_numpy(length):
    """The kernels of `consensus.words` with all their checks, for sums of `length` values."""
    factors = (np.arange(length) * 2654435762 | 1).astype(np.uint32)

    def seal(own, masks, sealed, value):
        sealed[:-1], sealed.view(np.uint32)[-1] = own, (int(own @ factors) + 1) & 0xFFFFFFFF
        sealed += masks.view(np.int32)
        value[:] = sealed

    def average(value, received, weights, step):
        theirs = received.reshape(len(weights), -1)
        if not np.abs(theirs).max() < 2.0**64:
            return int((np.abs(theirs) < 2.0**64).all(axis=1).argmin())
        value += weights @ (theirs - value) / step
        return -1

    def unseal(mean, sites, total):
        whole = np.rint(exact := mean * sites)
        if not (np.abs(exact - whole).max() < 0.25 and np.abs(whole).max() <= 2.0**31 * sites):
            return False
        total[:] = whole[:-1].astype(np.int64)
        return int(whole[-1]) & 0xFFFFFFFF == (int(total @ factors) + sites) & 0xFFFFFFFF

    return {step.__name__: step for step in (seal, average, unseal)}


def ring_sum(count, length, repeats):
    """A function that does every site's arithmetic for `repeats` global sums on a ring, with no network."""
    names, rng = [str(number) for number in range(count)], np.random.default_rng(0)
    links = list(zip(names, names[1:] + names[:1], strict=True))
    schedule, weights = plan_schedule(names, links), link_weights(links)
    pads = rng.integers(2**32, size=(count, length + 1), dtype=np.uint32)
    sites = [
        SimpleNamespace(
            own=rng.integers(2**32, size=length, dtype=np.uint32),
            masks=pads[number] - pads[number - 1],
            neighbours=list(map(int, weights[name])),
            weights=np.array(list(weights[name].values())),
            sealed=np.empty(length + 1, np.int32),
            value=np.empty(length + 1),
        )
        for number, name in enumerate(names)
    ]
    total = np.empty(length, np.uint32)

    def add():
        for _ in range(repeats):
            for site in sites:
                words.seal(site.own, site.masks, site.sealed, site.value)
            for step in schedule:
                sent = [site.value.tobytes() for site in sites]
                for site in sites:
                    received = np.frombuffer(b"".join([sent[other] for other in site.neighbours]))
                    assert words.average(site.value, received, site.weights, step) < 0
            for site in sites:
                assert words.unseal(site.value, count, total)
        return total.copy()

    np.testing.assert_array_equal(add(), sum(site.own for site in sites))
    return add


def sums():
    count, repeats = 6, 20
    for length in (52, 500, 5_000):
        case, plain = f"a site's part in a sum of {length:,} values", partial(patch.multiple, words, **in_numpy(length))
        row("words", case, "NumPy", ring_sum(count, length, repeats), plain, per=count * repeats)


def main():
    tricks = {"board": board, "words": sums}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="taken like the other parts, and not needed")
    parser.add_argument("--only", nargs="+", choices=tricks, default=tricks)
    chosen = parser.parse_args().only
    print(f"{threads.thread_count()} threads")
    for name in chosen:
        tricks[name]()


if __name__ == "__main__":
    main()
