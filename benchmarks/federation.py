"""The federation beside Flower: `python -m benchmarks.federation --peers PYTHON [--million]`."""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
from sklearn.cluster import KMeans, kmeans_plusplus

from benchmarks.bare_mesh import bare_round_seconds
from loadmesh.solvers.kmeans.assignment import nearest
from loadmesh_cli.simulation.synthetic import City, generate_load, write_readings
from tests.data import real
from tests.services import LOADMESH, Deployment, loadmesh, rows

REPEATS = 5


def simulate(files, out, *flags):
    began = time.perf_counter()
    loadmesh("simulate", *files, "--out", out, *flags)
    return time.perf_counter() - began


def flower(peers, how, folder, rounds):
    """Seconds until the result is printed: Flower's slow shutdown is not counted."""
    began = time.perf_counter()
    command = [peers, Path(__file__).with_name("flower_peer.py"), how, folder, str(rounds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as peer:
        return json.loads(peer.stdout.readline()) | {"seconds": time.perf_counter() - began}


def features_in(out):
    tables = [pq.read_table(path).drop(["meter_id"]) for path in sorted(out.glob("sites/*/features.parquet"))]
    return [np.column_stack(table.columns) for table in tables]


def errors_of(out):
    """The model's squared error, and pooled scikit-learn's best of 100 starts."""
    features = np.concatenate(features_in(out))
    centres = np.array(json.loads((out / "model.json").read_text())["centres"])
    best = KMeans(len(centres), n_init=100, random_state=0).fit(features).inertia_
    return np.square(features - centres[nearest(features, centres)]).sum(), best


def error_of_labels(folder, out):
    """Of the peer's labels, on our features. A customer that it lacks goes to its nearest segment."""
    theirs = {row["meter_id"]: int(row["segment"]) for path in folder.glob("*.csv") for row in rows(path)}
    ids = [row["meter_id"] for path in sorted(out.glob("sites/*/labels.csv")) for row in rows(path)]
    labels, features = np.array([theirs.get(meter, -1) for meter in ids]), np.concatenate(features_in(out))
    assert (labels >= 0).mean() > 0.99
    centres = np.array([features[labels == label].mean(axis=0) for label in range(4)])
    return np.square(features - centres[np.where(labels < 0, nearest(features, centres), labels)]).sum()


def round_seconds(files, folder, topology):
    """The median round of ten runs; the best of three such, as for Flower."""
    folder.mkdir()
    with Deployment(folder) as federation:
        for file in files:
            federation.add(
                file.stem, "--budget", "off", data=file, command=[sys.executable, "-m", "benchmarks.timed_node"]
            )
        federation.settle()
        for seed in [*range(10)] * 3:
            federation.run(k=4, epsilon=None, refit=True, seed=seed, topology=topology)
            federation.settle()
        lines = [line.split()[1:] for line in federation.nodes[files[0].stem].log.splitlines() if line[:6] == "rounds"]
    runs = [np.diff(np.array(line, float)) for line in lines]
    return min(np.median(np.concatenate(runs[first : first + 10])) for first in (0, 10, 20))


def watched(files, out):
    """Seconds, and the peak resident and private memory of the largest node, in bytes."""
    began, resident, private = time.perf_counter(), 0, 0
    with psutil.Popen(
        [*LOADMESH, "simulate", *files, "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as parent:
        while parent.poll() is None:
            with contextlib.suppress(psutil.Error):
                for node in sorted(parent.children(), key=lambda child: child.pid)[1:]:
                    memory = node.memory_full_info()
                    resident, private = max(resident, memory.rss), max(private, memory.uss)
            time.sleep(0.05 if time.perf_counter() - began < 5 else 0.5)
    assert parent.returncode == 0
    return time.perf_counter() - began, resident, private


def print_traffic(name, out):
    run = json.loads((out / "run.json").read_text())
    sums, sent = run["global_sums"], run["bytes_sent"]
    print(f"{name}: K = {run['k']}, {sums} global sums, {sent / 1e6:.2f} MB, {sent / sums / 1e3:.0f} kB a sum")


def london(peers, work):
    files, ready = real("london/*.parquet"), work / "features"
    simulate(files, work / "out", "--k", 4)
    ready.mkdir()
    for number, features in enumerate(sites := features_in(work / "out")):
        np.save(ready / f"{number}.npy", features)
    np.savez(ready / "starts.npz", starts=kmeans_plusplus(max(sites, key=len), 4, random_state=0)[0])

    (raw := work / "raw").mkdir()
    for file in files:
        (raw / file.name).symlink_to(file)

    peers_jobs = {("apart", ready): "", ("forked", ready): " (target 1.4x)", ("forked", raw): " (target 2x)"}
    ours, theirs = [], {job: [] for job in peers_jobs}
    for _ in range(REPEATS):
        ours.append(simulate(files, work / "out", "--k", 4))
        for job, results in theirs.items():
            results.append(flower(peers, *job, 0))
    error, best = errors_of(work / "out")
    print(f"Launch to result, from raw readings: {min(ours):.2f} s, error {error / best - 1:+.3%} over pooled")
    for (how, folder), results in theirs.items():
        seconds = min(result["seconds"] for result in results)
        excess = (error_of_labels(raw, work / "out") if folder == raw else results[0]["error"]) / best - 1
        print(
            f"  Flower, {how}, from {'raw readings' if folder == raw else 'features'}: {seconds:.2f} s, "
            f"error {excess:+.3%}; {seconds / min(ours):.2f}x{peers_jobs[how, folder]}"
        )
    print_traffic("London (target: 0.26 MB)", work / "out")
    simulate(files, work / "exact", "--k", 4, "--epsilon", "off")
    print(f"With --epsilon off: error {np.divide(*errors_of(work / 'exact')) - 1:+.3%} over pooled")
    _, resident, private = watched(files, work / "out")
    print(f"Largest node: {resident / 1e6:.0f} MB resident, {private / 1e6:.0f} MB of it private")

    peer = min(flower(peers, "forked", ready, 300)["round_seconds"] for _ in range(3))
    print(f"One round, Flower (one start, no TLS, no masks): {peer * 1e3:.2f} ms")
    print(f"  bare gRPC with TLS, complete graph, no computing: {bare_round_seconds() * 1e3:.2f} ms")
    for topology in ("complete", "star"):
        own = round_seconds(files, work / topology, topology)
        print(f"  loadmesh, {topology} (TLS, masks and noise): {own * 1e3:.2f} ms; {peer / own:.2f}x (target 2.2x)")


def generated(work, sites, customers, days):
    folder = work / f"{sites}x{customers}"
    for number in range(sites):
        load, _ = generate_load(City(customers, 60), days, np.random.default_rng(number))
        write_readings(folder / f"site-{number}.parquet", str(number), load)
    seconds, resident, _ = watched(sorted(folder.glob("*.parquet")), folder / "out")
    print_traffic(name := f"{sites} sites x {customers:,} customers x {days} days, hourly", folder / "out")
    size = (folder / "out" / "report.html").stat().st_size
    print(f"{name}: {seconds:.1f} s, largest node {resident / 1e6:.0f} MB, report {size / 1e6:.2f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--million", action="store_true", help="only 10 sites of 100,000 customers (2 GB of files)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.million:
            generated(Path(name), 10, 100_000, 28)
        else:
            london(options.peers, Path(name))
            generated(Path(name), 6, 200, 14)
            generated(Path(name), 6, 20_000, 14)
