"""The stages of a first run and of each join, in the coordinator's order, with no service, thread or event loop.

Its noise is keyed as that of the `simulate` command, so the two give the same model for the same data.
"""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from loadmesh.analysis import model_file
from loadmesh.analysis.in_process import InProcessFederation
from loadmesh.analysis.labels import Labels
from loadmesh.display import Shown, View, model_view
from loadmesh.errors import InputError
from loadmesh.features.seasons import is_year
from loadmesh.federation.checks import stop
from loadmesh.federation.part import Part
from loadmesh.federation.period import is_out_of_season, period_of
from loadmesh.federation.stages import STAGES
from loadmesh.files import write_text
from loadmesh.limits import MAX_SITES
from loadmesh.model import codes
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Model
from loadmesh.model.run_summary import Join, RunSummary
from loadmesh.privacy.accounting import Terms
from loadmesh.privacy.door import Door
from loadmesh.report.federation import federation_report
from loadmesh.report.site_files import write_site_files
from loadmesh.simulation.simulated_site import SimulatedSite
from loadmesh.stored import explain
from loadmesh.wire.service.noise_keys import NoiseKeys
from loadmesh.wire.service.noise_secret import noise_secret
from loadmesh.wire.site_names import check_site_name
from loadmesh.wire.v1 import control_pb2 as pb

_OF_THE_RUN = ("k", "epsilon", "solver", "seed", "tolerance", "features")


@dataclass(frozen=True, repr=False)
class Simulation(Shown):
    model: model_file.Model
    labels: dict[str, Labels]
    summary: RunSummary
    _sites: Mapping[str, SimulatedSite]

    def _view(self) -> View:
        return model_view(self.model)

    def save(self, folder: str | Path) -> None:
        """Write the files of the `simulate` command."""
        if others := {path.parent.name for path in Path(folder).glob("sites/*/model.json")} - self.labels.keys():
            raise InputError(f"{folder} has the results of {', '.join(sorted(others))}. Choose another folder.")
        # It goes first and comes back last, so a folder that has one holds one whole result.
        Path(folder, "run.json").unlink(missing_ok=True)
        for name, labels in self.labels.items():
            write_site_files(Path(folder, "sites", name), name, labels, self._sites[name].load, self.summary)
        self.model.save(Path(folder, "model.json"))
        write_text(Path(folder, "report.html"), federation_report(self.model, self.summary))
        write_text(Path(folder, "run.json"), self.summary.model_dump_json(indent=1))


def simulate(
    sites: Mapping[str, Any],
    join: Mapping[str, Any] | None = None,
    *,
    site: Mapping[str, Mapping[str, Any]] | None = None,
    profile: str | None = None,
    **options: Any,
) -> Simulation:
    """Fit one model across `sites`, then let each of `join` in by transfer. Both map names to what `read` takes.

    `options` are those of the command: `k`, `epsilon`, `solver`, `seed`, `features` (a dict), `weekend`, `holidays`,
    `hemisphere`, `confirm` and the reading options. `site` maps a name to that site's own.
    """
    started, join, site = time.perf_counter(), join or {}, site or {}
    asked = {name: options.pop(name) for name in _OF_THE_RUN if name in options}
    try:
        features = dict(asked.pop("features", {})) | ({"profile": profile} if profile else {})
        settings = FitSettings.model_validate(
            {"features": features} | {k: v for k, v in asked.items() if v is not None}
        )
    except ValidationError as error:
        raise InputError(f"Bad option. {explain(error)}") from None
    _check(sites, join, site, settings)
    federation = _Federation({})
    for name, data in {**sites, **join}.items():
        with _at(name):
            federation.sites[name] = SimulatedSite(data, options | dict(site.get(name, {})))
    model = federation.fit(sorted(sites), settings)
    for name in join:
        model = federation.join(name, model)
    model = model_file.Model.model_validate_json(model.model_dump_json())
    labels = {name: own.labels(model, name in sites) for name, own in federation.sites.items()}
    summary = RunSummary(
        k=model.k,
        k_source=model.choice.source,
        global_sums=federation.sums,
        seconds=time.perf_counter() - started,
        rounds=len(model.evidence.errors),
        sites=model.sites,
        joins=federation.joins,
    )
    return Simulation(model, labels, summary, federation.sites)


