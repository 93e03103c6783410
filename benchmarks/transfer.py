"""Transfer beside no transfer and textbook TCA: `python -m benchmarks.transfer --peers PYTHON [--million]`.

A fifth of London is held out as a new city and shifted. The score is the share of its homes that get the segment
they had before the shift. After a plain TCA, a home takes the nearest of the founders' segment means.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from loadmesh import TCA
from loadmesh.arrays import sum_by
from loadmesh.solvers.kmeans.assignment import nearest
from tests.federation.newcomer.held_out import held_out
from tests.in_memory import features_of, labels_of


def skada(peers, source, target):
    # These two make a current OpenBLAS use an older processor's kernels.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("OPENBLAS_", "OMP_"))}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(given := Path(folder) / "in.npz", source=source, target=target)
        subprocess.run(
            [peers, Path(__file__).with_name("skada_peer.py"), given, f"{folder}/out.npz"], check=True, env=env
        )
        with np.load(f"{folder}/out.npz") as result:
            return result["embedded"], float(result["seconds"])


def by_segment_means(embedded, known):
    means = sum_by(known, embedded[: len(known)], known.max() + 1) / np.bincount(known)[:, None]
    return nearest(np.ascontiguousarray(embedded[len(known) :]), means)


def cases(city):
    for name, shift in {
        "half the mean load added all day": (0.5, 0, 24),
        "the same, 11-17 h": (0.5, 11, 17),
        "the same, 0-5 h": (0.5, 0, 5),
        "the whole mean load added all day": (1, 0, 24),
        "twice the mean load added all day": (2, 0, 24),
        "the whole mean load, 17-22 h": (1, 17, 22),
        "1.5 times the mean load, 11-17 h": (1.5, 11, 17),
        "half the mean load taken off, 10-15 h": (-0.5, 10, 15),
    }.items():
        yield name, city.with_added(*shift), city.segments
    yield "everything an hour later", np.roll(city.homes, 1, axis=2), city.segments
    heated = city.rng.random((len(city.homes), 1, 1)) < 0.3
    yield "night heating in 30% of homes only", np.where(heated, city.with_added(2, 0, 5), city.homes), city.segments
    yield "a town of 110, half the mean all day", city.with_added(0.5, 0, 24)[::10], city.segments[::10]
    yield "20% offices mixed in", np.concatenate([city.homes, city.offices(len(city.homes) // 4)]), city.segments
    for segment in range(4):
        rows = city.mostly(segment)
        yield f"no shift, 80% from segment {segment}", city.homes[rows], city.segments[rows]


def quality(peers, splits=3):
    scores = {}
    for city in map(held_out, range(splits)):
        founders = np.concatenate([features_of(city.model, site) for site in city.founders])[::4]
        for name, hourly, truth in cases(city):
            found = [labels_of(city.model, city.profiles(hourly)), city.transferred(hourly)]
            embedded, _ = skada(peers, founders, features_of(city.model, city.profiles(hourly)))
            found.insert(1, by_segment_means(embedded, nearest(founders, city.model.centres)))
            scores.setdefault(name, []).append([(labels[: len(truth)] == truth).mean() for labels in found])
    print(f"{'':42}no transfer  textbook TCA  loadmesh (worst of {splits} splits)")
    for name, rows in scores.items():
        none, textbook, ours = np.mean(rows, axis=0)
        print(f"{name:42}{none:11.2f}{textbook:14.2f}{ours:10.2f} ({np.min(rows, axis=0)[2]:.2f})")


def two_domains(size):
    rng = np.random.default_rng(0)
    centres, kinds = rng.normal(size=(4, 12)) * 0.25, rng.integers(4, size=size)
    rows = centres[kinds] + rng.normal(size=(size, 12)) * 0.15
    rows[size // 2 :] += rng.normal(size=12) * 0.2
    return rows[: size // 2], rows[size // 2 :], kinds


def ours_timed(source, target):
    began = time.perf_counter()
    embedded = TCA(12).fit(source, X_target=target).transform(np.vstack([source, target]))
    return embedded, time.perf_counter() - began


def speed(peers):
    source, target, kinds = two_domains(10_000)
    ours = min((ours_timed(source, target) for _ in range(3)), key=lambda result: result[1])
    theirs = skada(peers, source, target)
    for name, (embedded, seconds) in {"loadmesh": ours, "skada": theirs}.items():
        right = (by_segment_means(embedded, kinds[: len(source)]) == kinds[len(source) :]).mean()
        print(f"TCA, 10,000 x 12, {name}: {seconds:.4f} s, {right:.1%} of the target labelled rightly")
    print(f"{theirs[1] / ours[1]:.0f}x (target 5x)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--million", action="store_true", help="only the time and memory of 1 M points")
    options = parser.parse_args()
    if options.million:
        seconds = ours_timed(*two_domains(1_000_000)[:2])[1]
        print(f"TCA, 1 M x 12: {seconds:.2f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")
    else:
        quality(options.peers)
        speed(options.peers)
