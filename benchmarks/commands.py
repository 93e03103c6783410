"""Every command, route and Python entry point, at two sizes: `python -m benchmarks.commands [PART...]`.

The large input is ten times the small one, so a ratio over 10 shows work that grows faster than its job. Commands are
timed once, from launch to exit; a run until every node has written its results. The customers are generated.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import loadmesh
from benchmarks import crowd
from benchmarks.formats import write_formats
from benchmarks.scale import command
from loadmesh_cli.simulation.synthetic import City, generate_load, write_readings
from tests.data import ROOT
from tests.services import Deployment

SITES = ("north", "south", "east", "west")
TARIFFS, WINDOW = ROOT / "examples" / "tariffs.toml", "weekdays 16-19"


def cities(folder, meters):
    """Four weeks of hours for each site, the last with a habit of its own, and a table of the first one's feeders."""
    for seed, name in reversed(list(enumerate(SITES))):
        load, _ = generate_load(City(meters, 60, cooling=0.6 * (name == "west")), 28, np.random.default_rng(seed))
        ids = write_readings(folder / f"{name}.parquet", name, load)
    lines = (f"{meter},F{number // 100}\n" for number, meter in enumerate(ids))
    (folder / "feeders.csv").write_text("meter_id,feeder\n" + "".join(lines))
    return [folder / f"{name}.parquet" for name in SITES]


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def formats(folder, scale):
    """inspect, on 200 and 2,000 meters for 14 days of half-hours"""
    for kind, source in write_formats(folder, 200 * scale).items():
        yield kind, *command("inspect", *source)


def files(folder, scale):
    """commands on files, with 2,000 and 20,000 meters a site"""
    data, *others, new = cities(folder, 2000 * scale)
    model, out, state = folder / "one" / "model.json", ("--out", folder / "out"), ("--state", folder / "state")
    csv, year = ("--out", folder / "out.csv"), ("--year", "2028")
    for name, *rest in (
        ("inspect", data),
        ("cluster", data, "--out", model.parent),
        *((f"cluster --solver {solver}", data, *out) for solver in ("pso", "deg", "kkm", "minmax")),
        ("cluster --by day", data, *out),
        ("compare", data),
        ("classify", model, data, *csv),
        ("tariff", model, data, "--tariffs", TARIFFS, "--out", folder / "bills"),
        ("target", model, data, "--window", WINDOW, *csv),
        ("profiles", model, *year, *csv),
        ("feeders", model, data, "--customers", folder / "feeders.csv", *year, *csv),
        ("simulate", data, *others, *out),
        ("simulate --relay", data, *others, *out),
        ("simulate --join", new, data, *others, *out, *state),
        ("simulate --state", state[1], data, *others, new, *out),
        ("generate", *out),
        ("demo", *out),
    ):
        yield name, *command(*name.split(), *rest)


def python(folder, scale):
    """Python in a warm process, with 2,000 and 20,000 meters a site"""
    data, *others, new = cities(folder, 2000 * scale)
    founders = {path.stem: path for path in (data, *others)}
    load, model = loadmesh.read(data), loadmesh.simulate(founders).model
    points = loadmesh.LoadFeatures().fit_transform(load)
    solvers = "KMeans", "PSOKMeans", "DEG", "KernelKMeans", "MinMaxKMeans", "DensityPeaks"
    calls = {
        "read": lambda: loadmesh.read(data),
        "LoadFeatures": lambda: loadmesh.LoadFeatures().fit_transform(load),
        **{name: lambda name=name: getattr(loadmesh, name)(None).fit(points) for name in solvers},
        "TCA": lambda: loadmesh.TCA().fit(points, X_target=points + 0.1).transform(points),
        "simulate, with a join": lambda: loadmesh.simulate(founders, join={"west": new}),
        "Model.classify": lambda: model.classify(data),
        "Model.bills": lambda: model.bills(data, TARIFFS).by_segment,
        "Model.targets": lambda: model.targets(data, WINDOW),
        "Model.profiles": lambda: model.profiles(2028),
        "Model.feeders": lambda: model.feeders(data, folder / "feeders.csv", 2028),
    }
    for name, call in calls.items():
        yield name, min(timed(call), timed(call))


def services(folder, scale):
    """a deployment, with 2,000 and 20,000 meters a site; its API then with 20 and 200 sites, 100 and 1,000 runs"""
    data = dict(zip(SITES, cities(folder, 2000 * scale), strict=True))
    with Deployment(folder) as federation:

        def operate(line):
            return timed(lambda: (command(*line.split(), "--credentials", federation.credentials), federation.settle()))

        def start(*names):
            return timed(lambda: ([federation.add(name, data=data[name]) for name in names], federation.settle()))

        yield "three nodes start and enrol", start(*SITES[:3])
        yield "run, a fit", operate("run")
        yield "run, an update", operate("run")
        for line in (
            "run --refit --draft",
            "diff",
            "approve 3",
            "rename 0 First",
            "rollback 3",
            "run --draft",
            "discard 5",
        ):
            yield line, operate(line)
        yield "a node starts and joins", start("west")
        for line in (
            "nodes",
            "runs",
            "models",
            "budget",
            "audit",
            "tokens",
            "links",
            "schedule",
            "invite x",
            "remove x",
        ):
            yield line, operate(line)
        yield "report", operate(f"report --out {folder / 'report'}")
        state = "--state", folder / "north" / "state"
        yield "node --check", *command(*federation.nodes["north"].command[3:], "--check")
        yield "consent", *command("consent", *state)
        yield "erase", *command("erase", federation.labels("north")[0]["meter_id"], *state)
        for node in federation.nodes.values():
            node.stop()
        crowd.grow(federation, 20 * scale, 100 * scale)
        yield from crowd.routes(federation)


PARTS = {part.__name__: part for part in (formats, files, python, services)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="not used")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    for part in map(PARTS.get, parser.parse_args().parts or PARTS):
        print(f"{part.__doc__}:", flush=True)
        sizes = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as name:
                sizes.append(list(part(Path(name), scale)))
        for (name, small, *least), (_, large, *most) in zip(*sizes, strict=True):
            memory = "".join(f"{peak / 1e6:6.0f} MB" for peak in least + most)
            print(f"  {name:42}{small:8.3f} s{large:8.3f} s{large / small:6.1f}x{memory}", flush=True)