def _check(sites: Any, join: Any, own: Mapping[str, Any], settings: FitSettings) -> None:
    if not (isinstance(sites, Mapping) and isinstance(join, Mapping) and 0 < len(sites) <= MAX_SITES - len(join)):
        raise InputError(f"Give 1 to {MAX_SITES} sites by name, as {{'north': data, 'south': data}}.")
    names = [check_site_name(str(name)) for name in (*sites, *join)]
    if names != [*sites, *join] or len({name.casefold() for name in names}) < len(names):
        raise InputError(
            f"The sites {', '.join(names)} need names of their own, as text that differs in more than case."
        )
    if unknown := own.keys() - set(names):
        raise InputError(f"There is no site {min(unknown)!r}. The sites are {', '.join(names)}.")
    if settings.features.profile == "raw":
        raise InputError("The raw profile would expose customers' curves. It is for one site alone.")


@contextmanager
def _at(site: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Site {site}: {error}", code=error.code) from None


@dataclass
class _Federation:
    sites: dict[str, SimulatedSite]
    joins: list[Join] = field(default_factory=list)
    sums: int = 0

    def fit(self, founders: list[str], settings: FitSettings) -> Model:
        months = {name: self.sites[name].months for name in founders}
        for name, own in months.items():
            others = [each for other, each in months.items() if other != name]
            if "season" not in self.sites[name].own.confirm and is_out_of_season(own, others):
                cause = f"The readings of {name} are from another season than those of the other founders."
                raise stop("season", cause, "Use the same months at every site.")
        model = self._stage("fit", founders, settings, None, Terms.of(settings.epsilon), len(founders))
        period = period_of(set().union(*months.values()), settings.start, settings.end)
        model = model.model_copy(update={"period": period, "sites": founders})
        if is_year(months.values()):
            terms = Terms(model.privacy.epsilon if model.privacy else None, STAGES["profiles"].fraction)
            model = self._stage("profiles", founders, settings, model, terms, len(founders))
        return model.model_copy(update={"version": 1, "fit_version": 1, "generation": 1})

    def join(self, name: str, before: Model) -> Model:
        sites, settings, sums = sorted([*before.sites, name]), before.settings, self.sums
        with _at(name):
            self.sites[name].arrive(before)
        model = self._stage("assess", [name], settings, before, Terms.of(settings.epsilon), len(sites))
        if not model.privacy:
            model = self._stage("settle", sites, settings, model, Terms.of("off"), len(sites))
        moved = np.linalg.norm(model.centres[: before.k] - before.centres, axis=1).round(5).tolist()
        figures = model.transfers[name].model_dump(include={"mmd_before", "mmd_after"})
        self.joins.append(Join(site=name, joined=True, global_sums=self.sums - sums, centres_moved=moved, **figures))
        fields = {"sites": sites, "transferred": sorted(model.transfers), "version": before.version + 1}
        return model.model_copy(update=fields)

    def _stage(
        self, stage: str, names: list[str], settings: FitSettings, model: Model | None, terms: Terms, enrolled: int
    ) -> Model:
        founders = set(names) if model is None else set(model.sites) - set(model.transfers)
        each = [self.sites[name].customers(stage, settings, model, name in founders) for name in names]
        keys = NoiseKeys(secrets.token_bytes, noise_secret())
        request = pb.Attempt(
            stage=stage,
            settings=settings.model_dump_json(),
            model=model.model_dump_json() if model else "",
            epsilon=terms.epsilon,
            by_size=terms.by_size,
        )
        members = [pb.Plan.Member(site=name, rows_mark=keys.mark(own)) for name, own in zip(names, each, strict=True)]
        plan = pb.Plan(members=members, leader=names[0], enrolled=enrolled)
        in_turn = (keys.key(name, request, plan) for name in names)

        async def work(index: int, door: Door) -> Model:
            site = self.sites[name := names[index]]
            vote = site.local(settings).peaks if stage == "fit" and door.exact else None
            part = Part(name, each[index], settings, door, model, site.own.confirm, vote)
            if stage == "fit":
                part = part.settled(is_year(self.sites[name].months for name in names))
            try:
                return await part.take(stage)
            except InputError as error:
                if error.code in codes.RUN_FAULTS:
                    raise
                raise InputError(f"Site {name}: {error}", code=error.code) from None

        federation = InProcessFederation(each, lambda _: next(in_turn), enrolled)
        leaders = federation.each(terms, work)[0]
        self.sums += len(federation.seen)
        return leaders
