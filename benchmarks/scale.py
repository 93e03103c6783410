"""A large site's memory and time, for a month, a year and the month after: `python -m benchmarks.scale`.

The site has half-hours of 100,000 generated meters, in a CSV file for each month: 12 GB of temporary disk, and 7 GB
more while it is read. `--million` instead clusters a year of a million meters, which takes 50 GB of disk.
"""

import argparse
import gzip
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from loadmesh_cli.simulation.synthetic import City, generate_load
from tests.services import LOADMESH, Deployment

PATTERNS = 1000
MONTHS = np.arange("2024-01", "2025-02", dtype="M8[M]")
CLOCK = [f"{slot // 2:02}:{slot % 2 * 30:02}" for slot in range(48)]
WRITTEN = np.char.mod("%.3f", np.arange(100_000) / 1000).astype(object)


def cells(month):
    """The month's days, and each pattern's kWh as text. Every third pattern heats."""
    days = np.arange(month, month + 1, dtype="M8[D]")
    first = (days[0] - np.datetime64("2024-01-01")).astype(int)
    kw = generate_load(City(PATTERNS), first % 7 + len(days), np.random.default_rng(0))[0][:, first % 7 :]
    kw *= np.random.default_rng(first).uniform(0.8, 1.2, kw.shape)
    kw[::3] *= 1 + 0.5 * np.cos(2 * np.pi * first / 365)
    return days, WRITTEN[(500 * kw).astype(int)]


def write_month(folder, month, meters):
    """One day a row. Meters take the patterns in turn, and each lacks one day in a hundred."""
    folder.mkdir(parents=True, exist_ok=True)
    days, kwh = cells(month)
    lines = np.array([[f",{day},{','.join(row)}\n" for day, row in zip(days, own, strict=True)] for own in kwh], object)
    is_read = np.random.default_rng(month.astype(int)).random((meters, len(days))) > 0.01
    with (folder / f"{month}.csv").open("w") as file:
        file.write(f"meter_id,date,{','.join(CLOCK)}\n")
        for meter in range(meters):
            file.write(f"M{meter * 7919 % meters:09}".join(["", *lines[meter % PATTERNS, is_read[meter]]]))


def write_million(folder):
    """One meter a column, in a hundred gzip files that differ only in their ids."""
    folder.mkdir()
    body = []
    for days, kwh in map(cells, MONTHS[:12]):
        rows = zip((f"{day} {clock}" for day in days for clock in CLOCK), kwh.reshape(PATTERNS, -1).T, strict=True)
        body.append(gzip.compress("".join(f"{at}{(',' + ','.join(row)) * 10}\n" for at, row in rows).encode(), 4))
    for part in range(100):
        header = "timestamp" + "".join(f",M{part:03}{meter:04}" for meter in range(10 * PATTERNS)) + "\n"
        (folder / f"{part}.csv.gz").write_bytes(b"".join([gzip.compress(header.encode()), *body]))


def command(*arguments):
    """Seconds and peak bytes. A shell's child does not start out with this process's memory."""
    began = time.perf_counter()
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=-3); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    done = subprocess.run([LOADMESH[0], "-c", script, *LOADMESH, *arguments], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return time.perf_counter() - began, 1024 * int(done.stdout)


def node_runs(work, data, meters, months, later=None):
    """Seconds and the node's peak bytes: from its start to its results, and then from a new file to new results."""

    def measured(began, kind):
        run = federation.run(epsilon=None)
        assert (run["state"], run["kind"]) == ("done", kind), run
        assert {node["state"] for node in federation.settle().values()} == {"ready"}
        seconds, status = time.perf_counter() - began, Path(f"/proc/{node.process.pid}/status").read_text()
        assert len(federation.labels("large")) == meters
        return seconds, 1024 * int(status.split("VmHWM:")[1].split()[0])

    work.mkdir()
    for month in months:
        write_month(work / "few", month, 300)
    with Deployment(work) as federation:
        for name in ("small", "other"):
            federation.add(name, data=work / "few")
        federation.settle()
        began, node = time.perf_counter(), federation.add("large", data=data)
        federation.settle()
        yield measured(began, "fit")
        if later:
            write_month(work / "few", MONTHS[12], 300)
            later()
            yield measured(time.perf_counter(), "update")


def site(work, meters):
    month, year, new = work / "month", work / "year", work / "new" / f"{MONTHS[12]}.csv"
    for one in MONTHS:
        write_month(year if one < MONTHS[12] else new.parent, one, meters)
    month.mkdir()
    (month / "0.csv").hardlink_to(year / f"{MONTHS[0]}.csv")

    def next_month():
        (year / new.name).hardlink_to(new)
        os.sync()

    def cluster_runs():
        yield command("cluster", month, "--out", work / "out")
        yield command("cluster", year, "--out", work / "out", "--state", work / "state")
        next_month()
        yield command("cluster", year, "--out", work / "out", "--state", work / "state")

    def nodes():
        yield from node_runs(work / "first", month, meters, MONTHS[:1])
        yield from node_runs(work / "second", year, meters, MONTHS[:12], next_month)

    for name, runs in (("cluster", cluster_runs), ("A node", nodes)):
        os.sync()
        (short, least), (first, most), (later, peak) = runs()
        (year / new.name).unlink()
        print(
            f"{name}, {meters:,} meters: a month {short:.1f} s and {least / 1e9:.2f} GB; a year {first:.1f} s and "
            f"{most / 1e9:.2f} GB, {most / least:.2f}x (at most 2 GB and 1.6x); the next month {later:.1f} s and "
            f"{peak / 1e9:.2f} GB, {first / later:.1f}x as fast (at least 6x)",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="not used")
    parser.add_argument("--meters", type=int, default=100_000)
    parser.add_argument("--million", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.million:
            write_million(data := Path(name, "million"))
            seconds, peak = command("cluster", data, "--out", Path(name, "out"))
            labelled = len(Path(name, "out/sites/million/labels.csv").read_text().splitlines()) - 1
            print(f"cluster, a year of {labelled:,} meters: {seconds:.0f} s and {peak / 1e9:.1f} GB (at most 12)")
        else:
            site(Path(name), options.meters)
