"""Whole processes beside an analyst's script: `python -m benchmarks.analyst --peers PYTHON [--copies 1 20]`.

PYTHON has pandas, pyarrow and scikit-learn. Times are the least of several runs, from launch to exit, with the
file in the page cache and the kernels compiled. Twenty copies of London take 5 GB of temporary disk,
and the script then needs over 12 GB of memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from sklearn.metrics import adjusted_rand_score

from benchmarks.reading import LONDON

LOADMESH = Path(sys.executable).with_name("loadmesh")
TARGETS = {1: 3, 20: 8}
VERSIONS = "import pandas, sklearn; print(f'pandas {pandas.__version__} + scikit-learn {sklearn.__version__}')"


def pooled_csv(source, path, copies):
    """Each further copy has new ids and 10% of noise on every reading, so that no two customers are the same."""
    rows = pa.concat_tables(map(pa.parquet.read_table, sorted(source.glob("*.parquet"))))
    ids, stamps = rows["meter_id"].cast(pa.string()), rows["timestamp"].cast(pa.timestamp("s")).cast(pa.string())
    kwh, rng = rows["kwh"].to_numpy().astype(np.float64), np.random.default_rng(0)
    with path.open("wb") as file:
        for copy in range(copies):
            columns = {
                "meter_id": pc.binary_join_element_wise(ids, str(copy), "-") if copy else ids,
                "timestamp": stamps,
                "kwh": (kwh * (rng.uniform(0.9, 1.1, len(kwh)) if copy else 1)).round(3),
            }
            pa.csv.write_csv(
                pa.table(columns), file, pa.csv.WriteOptions(include_header=not copy, quoting_style="none")
            )
    return len(rows) * copies


def clocks():
    times = os.times()
    return np.array([time.perf_counter(), times.children_user + times.children_system])


def timed(*command):
    """Seconds on the clock and on the processors."""
    start = clocks()
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if finished.returncode:
        sys.exit(f"{command[:2]} ended with {finished.returncode}:\n{finished.stderr}")
    return clocks() - start


def labels_in(path):
    table = pa.csv.read_csv(path)
    return dict(zip(table["meter_id"].to_pylist(), table["segment"].to_pylist(), strict=True))


def squared_error(features, labels):
    return sum(features[labels == label].var(axis=0).sum() * (labels == label).sum() for label in set(labels))


def check_quality(path, out, their_file):
    """Both sets of labels on the same features and customers, at the script's K."""
    theirs, site = labels_in(their_file), out / "sites" / path.stem
    their_k, our_k = len(set(theirs.values())), len(set(labels_in(site / "labels.csv").values()))
    if their_k != our_k:
        timed(LOADMESH, "cluster", path, "--out", out, "--k", their_k)
    ours, table = labels_in(site / "labels.csv"), pa.parquet.read_table(site / "features.parquet")
    table = table.filter(pc.is_in(table["meter_id"], pa.array(list(theirs))))
    ids, features = table["meter_id"].to_pylist(), np.column_stack(table.columns[1:])
    both = [np.array([labels[meter] for meter in ids]) for labels in (ours, theirs)]
    ratio = squared_error(features, both[0]) / squared_error(features, both[1])
    print(
        f"  K = {our_k} and {their_k}; at {their_k}, on {len(ids):,} shared customers, ARI "
        f"{adjusted_rand_score(*both):.3f} and our squared error is {ratio:.4f} of the script's"
    )
    if ratio > 1.001 or len(ids) < 0.99 * max(len(ours), len(theirs)):
        sys.exit("loadmesh's result is the worse one, or the two cover other customers")


def compare(python, source, copies, repeats, folder):
    path, out, their_file = folder / "pooled.csv", folder / "out", folder / "theirs.csv"
    readings = pooled_csv(source, path, copies)
    print(f"London × {copies}: {readings:,} readings, {path.stat().st_size / 1e9:.2f} GB of CSV")
    commands = [(LOADMESH, "cluster", path, "--out", out)]
    commands += [(python, Path(__file__).with_name("analyst_peer.py"), path, their_file)] * bool(python)
    # Taking turns spreads any other load on the machine over both.
    ours, *theirs = np.min([[timed(*command) for command in commands] for _ in range(repeats)], axis=0)
    print(f"  {'loadmesh cluster':40}{ours[0]:7.2f} s {ours[1]:7.2f} s CPU")
    if python:
        name = subprocess.run([python, "-c", VERSIONS], check=True, capture_output=True, text=True).stdout.strip()
        target = f" (at least {TARGETS[copies]})" if copies in TARGETS else ""
        seconds, cpu = theirs[0]
        print(f"  {name:40}{seconds:7.2f} s {cpu:7.2f} s CPU {seconds / ours[0]:6.2f}x as long{target}")
        check_quality(path, out, their_file)
    path.unlink()


def small_commands(site, repeats, folder):
    timed(LOADMESH, "cluster", site, "--out", folder / "site")
    classify = ("classify", folder / "site" / "model.json", site, "--out", folder / "labels.csv")
    for name, command, target in (("--help", ("--help",), 0.3), (f"classify {site.stem}", classify, 1)):
        seconds = min(timed(LOADMESH, *command)[0] for _ in range(repeats))
        print(f"{'loadmesh ' + name:42}{seconds:7.2f} s (at most {target})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--data", type=Path, default=LONDON, help="the folder of London's Parquet files")
    parser.add_argument("--repeats", type=int, default=5, help="for one copy; more copies get at most 3")
    parser.add_argument("--copies", type=int, nargs="*", default=list(TARGETS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        largest = max(arguments.data.glob("*.parquet"), key=lambda path: path.stat().st_size)
        small_commands(largest, arguments.repeats, Path(folder))
        for copies in arguments.copies:
            repeats = min(arguments.repeats, 3) if copies > 1 else arguments.repeats
            compare(arguments.peers, arguments.data, copies, repeats, Path(folder))


if __name__ == "__main__":
    main()
