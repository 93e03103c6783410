"""Carrying a new city into the founders' range. All of it runs at the newcomer, and stays there."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints, sum_by
from loadmesh.features.profiles import Profiles
from loadmesh.features.tca import Adapter, transfer_components
from loadmesh.features.vectors import log_daily_kwh, vectors
from loadmesh.federation.checks import Check, check_clock, check_unit, stop
from loadmesh.federation.newcomer.reference import Reference
from loadmesh.model.record import Model
from loadmesh.model.unseen_seasons import with_swings
from loadmesh.solvers.kmeans.assignment import nearest

MMD_GATE = 1.0
_SAMPLE = 10_000
_MUS = (1e-4, 1e-3, 1e-2)
_DIMENSIONS = (16, 24, 32, 48)
_KEPT_VARIANCE = 0.99
_RANGE_ROUNDS = 100
_SCALES = (0.5, 2.0)
_NOISE_MARGIN = 4
_LEAST_COUNTED = 0.7
_KEPT_MATCHED = 0.7
_HALF_STEPS = 200
_BOUND = 1000.0


class Matching(NamedTuple):
    labels: Ints
    residuals: Floats
    matched: Bools


class Newcomer:
    def __init__(self, profiles: Profiles, model: Model) -> None:
        assert model.reach
        self._profiles = profiles[:: len(profiles) // _SAMPLE + 1]
        self._model, self._reach = model, model.reach
        self._reference = Reference.of(model)
        self._members = self._reference.scatter
        self._features = self._rotated(0)

    def mmd(self, adapter: Adapter | None = None) -> float:
        return self._mmd(self._adapted(adapter))

    def check(self, confirmed: Collection[Check]) -> None:
        """Raise, with the cause and the fix, if the data is more likely wrong than different."""
        sizes, energy = np.array(
            [(segment.customers + 1, segment.daily_kwh or 1) for segment in self._model.segments]
        ).T
        own = np.exp(np.median(log_daily_kwh(self._profiles.level)))
        check_unit(float(own), float(np.exp(np.average(np.log(energy), weights=sizes))), confirmed)
        # φ has about unit length, so this is two standard errors of its mean at most.
        noise = 2 / np.sqrt(len(self._features))
        rotated = cache(self._rotated)
        check_clock(lambda hours: self._mmd(rotated(hours)), noise, confirmed)
        # Another mix of segments keeps the MMD up on any clock. These two distances ignore the mix: the first
        # suits segments with soft borders, and the second tight ones.
        check_clock(lambda hours: float(np.linalg.norm(self._difference(rotated(hours)))), 2 * noise, confirmed)
        check_clock(lambda hours: self._misfit(rotated(hours)), self._reach.radius, confirmed)
        if "distance" not in confirmed and self.mmd() >= MMD_GATE:
            raise stop(
                "distance",
                f"The customers here are too unlike the members' to share their segments (MMD {self.mmd():.2f}; "
                f"the limit is {MMD_GATE:g}).",
                "Check with `loadmesh inspect` that readings are energy for each interval, with import positive.",
            )

    def fit_adapter(self) -> Adapter | None:
        """None if the city has only another mix of the same segments, or if no adapter would help."""
        if self._only_another_mix():
            return None
        ranges = (self._align_range(scales) for scales in (_SCALES, (1, 1)))
        harmless = (found for found in ranges if self._is_harmless(found[0] * self._features + found[1]))
        if (found := next(harmless, None)) is None:
            return None
        scale, shift = found
        kernel, features = self._reference.kernel, self._features.shape[1]
        shifted = scale * self._features + shift
        plain = Adapter(
            scale=scale,
            shift=shift,
            kernel=kernel,
            matrix=np.eye(kernel.width, features),
            offset=np.zeros(features),
            bound=_BOUND,
        )
        difference = self._difference(shifted)
        own = kernel.scatter(shifted, np.ones(len(shifted)))
        joint, members = self._members.joined(own).covariance, self._members.covariance
        candidates: list[Adapter | None] = [None, plain]
        for mu in _MUS:
            components = transfer_components(joint, difference, mu)
            for dimensions in _DIMENSIONS:
                kept = components[:, :dimensions]
                back = np.linalg.lstsq(kept.T @ members @ kept, kept.T @ members[:, :features], rcond=1e-9)[0]
                matrix = kept @ back
                offset = self._members.mean[:features] - self._members.mean @ matrix
                adapter = plain.model_copy(update={"matrix": matrix, "offset": offset})
                lost = (adapter(self._features) - shifted).var(axis=0).sum()
                if lost <= (1 - _KEPT_VARIANCE) * shifted.var(axis=0).sum():
                    candidates.append(adapter)
        return min(candidates, key=lambda adapter: np.linalg.norm(self._difference(self._adapted(adapter))))

    def _adapted(self, adapter: Adapter | None) -> Floats:
        return adapter(self._features) if adapter else self._features

    def _is_harmless(self, moved: Floats) -> bool:
        return (
            self._keeps_the_matched(moved)
            # A city shrunk onto one centre fits that segment well, and the members as a whole worse than before.
            and self._mmd(moved) < self._mmd(self._features)
            # If half the city is more like the members where it is, only the rest differs.
            and self._closest_half(moved) < self._closest_half(self._features)
        )

    def _closest_half(self, features: Floats) -> float:
        """The lowest MMD of any half of the customers from the members in its mix of segments, by Frank-Wolfe steps."""
        gaps = self._reference.kernel(features) - self._reference.segment_means[nearest(features, self._model.centres)]
        gaps, half = gaps[:, features.shape[1] :], (len(gaps) + 1) // 2
        gap = gaps.mean(axis=0)
        for _ in range(_HALF_STEPS):
            step = gaps[np.argpartition(gaps @ gap, half - 1)[:half]].mean(axis=0) - gap
            gap += np.clip(-(gap @ step) / (step @ step + 1e-18), 0, 1) * step
        return float(np.linalg.norm(gap))

    def _keeps_the_matched(self, moved: Floats) -> bool:
        """Customers who fit a segment as they are must not be pushed out, say by a crowd of a new type."""
        before, after = (
            np.linalg.norm(self._match(features).residuals, axis=1) <= self._reach.radius
            for features in (self._features, moved)
        )
        return bool(before.sum() < max(5, 0.1 * len(before)) or after[before].mean() >= _KEPT_MATCHED)

    def _rotated(self, hours: int) -> Floats:
        return self._model.basis.project(
            vectors(with_swings(self._profiles.rotated(hours), self._model), self._model.settings.features)
        )

    def _mmd(self, features: Floats) -> float:
        difference = self._reference.kernel(features).mean(axis=0) - self._members.mean
        return float(np.linalg.norm(difference[features.shape[1] :]))

    def _misfit(self, features: Floats) -> float:
        return float(np.linalg.norm(self._match(features).residuals, axis=1).mean())

    def _match(self, features: Floats) -> Matching:
        labels = nearest(features, self._model.centres)
        residuals = self._model.centres[labels] - features
        distances = np.linalg.norm(residuals, axis=1)
        # Around tight segments a shift can put nearly everyone out of range, and then the nearest ones count.
        reach = max(self._reach.radius, np.quantile(distances, _LEAST_COUNTED))
        return Matching(labels, residuals, distances <= reach)

    def _difference(self, features: Floats) -> Floats:
        """The members' mean of ψ, had they this city's mix of segments, minus this city's."""
        labels, _, matched = self._match(features)
        mix = np.bincount(labels[matched], minlength=self._model.k) / matched.sum()
        return np.asarray(mix @ self._reference.segment_means - self._reference.kernel(features[matched]).mean(axis=0))

    def _only_another_mix(self) -> bool:
        """Whether the segments' mean residuals, weighted by how well each is known, cancel within noise."""
        # Meters that share one estimated profile are one observation.
        labels, residuals, matched = self._match(np.unique(self._features, axis=0))
        labels, residuals, k = labels[matched], residuals[matched], self._model.k
        own = np.bincount(labels, minlength=k)
        seen = own > 0
        own, members = own[seen], np.array([segment.customers + 1 for segment in self._model.segments])[seen]
        # One typical customer more keeps the variance of a segment of one or two from being too low.
        variance = (sum_by(labels, np.square(residuals).sum(axis=1), k)[seen] + self._reach.median**2) / own
        noise = residuals.shape[1] * np.square([segment.centre_error for segment in self._model.segments])[seen]
        precision = 1 / (variance * (1 / own + 1 / members) + noise + 1e-12)
        pull = precision @ (sum_by(labels, residuals, k)[seen] / own[:, None])
        return bool(pull @ pull <= _NOISE_MARGIN * precision.sum())

    def _align_range(self, scales: tuple[float, float]) -> tuple[float, Floats]:
        """The scale and shift at which customers sit around the centres as the members' do.

        Both are judged within segments, so another mix of segments does not pull on them. A base load, for one,
        flattens every shape, which a shift alone cannot undo.
        """
        middle = self._features.mean(axis=0)
        scale, position = 1.0, middle.copy()
        for _ in range(_RANGE_ROUNDS):
            labels, residuals, matched = self._match(scale * (self._features - middle) + position)
            labels, residuals = labels[matched], residuals[matched]
            step = residuals.mean(axis=0)
            sizes = np.bincount(labels)
            within = residuals - (sum_by(labels, residuals, len(sizes)) / sizes.clip(min=1)[:, None])[labels]
            spread = np.median(np.linalg.norm(within, axis=1))
            rescaled = float(np.clip(scale * np.sqrt(self._reach.median / max(spread, 1e-9)), *scales))
            settled = np.linalg.norm(step) + abs(rescaled - scale) < 1e-4
            scale, position = rescaled, position + step
            if settled:
                break
        return scale, position - scale * middle
