"""A new city's checks and its adapter. All of it runs at the newcomer, and stays there."""

from collections.abc import Callable, Collection
from functools import cache

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.features.profiles import Profiles
from loadmesh.features.tca import Adapter
from loadmesh.features.vectors import log_daily_kwh, vectors
from loadmesh.federation.checks import LEAST_HOURS, Check, check_clock, check_unit, stop, wrong_clock
from loadmesh.federation.newcomer.adaptation import Adaptation
from loadmesh.federation.newcomer.likeness import Likeness
from loadmesh.federation.newcomer.new_type import own_group
from loadmesh.federation.newcomer.reference import Reference
from loadmesh.limits import MIN_CUSTOMERS
from loadmesh.model.record import Model
from loadmesh.model.unseen_seasons import with_swings

MMD_GATE = 1.0
# With more customers than this, what is unsure is the model.
_SAMPLE = 1500
# Ratios of misfits, and one that is no cause for doubt.
_WORTH_A_LOOK, _CLOCK_GAIN, _PLAIN_MISFIT = 1.5, 2, 100


class Newcomer:
    def __init__(self, profiles: Profiles, model: Model) -> None:
        some = profiles[np.random.default_rng(0).permutation(len(profiles))[:_SAMPLE]]
        # Meters that share one estimated profile are one observation.
        firsts = np.sort(np.unique(some.week.round(4), axis=0, return_index=True)[1])
        self._profiles = with_swings(some[firsts], model)
        self._model, self._reference = model, Reference(model)
        self._features = self._rotated(0)

    def check(self, confirmed: Collection[Check]) -> None:
        """Raise, with the cause and the fix, if the data is more likely wrong than different."""
        model, reference, customers = self._model, self._reference, len(self._features)
        own = np.exp(np.median(log_daily_kwh(self._profiles.level)))
        usual = np.exp(reference.mix @ np.log([segment.daily_kwh or 1 for segment in model.segments]))
        check_unit(float(own), float(usual), confirmed)
        sketch = cache(lambda hours: reference.sketched(self._rotated(hours)))
        # φ has unit length, so this is two standard errors of its mean at most.
        check_clock(lambda hours: reference.mmd(sketch(hours)), 2 / np.sqrt(customers), confirmed)
        if "clock" not in confirmed:
            self._check_clock_in_any_mix(sketch)
        if "distance" not in confirmed and (mmd := reference.mmd(sketch(0))) >= MMD_GATE:
            raise stop(
                "distance",
                f"The customers here are too unlike the members' to share their segments (MMD {mmd:.2f}; "
                f"the limit is {MMD_GATE:g}).",
                "Check with `loadmesh inspect` that readings are energy for each interval, with import positive.",
            )

    def fit_adapter(self) -> Adapter | None:
        """None unless the city clearly has a habit of its own. Customers of a new type have no say in that."""
        usual = np.ones(len(self._features), bool)
        if (group := own_group(self._features, self._model)) and group.is_new(self._model):
            usual = ~group.holds(self._features, self._model)
        if usual.mean() <= 0.5 or usual.sum() < MIN_CUSTOMERS:
            return None
        return Adaptation(self._profiles[usual], self._reference).adapter(self._features[~usual])

    def _check_clock_in_any_mix(self, sketch: Callable[[int], Floats]) -> None:
        """Another mix or a habit keeps the MMD up on any clock, so each clock is given the best of both."""
        likeness = Likeness(self._reference, sketch(0), len(self._features))
        least, hours = min((likeness.misfit(sketch(hours)), hours) for hours in range(-11, 13))
        if abs(hours) >= LEAST_HOURS and likeness.misfit(sketch(0)) > max(_WORTH_A_LOOK * least, _PLAIN_MISFIT):
            here, there = (Adaptation(self._profiles.rotated(h), self._reference).least_misfit() for h in (0, hours))
            if here > max(_CLOCK_GAIN * there, _PLAIN_MISFIT):
                raise wrong_clock(hours, np.sqrt(there), np.sqrt(here))

    def _rotated(self, hours: int) -> Floats:
        return self._model.basis.project(vectors(self._profiles.rotated(hours), self._model.settings.features))
