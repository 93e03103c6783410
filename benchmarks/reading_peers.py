"""The peers of benchmarks.reading. Run in their own interpreter: `reading_peers.py NAME CSV REPEATS RESULT`.

Each reads the file, counts a duplicate once, and takes every meter's mean for each hour of a working day and of
a weekend day. Each is told the columns' types, and has several ways to do it; its fastest one counts.
"""

import json
import sys
import time

import numpy as np


def with_polars(path):
    import polars as pl

    def run(ids, engine, way):
        rows = pl.scan_csv(path, schema={"meter_id": ids, "timestamp": pl.Datetime("us"), "kwh": pl.Float32})
        keys = ["meter_id", "timestamp"]
        rows = rows.unique(keys) if way == "unique" else rows.group_by(keys).agg(pl.col("kwh").max())
        slot = pl.col("timestamp").dt.hour() + 24 * (pl.col("timestamp").dt.weekday() > 5).cast(pl.Int8)
        means = rows.group_by("meter_id", slot.alias("slot")).agg(pl.col("kwh").mean()).collect(engine=engine)
        return lambda: (means["meter_id"].to_list(), means["slot"].to_numpy(), means["kwh"].to_numpy())

    return {
        f"{ids}, {engine}, {way}": lambda choice=(ids, engine, way): run(*choice)
        for ids in (pl.String, pl.Categorical)
        for engine in ("in-memory", "streaming")
        for way in ("unique", "group_by")
    }


def with_duckdb(path):
    import duckdb

    def run(distinct):
        rows = (
            "read_csv(?, header = true, auto_detect = false, columns = {'m': 'TEXT', 't': 'TIMESTAMP', 'kwh': 'FLOAT'})"
        )
        with duckdb.connect(config={"preserve_insertion_order": False}) as database:
            means = database.execute(
                "SELECT m, hour(t) + 24 * (isodow(t) > 5)::INT AS slot, avg(kwh) AS kwh "
                f"FROM ({distinct.format(rows)}) GROUP BY ALL",
                [path],
            ).fetchnumpy()
        return lambda: (means["m"].tolist(), means["slot"], means["kwh"])

    ways = {"distinct": "SELECT DISTINCT * FROM {}", "group by": "SELECT m, t, max(kwh) AS kwh FROM {} GROUP BY m, t"}
    return {name: lambda query=query: run(query) for name, query in ways.items()}


def with_pandas(path):
    import pandas as pd

    def run(ids):
        rows = pd.read_csv(path, engine="pyarrow", dtype={"meter_id": ids, "kwh": "float32"})
        rows = rows.drop_duplicates(["meter_id", "timestamp"])
        slot = rows["timestamp"].dt.hour + 24 * (rows["timestamp"].dt.day_of_week > 4)
        means = rows.groupby(["meter_id", slot], observed=True, sort=False)["kwh"].mean().reset_index()
        return lambda: (means["meter_id"].tolist(), means["timestamp"].to_numpy(), means["kwh"].to_numpy())

    return {ids: lambda ids=ids: run(ids) for ids in ("category", "string")}


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def main(name, path, repeats, out):
    ways = {"polars": with_polars, "duckdb": with_duckdb, "pandas": with_pandas}[name](path)
    first = {way: timed(work)[0] for way, work in ways.items()}
    runs = [(*timed(ways[way]), way) for way in sorted(first, key=first.get)[:2] for _ in range(int(repeats))]
    seconds, result, way = min(runs, key=lambda run: run[0])
    meters, slots, means = result()
    ids, rows = np.unique(meters, return_inverse=True)
    profiles = np.full((len(ids), 48), np.nan)
    profiles[rows, slots] = means
    np.savez(out, ids=ids, profiles=profiles)
    print(json.dumps({"seconds": min(seconds, *first.values()), "way": way, "version": sys.modules[name].__version__}))


if __name__ == "__main__":
    main(*sys.argv[1:])
