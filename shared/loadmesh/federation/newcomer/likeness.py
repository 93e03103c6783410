"""How unlike the members a city is, whatever its mix of segments, and which account of that to believe.

A city is known here only by its sketch, the mean of its customers' Fourier features φ. Another mix is another weighted
mean of the segments' sketches, and so costs next to nothing. What is left over is weighed against all that could
explain it: sampling, the noise in the model, and any noise in the sketch.
"""

from collections.abc import Callable, Sequence

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.federation.newcomer.reference import Reference

# The error that is left in one value of a sketch, because no segment is Gaussian; and where its shape is all noise.
_FLOOR, _NOISY_FLOOR = 0.003, 0.007
# How far a city's shares are from the members' if it has the usual mix, and what any other costs for each segment.
_USUAL_MIX, _OTHER_MIX = 0.05, 2.0
# Customers of a type that the members lack make the shares add up to less than 1.
_MISSING = 0.05
_STEPS, _PROBE = 8, 0.03
# No model is quite right. A best fit that is worse than this shows how wrong, and evidence is discounted by that.
_GOOD_FIT = 20
_LEAST_SURE = 0.9


class Likeness:
    def __init__(self, reference: Reference, sketch: Floats, customers: float, noise: float = 0) -> None:
        self._reference, usual = reference, reference.mix
        own = shares_of(reference.sketches.T, sketch)
        own = own / max(own.sum(), 1)
        model_noise = float(own @ reference.noise.ravel() / max(own.sum(), 1e-9))
        errors = (
            np.tensordot((own + usual) / (own + usual).sum(), reference.spreads, 1) / customers
            + np.tensordot((own**2 + usual**2) / 2, reference.doubts, 1)
            + (_FLOOR**2 + (_NOISY_FLOOR * model_noise) ** 2 + noise**2) * np.eye(len(sketch))
        )
        self._whiten = np.linalg.inv(np.linalg.cholesky(errors))
        leeway = _USUAL_MIX * np.sqrt(usual * len(usual))
        self._about_mix = np.vstack([np.full(len(usual), 1 / _MISSING), np.diag(1 / leeway)])

    def misfit(self, sketch: Floats, segments: Floats | None = None) -> float:
        """χ² at the mix that suits the city best. `segments` are sketches to mix in place of the members' own."""
        return min(_squared(self._residuals(sketch, usual, segments)) for usual in (True, False))

    def fit(self, sketch: Callable[[Floats], Floats], start: Floats, prior: Floats) -> Floats:
        """The parameters near `start` with the least misfit, by Gauss-Newton. `prior` pulls each towards zero."""
        seen = sketch(start)
        is_usual = _squared(self._residuals(seen, True)) < _squared(self._residuals(seen, False))

        def residuals(at: Floats) -> Floats:
            return np.append(self._residuals(sketch(at), is_usual), prior * at)

        at, left = start, residuals(start)
        for _ in range(_STEPS):
            slopes = np.array([residuals(at + probe) - left for probe in _PROBE * np.eye(len(at))]) / _PROBE
            step = np.linalg.solve(slopes @ slopes.T + np.eye(len(at)), -slopes @ left)
            tried = ((residuals(at + part * step), at + part * step) for part in (1, 0.4, 0.1))
            if not (better := next((each for each in tried if _squared(each[0]) < 0.99 * _squared(left)), None)):
                break
            left, at = better
        return at

    def _residuals(self, sketch: Floats, is_usual: bool, segments: Floats | None = None) -> Floats:
        reference = self._reference
        about_mix = self._about_mix if is_usual else self._about_mix[:1]
        columns = np.vstack([self._whiten @ (reference.sketches if segments is None else segments).T, about_mix])
        seen = np.append(self._whiten @ sketch, about_mix @ reference.mix)
        cost = 0 if is_usual else _OTHER_MIX * (len(reference.mix) - 1)
        return np.append(seen - columns @ shares_of(columns, seen), np.sqrt(cost))


def scores(misfits: Sequence[float], costs: Sequence[float]) -> Floats:
    """Of accounts of one city, in χ². A cost is for an account's freedom to fit anything."""
    return np.array(misfits) / max(1, min(misfits) / _GOOD_FIT) + costs


def choose(scored: Floats, labels: Ints, usable: int) -> tuple[int, float]:
    """The account that is expected to get most labels right, and the chance that it gets more right than the first.

    Each account has a row of `labels`. The first leaves the city as it is, and stands unless another is nearly sure
    to beat it. Those from `usable` on have a say in that, and cannot be chosen.
    """
    weights = np.exp((scored.min() - scored) / 2)
    weights /= weights.sum()
    agreement = (labels[:usable, None] == labels).mean(axis=2)
    # Where the labels are the same either way, the better fit wins.
    sure = ((agreement > agreement[0]) | ((agreement == agreement[0]) & (scored < scored[0]))) @ weights
    expected = np.where(sure >= _LEAST_SURE, agreement @ weights + 1e-3 * weights[:usable], 0)
    return int(expected.argmax()), min(float(sure[expected.argmax()]), 1)


def shares_of(columns: Floats, seen: Floats) -> Floats:
    from scipy.optimize import nnls

    return np.asarray(nnls(columns, seen, maxiter=100 * columns.shape[1])[0])


def _squared(values: Floats) -> float:
    return float(values @ values)
