"""`loadmesh demo` and `loadmesh generate`: the 6 + 4 story on synthetic customers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from loadmesh.errors import InputError
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.output.terminal import print_result, say
from loadmesh_cli.short_process import collect_garbage_rarely

_TYPES_FILE = "planted-types.csv"
_OF_NEW_TYPE = {"palm-bay": 120}
_READING = {"stamps": "start", "columns": {"meter": "meter_id", "time": "timestamp", "value": "kwh"}}


def demo(out: flags.Out = Path("out/demo"), seed: flags.Seed = None, epsilon: flags.EpsilonFlag = None) -> None:
    """Six founding and four joining sites, on synthetic data. One brings a new segment."""
    collect_garbage_rarely()
    from loadmesh.readings.spreadsheet import write_csv
    from loadmesh_cli.output.output_folder import staged
    from loadmesh_cli.simulation.launcher import Simulation
    from loadmesh_cli.simulation.synthetic import FOUNDERS, NEWCOMERS
    from loadmesh_coordinator.records import RunRequest

    request = flags.run_settings(RunRequest, None, None, seed=seed, epsilon=epsilon)
    with staged(out) as stage:
        say("Generating synthetic readings for ten cities")
        folder = stage / "synthetic-data"
        planted = _write_cities(folder, [*FOUNDERS, *NEWCOMERS], request.seed, _OF_NEW_TYPE)
        write_csv(stage / _TYPES_FILE, {"meter_id": list(planted), "planted_type": list(planted.values())})
        founders, newcomers = (
            {name: {"data": str(folder / f"{name}.parquet"), "reading": _READING} for name in cities}
            for cities in (FOUNDERS, NEWCOMERS)
        )
        simulation = Simulation(founders, newcomers, request, synthetic=True)
        result = simulation.run(stage)
        recovered = _recovered(stage, planted)
    print_result(*result)
    print(
        f"The data is synthetic: {len(set(planted.values()))} types were planted, and {recovered:.1%} of the customers"
    )
    print("are in the segment of their type.")
    say(f"The report is {out / 'report.html'}")
    if simulation.refusals:
        raise InputError("\n".join(simulation.refusals))


def generate(
    out: flags.Out,
    city: Annotated[list[str] | None, typer.Argument(metavar="[CITY]...", help="By default all ten.")] = None,
    seed: flags.Seed = None,
) -> None:
    """Write the demo's synthetic readings, one Parquet file for each city."""
    from loadmesh_cli.simulation.synthetic import FOUNDERS, NEWCOMERS

    cities = [*FOUNDERS, *NEWCOMERS]
    if unknown := set(city or []) - set(cities):
        raise InputError(f"There is no city {', '.join(sorted(unknown))}. Choose from {', '.join(cities)}.")
    if (seed or 0) < 0:
        raise InputError("--seed must not be negative.")
    planted = _write_cities(out, city or cities, seed or 0, {})
    say(f"Wrote synthetic readings of {len(planted):,} meters to {out}")


def _write_cities(folder: Path, cities: Sequence[str], seed: int, of_new_type: Mapping[str, int]) -> dict[str, str]:
    from loadmesh_cli.simulation.synthetic import write_city

    written = (write_city(folder, name, seed, of_new_type=of_new_type.get(name, 0)) for name in cities)
    return {meter: kind for planted in written for meter, kind in planted.items()}


def _recovered(folder: Path, planted: dict[str, str]) -> float:
    """The share of customers whose type and segment are each other's most common."""
    import csv
    from collections import Counter

    pairs: Counter[tuple[str, str]] = Counter()
    for path in folder.glob("sites/*/labels.csv"):
        with path.open(encoding="utf-8-sig") as file:
            pairs.update((planted[row["meter_id"]], row["segment"]) for row in csv.DictReader(file))
    matched, used = 0, set[str]()
    for pair, count in pairs.most_common():
        if used.isdisjoint(pair):
            matched += count
            used.update(pair)
    return matched / len(planted)
