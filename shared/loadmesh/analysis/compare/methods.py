"""The methods that are compared. Each is handed the same points, and labels all of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, get_args

import numpy as np

from loadmesh.analysis.fitting import fit
from loadmesh.analysis.in_process import InProcessFederation
from loadmesh.analysis.points.site_points import Kind
from loadmesh.arrays import Floats, Ints
from loadmesh.features.profiles import PeriodProfiles, Profiles
from loadmesh.features.vectors import vectors
from loadmesh.model.fit_settings import FitSettings
from loadmesh.solvers import baselines
from loadmesh.solvers.kmeans.assignment import nearest
from loadmesh.solvers.kmeans.starts import converge, partition, random_seeds
from loadmesh.solvers.registry import SOLVERS
from loadmesh.solvers.rules import Mixture


class View(NamedTuple):
    """The points over the whole period, or over a half of it."""

    features: Floats
    site: Ints
    profiles: Profiles | None

    def rows(self, rows: Any) -> "View":
        return View(self.features[rows], self.site[rows], None if self.profiles is None else self.profiles[rows])

    def by_site(self) -> list["View"]:
        return [self.rows(self.site == site) for site in np.unique(self.site)]


class Outcome(NamedTuple):
    labels: Ints  # −1 is noise
    mixture: Mixture | None = None


class Method(NamedTuple):
    name: str
    variant: str
    run: Callable[[View], Outcome]


@dataclass(frozen=True)
class Methods:
    """Where `settings.k` is None each method chooses its own, and those that cannot take `usual_k`."""

    settings: FitSettings
    usual_k: int
    kind: Kind
    sites: list[str]

    def __iter__(self) -> Iterator[Method]:
        for solver, module in SOLVERS.items():
            field = import_module(module).Options.model_fields.get("form")
            for form in [form for form in get_args(field and field.annotation) if form != "auto"] or [""]:
                yield Method(solver, form, partial(self._solver, solver, {"form": form} if form else {}))
        yield Method("kmeans", "one start", self._one_start)
        yield Method("hierarchical", "", lambda v: Outcome(baselines.hierarchical(v.features, self.usual_k, self._rng)))
        yield Method("dbscan", "", lambda view: Outcome(baselines.dbscan(view.features, self._rng)))
        if len(self.sites) > 1:
            yield Method("pooled", "", partial(self._solver, self.settings.solver, {}))
            yield Method("federated", "", self._federated)
            yield from (Method("alone", name, partial(self._alone, site)) for site, name in enumerate(self.sites))
            yield Method("dbdc", "", lambda v: Outcome(baselines.dbdc([s.features for s in v.by_site()], self._rng)))

    @property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)

    def _solver(self, solver: str, options: dict[str, Any], view: View) -> Outcome:
        solution = fit(view.features, self.kind, solver, self.settings.k, self.settings.seed, **options)
        return Outcome(solution.labels, solution.rule if isinstance(solution.rule, Mixture) else None)

    def _one_start(self, view: View) -> Outcome:
        start = random_seeds(view.features, self.usual_k, self._rng, 1)
        return Outcome(partition(converge(view.features, start)).labels)

    def _alone(self, site: int, view: View) -> Outcome:
        """One site's own segments, applied to everyone."""
        own = view.features[view.site == site]
        solution = fit(own, self.kind, self.settings.solver, self.settings.k, self.settings.seed)
        return Outcome(solution.rule.label(view.features))

    def _federated(self, view: View) -> Outcome:
        assert view.profiles is not None
        # A view has no halves. They only feed the run's own count of repeats, which is not looked at here.
        each = (view.profiles[view.site == site] for site in np.unique(view.site))
        # The noise may follow the seed here: nothing is published but figures that are exact anyway.
        federation = InProcessFederation([PeriodProfiles(own, own, own, own) for own in each], self._rng.bytes)
        model = federation.models(self.settings)[0]
        return Outcome(nearest(model.basis.project(vectors(view.profiles, self.settings.features)), model.centres))
