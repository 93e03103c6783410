"""A federated run, as one site lives it. Every site runs the same code and makes the same global sums."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.consensus.totals import Quantity, Totals
from loadmesh.errors import InputError, LoadmeshError
from loadmesh.features.basis import Basis, fit_basis
from loadmesh.features.tca import Adapter
from loadmesh.federation.census import Census
from loadmesh.federation.checks import Check
from loadmesh.federation.cohorts import Points
from loadmesh.federation.contribution import Compute, Contribution, LocalClusters, inline
from loadmesh.federation.pooling import pool_moments
from loadmesh.federation.reference import Reference
from loadmesh.federation.segments import describe, numbering, segment_sums
from loadmesh.federation.starts import Starts, Wish, plan_starts
from loadmesh.federation.summary import public_points, summarise
from loadmesh.limits import MIN_CUSTOMERS
from loadmesh.model.codes import RUN_FAULTS
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Evidence, Model, Segment
from loadmesh.solvers.kmeans.assignment import nearest
from loadmesh.solvers.kmeans.lloyd import Fit, Tally, lloyd
from loadmesh.stored import Record

MAX_ROUNDS = 200
# Rounds count cohorts and labels count customers. If a segment falls short in labels, ask more of the rounds.
_MIN_SIZES = (MIN_CUSTOMERS, 20, 30, 50)
# The most that one customer's readings count for in the size of the raw data.
_SOURCE_BYTES = 2**25


class Checkpoint(Record):
    """Where the rounds stand. The survivors of a loss go on from here."""

    basis: Basis
    starts: Starts

    def check(self) -> None:
        """It comes from the leading site."""
        sets = [self.starts.centres, *(centres[None] for centres in self.starts.neighbours.values())]
        if not all(centres.ndim == 3 and centres.size and centres.shape[2] == self.basis.width for centres in sets):
            raise LoadmeshError("The leading site shared centres that do not fit the basis.", code="bad_sum")

    def at(self, centres: Floats) -> "Checkpoint":
        return Checkpoint(basis=self.basis, starts=self.starts.model_copy(update={"centres": centres}))


# Made only when it is needed, since there is one after every round.
LazyCheckpoint = Callable[[], Checkpoint]


@dataclass(frozen=True)
class Run:
    """`previous` is the last model: a fit keeps its K and numbers, and a join starts from it."""

    site: Contribution
    settings: FitSettings
    totals: Totals
    previous: Model | None = None
    adapter: Adapter | None = None
    keep: Callable[[LazyCheckpoint], None] = lambda checkpoint: None
    compute: Compute = inline

    async def fit(self, local: LocalClusters, confirmed: Collection[Check] = ()) -> Model:
        features, totals = self.settings.features, self.totals
        rng = np.random.default_rng(self.settings.seed)
        moments = await pool_moments(await self.compute(self.site.cohorts.outline), confirmed, totals)
        basis = await totals.share(
            "basis", Basis, lambda: fit_basis(moments, features.components, features.shape_weight)
        )
        wish = self._wish(basis)
        slots = public_points(basis.matrix.T @ moments.covariance @ basis.matrix, wish.k, rng)
        summary = await summarise(
            await self.compute(lambda: self.site.cohorts.project(basis)), local, slots, rng, totals
        )
        for size in _MIN_SIZES:
            if size * (wish.k or 2) > totals.customers:
                break
            starts = await totals.share("starts", Starts, lambda: plan_starts(summary, wish, size, rng))  # noqa: B023
            if starts.centres.size and (model := await self._converge(Checkpoint(basis=basis, starts=starts), size)):
                return await self.compute(partial(self._numbered, model))
        raise self._too_many_segments(wish.k)

    async def resume(self, checkpoint: LazyCheckpoint) -> Model | None:
        """Go on with a fit from the leading site's checkpoint. None if a loss has left a segment too small."""
        model = await self._converge(await self.totals.share("checkpoint", Checkpoint, checkpoint), MIN_CUSTOMERS)
        return model and await self.compute(partial(self._numbered, model))

    async def join(self, model: Model, reference: Reference | None = None) -> Model:
        """Let the centres settle with the newcomers in. The basis, the numbers and the names stay.

        A segment must remain what its name says. So no centre is moved to another cluster, and a transferred
        site, which has the `reference`, leaves out its cohorts of a type that the founders lack.
        """
        site = self.site
        if reference:
            cohorts = await self.compute(lambda: reference.matching(site.cohorts, model.basis, self.adapter))
            site = replace(site, cohorts=cohorts)
        start = Checkpoint(basis=model.basis, starts=Starts(centres=model.centres[None], choice=model.choice))
        if not (settled := await replace(self, site=site)._converge(start, MIN_CUSTOMERS, repair=False)):
            raise LoadmeshError(RUN_FAULTS["segment_lost"], code="segment_lost")
        pairs = zip(settled.segments, model.segments, strict=True)
        segments = [new.model_copy(update={"name": old.name}) for new, old in pairs]
        of_the_fit = {"neighbours": model.evidence.neighbours, "errors": model.evidence.errors}
        evidence = settled.evidence.model_copy(update=of_the_fit)
        return settled.model_copy(update={"segments": segments, "evidence": evidence})

    async def _converge(self, checkpoint: Checkpoint, min_size: int, *, repair: bool = True) -> Model | None:
        checkpoint.check()
        points = await self.compute(lambda: self.site.cohorts.project(checkpoint.basis, self.adapter))

        async def combine(tally: Tally) -> Tally:
            quantities = Quantity(tally.counts), Quantity(tally.sums, points.bound)
            return Tally(*await self.totals.sum("cluster counts and sums", *quantities))

        (squares,) = await self.totals.sum("sum of squares", Quantity(points.squares.sum(), points.squares_bound))
        fit = await lloyd(
            points.means,
            checkpoint.starts.centres,
            combine,
            weights=points.weights,
            total_squares=float(squares),
            tol=self.settings.tolerance,
            max_rounds=MAX_ROUNDS,
            min_size=min_size,
            repair=repair,
            on_round=lambda centres: self.keep(partial(checkpoint.at, centres)),
        )
        census = await self.compute(lambda: self.site.census(checkpoint.basis, self.adapter))
        for start in np.argsort(fit.errors, kind="stable"):
            if fit.counts[start].min() >= MIN_CUSTOMERS and (
                model := await self._describe(checkpoint, fit, fit.centres[start], points, census)
            ):
                return model
        return None

    async def _describe(
        self, checkpoint: Checkpoint, fit: Fit, centres: Floats, points: Points, census: Census
    ) -> Model | None:
        options = {len(centres): centres} | checkpoint.starts.neighbours

        def quantities() -> list[Quantity]:
            cohorts = self.site.cohorts
            return [
                Quantity(min(self.site.source_bytes, _SOURCE_BYTES * census.customers), _SOURCE_BYTES),
                Quantity(census.repeats(len(centres), lambda features: nearest(features, centres))),
                Quantity(census.margins(centres)),
                *(
                    quantity
                    for option in options.values()
                    for quantity in segment_sums(cohorts, nearest(points.means, option), census.sizes(option))
                ),
            ]

        own = await self.compute(quantities)
        source_bytes, repeats, margins, *totals = await self.totals.sum("segment curves and counts", *own)
        each = len(totals) // len(options)
        described = {k: describe(totals[i * each : (i + 1) * each], MIN_CUSTOMERS) for i, k in enumerate(options)}
        if not (segments := described.pop(len(centres))):
            return None
        evidence = Evidence(
            errors=[error for error in fit.history if math.isfinite(error)],
            source_bytes=int(source_bytes),
            converged=fit.converged,
            repeats=repeats.astype(int).tolist(),
            margins=margins.astype(int).tolist(),
            neighbours={k: _by_size(others) for k, others in described.items() if others},
        )
        return Model(
            k=len(centres),
            centres=centres,
            segments=segments,
            basis=checkpoint.basis,
            settings=self.settings,
            choice=checkpoint.starts.choice,
            evidence=evidence,
        )

    def _wish(self, basis: Basis) -> Wish:
        previous, settings = self.previous, self.settings
        if previous is None or settings.choose_k:
            return Wish(settings.k)
        if previous.settings.features != settings.features:
            return Wish(settings.k or previous.k)
        return Wish(settings.k or previous.k, basis.project(previous.basis.restore(previous.centres)))

    def _numbered(self, model: Model) -> Model:
        """A refit imports scipy here, which on the event loop would silence the node for seconds."""
        order = numbering(model.segments, self.previous.segments if self.previous else ())
        repeats = np.array(model.evidence.repeats)[np.ix_(order, order)].tolist()
        return model.model_copy(
            update={
                "centres": model.centres[order],
                "segments": [model.segments[i] for i in order],
                "evidence": model.evidence.model_copy(update={"repeats": repeats}),
            }
        )

    def _too_many_segments(self, k: int | None) -> InputError:
        return InputError(
            f"The {self.totals.customers} customers do not form {k or 'two or more'} distinct segments of at least "
            f"{MIN_CUSTOMERS} each. {'Choose a smaller --k' if k else 'Add sites or customers'}.",
            code="too_many_segments",
        )


def _by_size(segments: list[Segment]) -> list[Segment]:
    return [segments[i] for i in numbering(segments)]
