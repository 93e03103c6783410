"""The members as a newcomer sees them. It is worked out from what their model publishes, and costs them nothing."""

from functools import cached_property

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.features.tca import FourierMap
from loadmesh.model.record import Model

_DRAWN = 8000
_FREQUENCIES = 48
_OTHER_MODELS = 150
# Alike customers of another city differ from the members by this share of a segment's spread.
_LEAST_DOUBT = 0.05
# The share of a segment's covariance that is noise is about so many times the error of its centre.
_SHAPE_NOISE, _MOST_NOISE = 40, 0.9
_WIDER, _WIDTH_DOUBT = 1.5, 0.8


class Reference:
    """A sketch is a mean of φ: the cosines of some random projections of the features, and then their sines."""

    def __init__(self, model: Model) -> None:
        self.model = model
        # A basis scales the total variance to 1, so this is γ = 1 / (2 · total variance).
        self._frequencies = np.random.default_rng(0).standard_normal((model.basis.width, _FREQUENCIES))
        self.kernel = FourierMap(
            frequencies=np.tile(self._frequencies, 2), phases=np.repeat([0, -np.pi / 2], _FREQUENCIES)
        )
        self._sizes = np.array([segment.customers + 1.0 for segment in model.segments])
        self.mix = self._sizes / self._sizes.sum()
        self._errors = np.array([segment.centre_error for segment in model.segments])[:, None, None]
        # Noise and clipping leave a small segment's covariance far off, and mostly too narrow.
        self.noise = (_SHAPE_NOISE * self._errors).clip(max=_MOST_NOISE)
        within = np.tensordot(self.mix, model.covariances, 1)
        self._covariances = (1 - self.noise) * model.covariances + _WIDER * self.noise * within
        self.sketches = self._of_gaussians(model.centres, self._covariances)
        self.sketch = self.mix @ self.sketches

    def phi(self, points: Floats) -> Floats:
        """Each row has length 1."""
        angles = (points @ self._frequencies).astype(np.float32)
        return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1) / np.float32(np.sqrt(_FREQUENCIES))

    def sketched(self, points: Floats) -> Floats:
        return np.asarray(self.phi(points).mean(axis=-2), np.float64)

    def mmd(self, sketch: Floats) -> float:
        return float(np.linalg.norm(sketch - self.sketch))

    def known_from(self, mix: Floats) -> float:
        """How many customers the members' sketch rests on, were it in this mix. Noise counts them at up to half."""
        return float(1 / (mix**2 / (self._sizes * (1 - self.noise.ravel() / 2))).sum())

    @cached_property
    def spreads(self) -> Floats:
        """For each segment, the covariance of one customer's φ."""
        points = likely_customers(self.model)[0].reshape(self.model.k, -1, self.kernel.features)
        # Real customers have heavier tails.
        stretch = np.exp(0.35 * np.random.default_rng(0).standard_normal((points.shape[1], 1)))
        centres = self.model.centres[:, None]
        return _covariances(self.phi(centres + stretch * (points - centres)).astype(np.float64))

    @cached_property
    def doubts(self) -> Floats:
        """For each segment, the covariance of its sketch over the models that might as well have been published."""
        model, rng, width = self.model, np.random.default_rng(0), self.kernel.features
        roots, sampling = _roots(self._covariances), 1 / self._sizes[:, None, None]

        def drawn(*shape: int) -> Floats:
            return rng.standard_normal((_OTHER_MODELS, model.k, *shape))

        bend = np.sqrt(sampling + _LEAST_DOUBT**2 + self.noise**2).clip(max=0.7) / 2
        moves = self._errors * drawn(width, 1)
        moves += roots @ drawn(width, 1) * np.sqrt(sampling + _LEAST_DOUBT**2 / 4)
        others = roots @ (np.eye(width) + bend * drawn(width, width)) / np.sqrt(1 + width * bend**2)
        others *= np.exp(drawn(1, 1) * (_LEAST_DOUBT + _WIDTH_DOUBT * self.noise) / 2)
        sketches = self._of_gaussians(model.centres + moves[..., 0], others @ others.swapaxes(-1, -2))
        return _covariances(sketches.swapaxes(0, 1))

    def _of_gaussians(self, centres: Floats, covariances: Floats) -> Floats:
        fading = np.exp(-((covariances @ self._frequencies) * self._frequencies).sum(axis=-2) / 2)
        return self.phi(centres) * np.concatenate([fading, fading], axis=-1)


def likely_customers(model: Model, count: int = _DRAWN) -> tuple[Floats, Ints, Floats]:
    """Points with each segment's centre and covariance, their segments, and how many customers each stands for."""
    steps = np.random.default_rng(0).standard_normal((count // model.k // 2, model.basis.width))
    steps = np.concatenate([steps, -steps])
    points = model.centres[:, None] + steps @ _roots(model.covariances).transpose(0, 2, 1)
    labels = np.repeat(np.arange(model.k), len(steps))
    sizes = np.array([segment.customers for segment in model.segments])
    return np.concatenate(points), labels, sizes[labels] / len(steps)


def _roots(covariances: Floats) -> Floats:
    return np.linalg.cholesky(covariances + 1e-5 * np.eye(covariances.shape[-1]))


def _covariances(groups: Floats) -> Floats:
    centred = groups - groups.mean(axis=1, keepdims=True)
    return np.asarray(centred.swapaxes(1, 2) @ centred / groups.shape[1])
