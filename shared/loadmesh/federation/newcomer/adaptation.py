"""Choosing how to carry a city into the members' range, or to leave it where it is. All of it stays at the site.

Each account of the city is a way to move its customers, with a misfit and a cost for its freedom. One is used only if
it explains the city clearly better than another mix does, and if the accounts that come close agree that it helps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.features.profiles import Profiles
from loadmesh.features.tca import Adapter, Evidence, transfer_components
from loadmesh.features.vectors import vectors
from loadmesh.federation.newcomer.habits import Habit, likely_habits
from loadmesh.federation.newcomer.likeness import Likeness, choose, scores
from loadmesh.federation.newcomer.reference import Reference, likely_customers
from loadmesh.solvers.closeness import closeness

_FEW, _RIVALS, _REFINED = 200, 40, 3
# In χ²: what a habit's exact hours and size cost, a shift and scale of all features, and TCA.
_REFINING, _RANGING, _TCA = 8, 10, 10
# No city of the members' own kind has such a misfit under its best habit, if its segments are well known.
_UNEXPLAINED = 270
# In members' customers. With fewer behind the city's segments, a habit cannot be told from a fault in their shapes.
_LEAST_KNOWN, _WELL_KNOWN = 80, 300
# An adapter's own error moves up to this share of the labels times √customers, so a smaller gain may be a loss.
_OWN_ERROR, _HARMLESS = 0.6, 0.02
# Segments that are not well known can pass for one another, so moving this share of a city takes a close fit.
_SWEEPING, _CLOSE_FIT = 0.25, 60
_WINDOW_PRIOR, _ALL_DAY_PRIOR = np.array([20, 1, 2, 0, 0, 1]), np.array([0, 100, 100, 0, 0, 0])
_RANGE_PRIOR = 30
_HALF_STEPS, _HALF_GAIN = 100, 0.85
_MU, _DIMENSIONS, _KEPT_VARIANCE = 1e-3, 32, 0.99
_RIDGE = 0.02
_BOUND = 1000.0


class Account(NamedTuple):
    name: str
    points: Floats  # of all the customers, or of the first few
    misfit: float
    cost: float


class Adaptation:
    """`profiles` are a sample of the site's, in random order."""

    def __init__(self, profiles: Profiles, reference: Reference) -> None:
        self._profiles, self._reference, self._model = profiles, reference, reference.model
        self._plain = self._points(profiles)
        self._likeness = Likeness(reference, reference.sketched(self._plain), len(profiles))

    def adapter(self, staying: Floats) -> Adapter | None:
        """`staying` are the features of further customers, whom it should leave where they are."""
        plain = closeness(self._plain, self._model.centres).labels
        known = self._reference.known_from(np.bincount(plain, minlength=self._model.k) / len(plain))
        if known < _LEAST_KNOWN:
            return None
        whole, rivals = self._accounts(known)
        labels = np.array([closeness(each.points[:_FEW], self._model.centres).labels for each in whole + rivals])
        chosen, sure = choose(_scores(whole + rivals), labels, len(whole))
        # If half the city is about as like the members where it is, only the rest differs.
        if not chosen or self._closest_half(whole[chosen].points) > _HALF_GAIN * self._closest_half(self._plain):
            return None
        adapter = self._distilled(whole[chosen], sure, staying)
        changed = (closeness(adapter(self._plain), self._model.centres).labels != plain).mean()
        is_slight = _HARMLESS < changed <= _OWN_ERROR / np.sqrt(len(plain))
        is_rash = changed > _SWEEPING and known < _WELL_KNOWN and whole[chosen].misfit > _CLOSE_FIT
        return None if is_slight or is_rash else adapter

    def least_misfit(self) -> float:
        """Under any one habit, or none."""
        return min(self._account("", self._plain, 0).misfit, self._grid()[0][1].misfit)

    def _accounts(self, known: float) -> tuple[list[Account], list[Account]]:
        """Those that could be used, with no change first; and rivals, which were tried on a few customers only."""
        whole, grid = [none := self._account("", self._plain, 0)], self._grid()
        # A base load flattens every shape, which a coarse grid easily takes for another habit.
        tried = {*range(_REFINED), next(i for i, (habit, _) in enumerate(grid) if habit.all_day)}
        for habit, account in (grid[i] for i in sorted(tried)):
            whole.append(self._without(habit, account.cost))
            whole += [] if habit.later else [self._without(self._refined(habit), account.cost + _REFINING)]
        rivals = [account for i, (_, account) in enumerate(grid[:_RIVALS]) if i not in tried]
        if (best := whole[_scores(whole).argmin()]).misfit > _UNEXPLAINED:
            if known < _WELL_KNOWN:
                return [none], []
            whole, rivals = [none, best := self._in_range()], []
        return whole + ([] if best is none else self._with_tca(best)), rivals

    def _points(self, profiles: Profiles) -> Floats:
        return self._model.basis.project(vectors(profiles, self._model.settings.features))

    def _account(self, name: str, points: Floats, cost: float, correction: Floats | float = 0) -> Account:
        return Account(name, points, self._likeness.misfit(self._reference.sketched(points) + correction), cost)

    def _without(self, habit: Habit, cost: float) -> Account:
        return self._account(str(habit), self._points(habit.undone(self._profiles)), cost)

    def _grid(self) -> list[tuple[Habit, Account]]:
        """The likeliest first. They are tried on a few customers, whose sketch is corrected towards that of all."""
        few, habits = self._profiles[:_FEW], list(likely_habits())
        correction = self._reference.sketched(self._plain) - self._reference.sketched(self._plain[:_FEW])
        accounts = [self._account("", self._points(habit.undone(few)), cost, correction) for habit, cost in habits]
        return [(habits[i][0], accounts[i]) for i in np.argsort(_scores(accounts), kind="stable")]

    def _refined(self, habit: Habit) -> Habit:
        def sketch(parameters: Floats) -> Floats:
            return self._reference.sketched(self._points(Habit(*parameters.tolist()).undone(self._profiles)))

        prior = _WINDOW_PRIOR if habit.stop else _ALL_DAY_PRIOR
        return Habit(*self._likeness.fit(sketch, np.array(habit[:-1], float), prior).tolist())

    def _in_range(self) -> Account:
        """For a city of another kind altogether: one shift and one scale, from those that suit the usual mix."""
        model, middle = self._model, self._plain.mean(axis=0)
        centred, usual = self._plain - middle, self._reference.mix @ model.centres
        scale = np.sqrt(np.trace(model.covariance) / max(centred.var(axis=0).sum(), 1e-9)).clip(0.5, 2)

        def moved(by: Floats) -> Floats:
            return np.asarray(scale * np.exp(by[0].clip(-1, 1)) * centred + usual + by[1:])

        start = np.zeros(len(middle) + 1)
        fitted = self._likeness.fit(lambda by: self._reference.sketched(moved(by)), start, start + _RANGE_PRIOR)
        return self._account("another range of all its features", moved(fitted), _RANGING)

    def _with_tca(self, account: Account) -> list[Account]:
        """Without the direction in which the city still differs from the members in its own mix of segments."""
        model, kernel, points = self._model, self._reference.kernel, account.points
        drawn, _, weights = likely_customers(model)
        members, own = kernel.scatter(drawn, weights), kernel.scatter(points, np.ones(len(points)))
        mix = np.bincount(closeness(points, model.centres).labels, minlength=model.k) / len(points)
        difference = mix @ np.hstack([model.centres, self._reference.sketches]) - own.mean
        kept = transfer_components(members.joined(own).covariance, difference, _MU)[:, :_DIMENSIONS]
        scatter, width = members.covariance, kernel.features
        back = np.linalg.lstsq(kept.T @ scatter @ kept, kept.T @ scatter[:, :width], rcond=1e-9)[0]
        mapped = (kernel(points) - members.mean) @ kept @ back + members.mean[:width]
        if (mapped - points).var(axis=0).sum() > (1 - _KEPT_VARIANCE) * points.var(axis=0).sum():
            return []
        return [self._account(f"{account.name}, and a remainder that TCA takes out", mapped, account.cost + _TCA)]

    def _closest_half(self, points: Floats) -> float:
        """The lowest MMD of any half of the customers from the members in its mix of segments, by Frank-Wolfe steps."""
        gaps = self._reference.phi(points) - self._reference.sketches[closeness(points, self._model.centres).labels]
        gap, half = gaps.mean(axis=0), (len(gaps) + 1) // 2
        for _ in range(_HALF_STEPS):
            step = gaps[np.argpartition(gaps @ gap, half - 1)[:half]].mean(axis=0) - gap
            gap += np.clip(-(gap @ step) / (step @ step + 1e-18), 0, 1) * step
        return float(np.linalg.norm(gap))

    def _distilled(self, account: Account, sure: float, staying: Floats) -> Adapter:
        """The same move as a function of the features alone, by ridge regression on ψ."""
        kernel, width = self._reference.kernel, self._plain.shape[1]
        mapped, moves = (
            kernel(np.vstack([self._plain, staying])),
            np.vstack([account.points - self._plain, 0 * staying]),
        )
        centred = mapped - mapped.mean(axis=0)
        matrix = np.linalg.solve(centred.T @ centred + _RIDGE * np.eye(kernel.width), centred.T @ moves)
        return Adapter(
            scale=1,
            shift=np.zeros(width),
            kernel=kernel,
            matrix=matrix + np.eye(kernel.width, width),
            offset=moves.mean(axis=0) - mapped.mean(axis=0) @ matrix,
            bound=_BOUND,
            evidence=Evidence(corrects=account.name, sure=round(sure, 3)),
        )


def _scores(accounts: Sequence[Account]) -> Floats:
    return scores([account.misfit for account in accounts], [account.cost for account in accounts])
