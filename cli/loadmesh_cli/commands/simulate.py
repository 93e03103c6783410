"""`loadmesh simulate`: a real coordinator and one node process for each site, on this machine."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loadmesh.errors import InputError
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.calendar_options import Hemisphere, Holidays
from loadmesh_cli.options.reading_options import with_reading_options
from loadmesh_cli.options.spelling import FIELD_OF
from loadmesh_cli.output.terminal import print_result, say
from loadmesh_cli.short_process import collect_garbage_rarely

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions
    from loadmesh_coordinator.records import RunRequest

_CALENDAR = ("weekend", "holidays", "hemisphere")


@with_reading_options
def simulate(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="One file, folder, glob or URL for each site.")],
    out: flags.Out,
    join: Annotated[
        list[str] | None, typer.Option(metavar="DATA", help="A city that joins afterwards. Repeatable.")
    ] = None,
    k: flags.K = None,
    solver: flags.Solver = None,
    topology: flags.TopologyFlag = None,
    relay: Annotated[bool, typer.Option("--relay", help="Send every link through the coordinator's relay.")] = False,
    epsilon: flags.EpsilonFlag = None,
    state: flags.State = None,
    refit: flags.Refit = False,
    quorum: flags.Quorum = None,
    profile: flags.Profile = None,
    feature: flags.Feature = None,
    weekend: flags.Weekend = None,
    holidays: Holidays = None,
    hemisphere: Hemisphere = None,
    seed: flags.Seed = None,
    attributes: flags.Attributes = None,
    confirm: Annotated[
        list[str] | None,
        typer.Option(metavar="SITE[=CHECK]", help="Let a site pass the clock, unit, season or distance check."),
    ] = None,
    site: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SITE:NAME=VALUE",
            help="One site's own setting, such as north:solver=pso or north:unit=wh.",
        ),
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Run a federation of real services on this machine, one node for each DATA."""
    collect_garbage_rarely()
    from loadmesh_cli.options.sites import named_sites
    from loadmesh_cli.output.output_folder import staged
    from loadmesh_cli.simulation.launcher import Simulation
    from loadmesh_coordinator.records import RunRequest

    chosen = {"k": k, "solver": solver, "quorum": quorum, "seed": seed, "epsilon": epsilon, "refit": refit}
    request = flags.run_settings(RunRequest, profile, feature, topology=flags.read_topology(topology), **chosen)
    shared = {"weekend": weekend, "holidays": holidays, "hemisphere": hemisphere, "attributes": attributes}
    sites = {
        name: shared | {"data": source, "reading": reading.model_dump(exclude_unset=True)}
        for name, source in named_sites([*data, *(join or [])]).items()
    }
    _apply_own_settings(sites, confirm or [], site or [], type(reading).model_fields)
    names = list(sites)
    _check_links(request, names, len(data))
    simulation = Simulation(
        {n: sites[n] for n in names[: len(data)]},
        {n: sites[n] for n in names[len(data) :]},
        request,
        relay=relay,
        state=state,
    )
    with staged(out) as stage:
        result = simulation.run(stage)
    print_result(*result)
    say(f"The report is {out / 'report.html'}, and each site's labels are in {out / 'sites'}")
    if simulation.refusals:
        raise InputError("\n".join(simulation.refusals))


def _apply_own_settings(
    sites: dict[str, dict[str, Any]],
    confirmations: list[str],
    settings: list[str],
    reading_fields: Collection[str],
) -> None:
    def site(flag: str, name: str) -> dict[str, Any]:
        if name not in sites:
            raise InputError(f"{flag}: there is no site {name!r}. The sites are {', '.join(sites)}.")
        return sites[name]

    for confirmation in confirmations:
        name, _, checks = (
            (confirmation, "", "clock,unit,distance,season") if confirmation in sites else confirmation.partition("=")
        )
        own = site("--confirm", name)
        own["confirm"] = f"{own.get('confirm', '')},{checks}"
    for setting in settings:
        target, _, value = setting.partition("=")
        name, _, field = target.rpartition(":")
        own, field = site("--site", name), field.replace("-", "_")
        field = FIELD_OF.get(field, field)
        if field in ("columns", "channels"):
            key, _, value = value.partition("=")
            own["reading"][field] = {**own["reading"].get(field, {}), key: value}
        elif field in reading_fields:
            own["reading"][field] = value
        elif field in ("solver", "local_k", "adapter", "max_epsilon", "budget", *_CALENDAR, "attributes"):
            own[field] = value
        else:
            raise InputError(
                f"--site {setting}: set solver, local-k, adapter, max-epsilon, budget, weekend, holidays, hemisphere, "
                "attributes or a reading option."
            )


def _check_links(request: "RunRequest", sites: list[str], founders: int) -> None:
    if isinstance(request.topology, list):
        from loadmesh.consensus.topology import build_graph

        if unknown := {name for link in request.topology for name in link} - set(sites):
            raise InputError(f"--topology names {', '.join(sorted(unknown))}, but the sites are {', '.join(sites)}.")
        for count in range(founders, len(sites) + 1):
            build_graph(sites[:count], request.topology)
