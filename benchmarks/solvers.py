"""The solvers beside their peers: `python -m benchmarks.solvers --peers PYTHON [--drawn SEED] [--million]`.

PYTHON has scikit-learn, scikit-learn-intelex, faiss-cpu, pydpc and tslearn. A row gives the least of
repeated times, the ratio to the fastest peer, and both sides' quality, computed here from the labels alone.
"""

import argparse
import json
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features

from benchmarks.solver_runs import LIBRARIES

TARGETS = {"kmeans": 2, "pso": 2, "peaks": 5, "deg": 5, "kkm": 5}

# oneDAL, behind intelex, has no such switch. On AMD it takes AVX2 by itself.
AVX2_ONLY = {
    "NUMBA_CPU_NAME": "znver3",
    "NUMBA_CPU_FEATURES": "",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_OPT_LEVEL": "AVX2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def instruction_set():
    has = get_host_cpu_features()
    return "AVX-512" if has.get("avx512f") else "AVX2" if has.get("avx2") else platform.machine()


class Job(NamedTuple):
    work: str
    name: str
    points: np.ndarray
    truth: np.ndarray | None
    arguments: dict


def planted(n, d, k, separated, dtype="float64"):
    """Unit Gaussians of unequal size, whose closest two centres are 10 apart or, if they overlap, 2."""
    rng = np.random.default_rng([n, d, k])
    centres, shares = rng.normal(size=(k, d)), rng.uniform(1, 2, k)
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
    centres *= (10 if separated else 2) / gaps[gaps > 0].min()
    truth = rng.choice(k, n, p=shares / shares.sum())
    points = rng.standard_normal((n, d))
    for column in range(d):
        points[:, column] += centres[truth, column]
    return points.astype(dtype, copy=False), truth


def generated(work, n, d, k, separated, dtype="float64"):
    from sklearn.neighbors import NearestNeighbors

    points, truth = planted(n, d, k, separated, dtype)
    arguments = {"k": k}
    if work == "deg":
        fifth = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(points[:500])[0][:, -1]
        arguments |= {"separated": separated, "radius": float(np.quantile(fifth, 0.9))}
    name = f"{n:,} x {d}, K={k}, {'separated' if separated else 'overlapping'}, {dtype}"
    return Job(work, name, points, truth, arguments)


def jobs(work):
    both, reals = (False, True), ("float64", "float32")
    if work == "kmeans":
        yield from (generated(work, 1_000_000, 12, k, False, real) for k, real in product((4, 16), reals))
        for (d, k), separated, real in product(((6, 3), (6, 64), (96, 3), (96, 64)), both, reals):
            yield generated(work, 200_000 if d == 6 else 50_000, d, k, separated, real)
        yield from (generated(work, *case) for case in ((2500, 60, 3, True, "float32"), (3000, 8, 4, True)))
        yield generated(work, 8000, 12, 8, False)
    elif work == "pso":
        from tests import data

        if data.DATA.exists():
            yield from (Job(work, f"London, K={k}", data.london_features(), None, {"k": k}) for k in (4, 12))
            yield Job(work, "D31, K=31", data.shape("D31")[0], None, {"k": 31})
        yield generated(work, 10_000, 6, 3, True)
        yield generated(work, 10_000, 96, 8, False, "float32")
        yield generated(work, 10_000, 6, 64, False)
    elif work == "deg":
        yield from (generated(work, 10_000, 12, 8, separated) for separated in both)
        yield generated(work, 10_000, 6, 3, True, "float32")
        yield generated(work, 10_000, 6, 64, True)
        yield from (generated(work, 10_000, d, k, True) for d, k in ((96, 32), (90, 3), (56, 8)))
    else:
        yield generated(work, 10_000, 12, 8 if work == "peaks" else 4, work == "peaks")
        yield generated(work, 10_000, 96, 16, True, "float32")


def drawn(work, seed):
    """Cases that nobody chose: size, features and K are log-uniform."""
    rng = np.random.default_rng([seed, list(TARGETS).index(work)])
    for _ in range({"kmeans": 40, "pso": 10, "deg": 10}.get(work, 2)):
        n, d, k = np.rint(np.exp(rng.uniform(np.log([2000, 6, 3]), np.log([400_000, 96, 64])))).astype(int).tolist()
        separated, real = bool(rng.integers(2)) or work == "peaks", str(rng.choice(["float64", "float32"]))
        yield generated(work, n if work == "kmeans" else 10_000, d, k, separated, real)


def quality(job, labels):
    """A measure's name and value, and the value beyond which a rival is clearly better."""
    from sklearn.metrics import adjusted_rand_score
    from sklearn.metrics.pairwise import rbf_kernel

    if job.work in ("peaks", "deg"):
        ari = adjusted_rand_score(job.truth, labels)
        return "ARI", ari, ari + 0.01
    points = job.points.astype(np.float64)
    groups = [points[labels == label] for label in np.unique(labels)]
    if job.work == "kkm":
        gamma = 1 / (2 * points.var(axis=0).sum())
        error = 1 - sum(rbf_kernel(group, gamma=gamma).sum() / len(group) for group in groups) / len(points)
    else:
        error = sum(len(group) * group.var(axis=0).sum() for group in groups) / len(points)
    return "error", error, error / 1.001


def row(job, results):
    peers = {name: result for name, result in results.items() if not name.startswith("loadmesh")}
    if not peers:
        print(f"{job.work:15} {job.name:44} no peer gave a result", flush=True)
        return
    fastest = min(peers, key=lambda name: peers[name]["seconds"])
    times = ", ".join(f"{name} {1000 * result['seconds']:.4g}" for name, result in peers.items())
    theirs = quality(job, peers[fastest]["labels"])[1]
    for name in sorted(results.keys() - peers.keys()):
        seconds = results[name]["seconds"]
        measure, ours, limit = quality(job, results[name]["labels"])
        ratio = peers[fastest]["seconds"] / seconds
        worse = theirs > limit if measure == "ARI" else theirs < limit
        verdict = "WORSE" if worse else "met" if ratio >= TARGETS[job.work] else "MISSED"
        print(
            f"{job.work + name.removeprefix('loadmesh'):15} {job.name:44} {1000 * seconds:7.2f} ms",
            f"{ratio:6.1f}x (target {TARGETS[job.work]}x) {verdict:6}",
            f"{measure} {ours:.5g} vs {theirs:.5g} | {times} ms",
            flush=True,
        )


def best_environment(python):
    """Tell old OpenBLAS builds, which do not know a new CPU, the kernel that NumPy's build picks."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    ask = "import numpy, threadpoolctl as t; print((*t.threadpool_info(), {})[0].get('architecture', ''))"
    core = subprocess.check_output([python, "-c", ask], env=clean, text=True).strip()
    return clean | ({"OPENBLAS_CORETYPE": core} if core else {})


def compare(todo, python, is_held):
    environment = best_environment(python) | (AVX2_ONLY if is_held else {})
    print(f"Instructions: {'held to AVX2' if is_held else instruction_set()}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "jobs.json").write_text(json.dumps([{"work": j.work, "arguments": j.arguments} for j in todo]))
        for number, job in enumerate(todo):
            np.save(folder / f"{number}.npy", job.points)
        for library in LIBRARIES:
            print(f"timing {library}", file=sys.stderr)
            interpreter = sys.executable if library == "loadmesh" else python
            script = Path(__file__).with_name("solver_runs.py")
            subprocess.run([interpreter, "-P", script, library, folder], env=environment, check=True)
        for number, job in enumerate(todo):
            files = sorted(folder.glob(f"{number}-*.npz"))
            row(job, {file.stem.partition("-")[2]: dict(np.load(file)) for file in files})


def on_a_million(solver, options, separated):
    from loadmesh.solvers.peaks.counting import find_peaks
    from loadmesh.solvers.registry import solve

    points, rng = planted(1_000_000, 12, 8, separated)[0], np.random.default_rng(0)
    start = time.perf_counter()
    k = find_peaks(points, rng).count if solver == "peaks" else solve(solver, points, None, rng, **options).k
    return k, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def million():
    from loadmesh.solvers.registry import SOLVERS

    runs = [(solver, {}) for solver in ("peaks", *SOLVERS)] + [("kkm", {"form": "trimmed"})]
    for (solver, options), separated in product(runs, (False, True)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            k, seconds, megabytes = process.submit(on_a_million, solver, options, separated).result()
        print(
            f"{' '.join([solver, *options.values()]):15} 1,000,000 x 12,",
            "separated  " if separated else "overlapping",
            f"chose K={k!s:4} {seconds:5.1f} s {megabytes:5.0f} MB (target 60 s, 2048 MB)",
            "met" if seconds < 60 and megabytes < 2048 else "MISSED",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="the interpreter that has the peers")
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--drawn", type=int, metavar="SEED", help="random cases in place of the fixed ones")
    parser.add_argument("--million", action="store_true", help="time and peak memory of each solver on 1 M x 12")
    parser.add_argument("--avx2", action="store_true", help="hold numba and the peers to AVX2")
    arguments = parser.parse_args()
    if not arguments.peers and not arguments.million:
        parser.error("give --peers, --million or both")
    if arguments.million:
        million()
    if arguments.peers:
        cases = jobs if arguments.drawn is None else partial(drawn, seed=arguments.drawn)
        compare([job for work in arguments.only for job in cases(work)], arguments.peers, arguments.avx2)


if __name__ == "__main__":
    main()
