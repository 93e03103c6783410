"""A year of London with real nodes and default settings, a run each month: `python -m benchmarks.monthly`."""

import argparse
import shutil
import tempfile
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import loadmesh
from loadmesh.analysis.labels import label_load
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profiles import PeriodProfiles
from loadmesh.features.vectors import INDICES, vectors
from loadmesh.readings.load import Load
from tests.data import real
from tests.in_memory import Federation, labels_of, profiles_of
from tests.services import Deployment

SITES = ["east", "north", "south", "west"]
CLOCK = {"utc": True, "timezone": "Europe/London"}
FLAGS = "--utc", "--timezone", "Europe/London"
CARS_FROM, REFIT_IN = 3, 7


def files(site):
    return real(f"london-2013/{site}/*.parquet")


def has_car(meters, share):
    return np.array([np.random.default_rng(list(meter.encode())).random() < share for meter in meters])


def with_cars(source, target, share, kw):
    """Charging for three hours from 0, 1 or 2 h, on six nights of ten."""
    table = pq.read_table(source)
    ids = table["meter_id"].cast(pa.string()).combine_chunks().dictionary_encode()
    meter, hours = ids.indices.to_numpy(), table["timestamp"].to_numpy().astype("datetime64[h]").astype(np.int64)
    nights = np.random.default_rng(hours[0]).random((len(ids.dictionary), 32)) < 0.6
    charging = has_car(ids.dictionary.to_pylist(), share)[meter] & nights[meter, hours // 24 % 32]
    charging &= (hours - meter % 3) % 24 < 3
    pq.write_table(table.set_column(2, "kwh", pa.array(table["kwh"].to_numpy() + kw * charging)), target)


def year(folder, k, adding=False, cars=None, months=12, busy=False):
    """Each month's model and the founders' labels. A `busy` year also has four joins and a refit."""
    folder.mkdir()

    def deliver(month):
        for site in SITES:
            (data := folder / "data" / site).mkdir(parents=True, exist_ok=True)
            for old in [] if adding else list(data.iterdir()):
                old.unlink()
            source = files(site)[month]
            with_cars(source, data / source.name, *cars) if cars and month >= CARS_FROM else shutil.copy(source, data)

    with Deployment(folder) as federation:
        del federation.env["LOADMESH_MAX_EPSILON"]
        deliver(0)
        for site in SITES:
            federation.add(site, *FLAGS, data=folder / "data" / site)
        for month in range(months):
            deliver(month)
            federation.settle()
            for refit in [False, True] if busy and month == REFIT_IN else [False]:
                run = federation.run(epsilon=None, k=k, refit=refit)
                assert run["state"] == "done" and not run["missing"], run
                federation.settle()
            labels = {row["meter_id"]: int(row["segment"]) for site in SITES for row in federation.labels(site)}
            yield federation.get("/models/latest"), labels
            if busy and month < 4:
                federation.add(f"swiss-{month}", data=real("swiss/*.parquet")[month])
                assert federation.settle()[f"swiss-{month}"]["in_model"]
        if busy:
            spent = {node["name"]: f"{node['budget']['share_spent']:.0%}" for node in federation.get("/nodes")}
            print(f"With a refit and four joins, the budgets are spent to {spent}")


def r_squared(labels, shapes):
    both = sorted(labels.keys() & shapes.keys())
    segments, rows = np.array([labels[meter] for meter in both]), np.array([shapes[meter] for meter in both])
    within = sum(rows[segments == j].var(axis=0).sum() * (segments == j).sum() for j in np.unique(segments))
    return 1 - within / (rows.var(axis=0).sum() * len(rows))


def steadiness(work, k):
    loads = [[loadmesh.read(files(site)[month], **CLOCK) for site in SITES] for month in range(12)]
    ids, sites = (
        [[m for load in each for m in load.meter_ids] for each in loads],
        [list(map(profiles_of, each)) for each in loads],
    )
    rows = [np.concatenate([vectors(site.whole, FeatureSettings())[:, :-INDICES] for site in each]) for each in sites]
    shapes = [dict(zip(*month, strict=True)) for month in zip(ids, rows, strict=True)]

    def foresight(labels):
        return np.mean([r_squared(now, following) for now, following in zip(labels, shapes[1:], strict=False)])

    for epsilon in (None, "off"):
        models = [Federation(each, month).fit(k=k, epsilon=epsilon) for month, each in enumerate(sites)]
        afresh = [
            np.concatenate([labels_of(model, site) for site in each]) for model, each in zip(models, sites, strict=True)
        ]
        print(
            f"K = {k}, fitted afresh each month at ε {epsilon or 'by default'}: R² "
            f"{foresight([dict(zip(*m, strict=True)) for m in zip(ids, afresh, strict=True)]):.4f}"
        )
    for adding in (False, True):
        models, labels = zip(*year(work / f"{k} {adding}", k, adding), strict=True)
        moved = [np.mean([now[m] != was[m] for m in now.keys() & was.keys()]) for was, now in pairwise(labels)]
        misses = [
            (segment["customers"] - count) / segment["customers_error"]
            for model, own in zip(models, labels, strict=True)
            for segment, count in zip(model["segments"], np.bincount(list(own.values()), minlength=k), strict=True)
        ]
        changes = [model["changes"] for model in models[1:]]
        print(
            f"K = {k}, files {'added' if adding else 'replaced'}: {np.mean(moved):.1%} move in a month, at most "
            f"{max(moved):.1%} "
            f"(published {np.mean([each['moved'] for each in changes]):.1%}); R² {foresight(labels):.4f}; "
            f"{len({str([s['name'] for s in model['segments']]) for model in models})} set of names, "
            f"{len({str(model['centres']) for model in models})} of centres; "
            f"counts are off by {np.sqrt(np.mean(np.square(misses))):.2f} stated errors; drift at most "
            f"{max(each['drift'] for each in changes)}",
            flush=True,
        )


def cars(work):
    """The fit finds the 25 or so homes with night heating in some draws only, so each case is drawn four times."""
    for draw, (share, kw) in enumerate(4 * [(0.05, 7), (0.05, 3.5)] + [(1 / 3, 3.5)]):
        folder = work / f"cars {draw}"
        models, labels = zip(*year(folder, 4, cars=(share, kw), months=CARS_FROM + 3), strict=True)
        model = loadmesh.Model.model_validate(models[-1])
        night = np.argmax([segment.indices["night"] for segment in model.segments])
        afresh = model.classify([folder / "data" / site for site in SITES], **CLOCK)
        steady, alone = (
            np.mean(np.array(list(each.values()))[has_car(each, share)] == night)
            for each in (labels[-1], dict(zip(afresh.meter_ids, afresh.segments, strict=True)))
        )
        drifts = [each["changes"]["drift"] for each in models[CARS_FROM:]]
        print(
            f"{share:.0%} get a {kw} kW charger: after three months {steady:.0%} are in "
            f"{model.segments[night].name!r} ({alone:.0%} on the last month alone); drift {drifts}",
            flush=True,
        )


def calibration(name, loads, k, lengths):
    """Against the label on all of the readings."""
    model = Federation(map(profiles_of, loads)).fit(k=k, epsilon="off")
    for days in lengths:
        said, right = [], []
        for load in loads:
            whole = label_load(model, load).segments
            for first in np.linspace(3, load.hourly.shape[1] - days, 5).astype(int).tolist():
                part = Load(
                    load.meter_ids,
                    load.first_day + timedelta(first),
                    load.hourly[:, first : first + days],
                    {},
                    load.inspection,
                )
                usable = (profiles := profiles_of(part)).whole.usable
                labels = label_load(model, part, PeriodProfiles(*(each[usable] for each in profiles)))
                said, right = [*said, *labels.confidence], [*right, *(labels.segments == whole[usable])]
        fifths = np.array_split(np.argsort(said), 5)
        worst = max(abs(np.mean(np.take(said, rows)) - np.mean(np.take(right, rows))) for rows in fifths)
        print(
            f"{name}, K = {k}, {days} days: confidence {np.mean(said):.2f}, observed {np.mean(right):.2f}; the "
            f"worst fifth is off by {worst:.2f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="taken like the other parts, and not needed")
    parser.parse_args()
    london = [loadmesh.read(files(site), start=date(2013, 1, 1), end=date(2013, 12, 31), **CLOCK) for site in SITES]
    with tempfile.TemporaryDirectory() as name:
        for k in (4, 8):
            calibration("London", london, k, (2, 7, 28, 120))
            steadiness(Path(name), k)
        calibration("Swiss", [loadmesh.read(path) for path in real("swiss/*.parquet")], 4, (2, 7))
        cars(Path(name))
        list(year(Path(name) / "busy", 4, busy=True))
