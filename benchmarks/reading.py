"""Reading beside its peers: `python -m benchmarks.reading [--peers PYTHON] [--meters 100000 1000000]`.

PYTHON has polars, duckdb, pandas and pyarrow. Times are the least of several runs in a warm process, from the file
in the page cache to profiles. `--meters` adds the time and peak memory of a fresh process on 30 days of half-hours
for that many generated meters; a million takes 9 GB of temporary disk with `--layout day`, and 49 GB with `long`.
"""

import argparse
import json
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

from loadmesh.features.profiles import make_profiles
from loadmesh.readings.reader import read

LONDON = Path(__file__).resolve().parents[2] / "shared" / "data" / "london"
# ru_maxrss would include the parent's memory at the fork.
MEASURE = """
import json, sys, time
from concurrent.futures import ThreadPoolExecutor
from loadmesh.features.profiles import make_profiles
from loadmesh.readings.reader import read
start, cpu = time.perf_counter(), time.process_time()
reading, pause = ThreadPoolExecutor().submit(read, sys.argv[1]), 0
while not reading.done():
    before = time.perf_counter()
    time.sleep(0.02)
    pause = max(pause, time.perf_counter() - before)
load = reading.result()
profiles = make_profiles(load.hourly, load.first_day).whole
seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, cpu, pause, peak * 1024, int(profiles.usable.sum()), load.inspection.readings]))
"""


def write(path, table, delimiter=","):
    pa.csv.write_csv(table, path, pa.csv.WriteOptions(quoting_style="none", delimiter=delimiter))
    return path


def london_layouts(source, folder):
    rows = pa.concat_tables(map(pa.parquet.read_table, sorted(source.glob("*.parquet"))))
    rows = rows.set_column(1, "timestamp", rows["timestamp"].cast(pa.timestamp("s"))).combine_chunks()
    commas = rows.set_column(2, "kwh", pc.replace_substring(rows["kwh"].cast(pa.string()), ".", ","))
    meters = rows["meter_id"].chunk(0).dictionary_encode()
    day, hour = np.divmod(rows["timestamp"].cast(pa.int64()).to_numpy() // 3600, 24)
    keys, places = np.unique(meters.indices.to_numpy().astype(np.int64) << 32 | day, return_inverse=True)
    hours = np.full((24, len(keys)), np.nan, np.float32)
    hours[hour, places] = rows["kwh"].to_numpy()
    days = {"meter_id": meters.dictionary.take(keys >> 32), "date": pa.array(keys.astype(np.int32), pa.date32())}
    days |= {f"{n:02}:00": pa.array(values, from_pandas=True) for n, values in enumerate(hours)}
    return {
        "one reading a row": write(folder / "long.csv", rows),
        "one day a row": write(folder / "days.csv", pa.table(days)),
        "shuffled": write(folder / "shuffled.csv", rows.take(np.random.default_rng(0).permutation(len(rows)))),
        "decimal comma": write(folder / "comma.csv", commas, ";"),
    }


def ours(path):
    start = time.perf_counter()
    load = read(path)
    profiles = make_profiles(load.hourly, load.first_day).whole
    return time.perf_counter() - start, load, profiles.week * profiles.level[:, None]


def compare_layouts(paths, repeats):
    # Taking turns spreads any other load on the machine over all of them.
    rounds = [{name: ours(path)[0] for name, path in paths.items()} for _ in range(repeats + 1)]
    seconds = {name: min(times[name] for times in rounds) for name in paths}
    _, load, profiles = ours(paths["one reading a row"])
    print(f"London: {load.inspection.readings:,} readings of {load.inspection.meters:,} meters")
    for name, path in paths.items():
        np.testing.assert_array_equal(ours(path)[2], profiles)
        ratio = seconds[name] / seconds["one reading a row"]
        print(f"  {name:20}{seconds[name]:7.3f} s {ratio:6.2f}x as long (at most 2)")
    return seconds["one reading a row"], load.meter_ids, profiles


def compare_peers(python, path, repeats, seconds, ids, profiles):
    for name in ("polars", "duckdb", "pandas"):
        out = path.with_name(f"{name}.npz")
        command = [python, Path(__file__).with_name("reading_peers.py"), name, path, str(repeats), out]
        peer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        with np.load(out) as result:
            theirs = result["profiles"][np.searchsorted(result["ids"], ids)]
        # The peers clean nothing, so a meter with a spike may differ.
        agree = (np.isclose(profiles, theirs, rtol=1e-4, atol=1e-6) | np.isnan(theirs)).all(axis=1)
        print(
            f"  {name + ' ' + peer['version']:20}{peer['seconds']:7.3f} s {peer['seconds'] / seconds:6.2f}x as long "
            f"(at least 3); {agree.sum():,} of {len(ids):,} profiles agree; {peer['way']}"
        )
        if agree.mean() < 0.995:
            sys.exit(f"{name} gives other profiles")


def generate(path, meters, layout):
    """A thousand distinct months of load, dealt out to the meters in turn."""
    values = np.char.mod("%.3f", np.random.default_rng(1).gamma(2, 0.1, (1000, 30, 48)))
    dates = np.arange("2024-01-01", "2024-01-31", dtype="datetime64[D]").astype(str)
    times = [f"{slot // 2:02}:{slot % 2 * 30:02}" for slot in range(48)]
    if layout == "day":
        header = f"meter_id,date,{','.join(times)}\n"
        months = [[f",{day},{','.join(row)}\n" for day, row in zip(dates, month, strict=True)] for month in values]
    else:
        header, stamps = "meter_id,timestamp,kwh\n", [f"{day} {clock}" for day in dates for clock in times]
        months = [
            [f",{stamp},{value}\n" for stamp, value in zip(stamps, month.ravel(), strict=True)] for month in values
        ]
    with path.open("w") as file:
        file.write(header)
        for meter in range(meters):
            file.write(f"M{meter * 7919 % meters:09}".join(["", *months[meter % 1000]]))


def measure_scale(sizes, layout, folder):
    for meters in sizes:
        generate(path := folder / "generated.csv", meters, layout)
        answer = subprocess.run([sys.executable, "-c", MEASURE, path], check=True, stdout=subprocess.PIPE)
        seconds, cpu, pause, peak, usable, readings = json.loads(answer.stdout)
        if (usable, readings) != (meters, meters * 1440):
            sys.exit(f"{meters:,} meters gave {usable:,} profiles from {readings:,} readings")
        print(
            f"{meters:>9,} meters, {path.stat().st_size / 1e9:5.1f} GB of CSV: {seconds:6.1f} s, "
            f"{1e9 * seconds / readings:5.1f} ns a reading ({1e9 * cpu / readings:.1f} of CPU), "
            f"peak {peak / 1e9:.2f} GB, other threads paused for at most {pause:.2f} s"
        )
        path.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--data", type=Path, default=LONDON, help="the folder of London's Parquet files")
    parser.add_argument("--repeats", type=int, default=5, help="0 skips London")
    parser.add_argument("--meters", type=int, nargs="*", default=[])
    parser.add_argument("--layout", choices=["day", "long"], default="day", help="of the generated file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.repeats:
            paths = london_layouts(arguments.data, Path(folder))
            result = compare_layouts(paths, arguments.repeats)
            if arguments.peers:
                compare_peers(arguments.peers, paths["one reading a row"], arguments.repeats, *result)
        measure_scale(arguments.meters, arguments.layout, Path(folder))


if __name__ == "__main__":
    main()
