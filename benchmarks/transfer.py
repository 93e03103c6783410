"""Transfer beside no transfer and textbook TCA: `python -m benchmarks.transfer [PART] [--peers PYTHON]`.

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
from loadmesh.federation.customers import shifting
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


def quality(peers, epsilon, splits=3):
    scores = {}
    for city in (held_out(seed, epsilon) for seed in range(splits)):
        founders = np.concatenate([features_of(city.model, site) for site in city.founders])[::4]
        for name, hourly, truth in cases(city):
            found = [labels_of(city.model, city.profiles(hourly)), city.transferred(hourly)]
            if peers:
                embedded, _ = skada(peers, founders, features_of(city.model, city.profiles(hourly)))
                found.append(by_segment_means(embedded, nearest(founders, city.model.centres)))
            scores.setdefault(name, []).append([(labels[: len(truth)] == truth).mean() for labels in found])
    print(f"{epsilon or 'private':42} none  ours {'textbook TCA' * bool(peers)} (our worst of {splits} splits)")
    for name, rows in scores.items():
        print(f"{name:42}", *(f"{mean:.3f}" for mean in np.mean(rows, axis=0)), f"({np.min(rows, axis=0)[1]:.2f})")


def cities(epsilon, first_seed, models=5, each=20):
    """Cities of any size, mix and shift. "Counted" is by the shift that a private join publishes."""
    for data in ("london", "swiss"):
        kept, drafts = [], []
        for seed in range(first_seed, first_seed + models):
            held, rng = held_out(seed, epsilon, data), np.random.default_rng([seed, 16])
            for number in range(each):
                city = held.drawn(rng)
                (model, adapter), homes = held.joined(city.hourly, number), held.profiles(city.hourly)
                carries = None, adapter, shifting(model.transfers["0"].shift, model.transfers["0"].scale)
                kept.append([(labels_of(held.model, homes, carry) == city.segments).mean() for carry in carries])
                drafts.append(model.k > held.model.k)
                if min(kept[-1]) < kept[-1][0] - 0.02 or drafts[-1]:
                    print(
                        " ", seed, city.name, np.round(kept[-1], 2), adapter and adapter.evidence, "draft" * drafts[-1]
                    )
        none, gains = np.array(kept)[:, 0], np.array(kept)[:, 1:] - np.array(kept)[:, :1]
        print(f"{data}, {epsilon or 'private'}: {len(kept)} cities keep {none.mean():.3f}; {sum(drafts)} drafts")
        for name, gain in zip(("adapter", "counted")[: 1 if epsilon else 2], gains.T, strict=False):
            print(
                f"  {name}: keep {(none + gain).mean():.3f}, {gain.sum() / (1 - none).sum():.0%} of the loss won back; "
                f"worst {100 * gain.min():+.1f} points, {(gain < -0.02).sum()} more than 2 below"
            )


def new_segments(epsilon, first_seed, models=3, each=10):
    """20% offices among 1,000 customers, and cities that only have another mix."""
    for data in ("london", "swiss"):
        found, false = [], 0
        for seed in range(first_seed, first_seed + models):
            held, rng = held_out(seed, epsilon, data), np.random.default_rng([seed, 17])
            before = np.concatenate([labels_of(held.model, site) for site in held.founders])
            for noise in range(3):
                homes = held.mixed(800, np.bincount(held.segments, minlength=held.model.k), rng)
                model, adapter = held.joined(np.concatenate([homes, offices := held.offices(200)]), noise)
                after = np.concatenate([labels_of(model, site) for site in held.founders])
                holds = (labels_of(model, held.profiles(offices), adapter) == held.model.k).mean()
                found.append((model.k == held.model.k + 1, holds, (after == before).mean()))
            false += sum(held.joined(held.drawn(rng, True).hourly, n)[0].k > held.model.k for n in range(each))
        drafted = [row for row in found if row[0]]
        _, holds, keep = np.min(drafted or [(0, np.nan, np.nan)], axis=0)
        print(
            f"{data}, {epsilon or 'private'}: {len(drafted)} of {len(found)} drafts; the worst hold {holds:.1%} of "
            f"the offices and leave {keep:.1%} of the members; {false} drafts for {models * each} other mixes"
        )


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
    parser.add_argument("part", nargs="?", default="speed", choices=["speed", "million", "cases", "cities", "segments"])
    parser.add_argument("--peers", help="needed for `speed`, and adds textbook TCA to `cases`")
    parser.add_argument("--seed", type=int, default=20, help="of the first split for `cities` and `segments`")
    options = parser.parse_args()
    if options.part == "million":
        seconds = ours_timed(*two_domains(1_000_000)[:2])[1]
        print(f"TCA, 1 M x 12: {seconds:.2f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")
    elif options.part == "speed":
        speed(options.peers)
    else:
        for privacy in (None, "off"):
            if options.part == "cases":
                quality(options.peers, privacy)
            else:
                {"cities": cities, "segments": new_segments}[options.part](privacy, options.seed)
