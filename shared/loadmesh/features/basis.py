"""The linear map from shapes and indices to features: the one PCA, computed from sums alone."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from loadmesh.arrays import Floats
from loadmesh.stored import Array, Record

# Below this variance a column is rounding noise, which scaling must not blow up.
_LEAST_VARIANCE = 1e-4
# Where customers hardly differ in swing or size, chance must not make segments.
_LEAST_EXTRA_VARIANCE = 0.25**2


class Moments(NamedTuple):
    """Sums over customers. `squares` is over the plain columns."""

    customers: float
    sums: Floats
    products: Floats
    squares: Floats

    @classmethod
    def of(cls, vectors: Floats, plain_columns: int) -> "Moments":
        products = vectors.T @ vectors
        return cls(len(vectors), vectors.sum(axis=0), products, np.diag(products)[len(products) - plain_columns :])

    @property
    def mean(self) -> Floats:
        return self.sums / self.customers

    @property
    def covariance(self) -> Floats:
        return self.products / self.customers - np.outer(self.mean, self.mean)


class Basis(Record):
    """A vector is a shape followed by plain columns (the load indices, or a table's own). Either may be absent.

    Its features are `(shape - mean) @ components.T * shape_scale`, then `(column - mean) * column_scales`.
    """

    mean: Array
    components: Array
    shape_scale: float = Field(ge=0)
    column_scales: Array
    explained: float = Field(description="The components' share of the shapes' variance")

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        shape_width = self.components.shape[-1] if self.components.ndim == 2 else 0
        if self.column_scales.ndim != 1 or self.mean.shape != (shape_width + len(self.column_scales),):
            raise ValueError("the mean, components and column scales do not fit together")
        return self

    @property
    def width(self) -> int:
        return len(self.components) + len(self.column_scales)

    @property
    def matrix(self) -> Floats:
        """(vector length, features)"""
        shape, components = len(self.mean) - len(self.column_scales), len(self.components)
        matrix = np.zeros((len(self.mean), self.width))
        matrix[:shape, :components] = self.components.T * self.shape_scale
        matrix[shape:, components:] = np.diag(self.column_scales)
        return matrix

    def project(self, vectors: Floats) -> Floats:
        """An extra column that is not known counts as the mean."""
        matrix = self.matrix
        if (unknown := np.isnan(vectors[:, -2:])).any():
            vectors = vectors.copy()
            vectors[:, -2:] = np.where(unknown, self.mean[-2:], vectors[:, -2:])
        features = vectors @ matrix
        features -= self.mean @ matrix
        return features

    def restore(self, features: Floats) -> Floats:
        """The vectors nearest to the mean that have these features."""
        return features @ np.linalg.pinv(self.matrix) + self.mean


def fit_basis(moments: Moments, components: int, shape_weight: float, extras: Collection[float] = ()) -> Basis:
    """The last columns get the variances `extras`. Of the rest the components together get `shape_weight`, and the
    other plain columns, z-scored, what is left.
    """
    plain = len(moments.squares)
    shape = len(moments.sums) - plain
    covariance = moments.covariance[:shape, :shape]
    variances, axes = _leading_axes(covariance, components)
    column_variances = moments.squares / moments.customers - moments.mean[shape:] ** 2
    rest, usual = 1 - sum(extras), plain - len(extras)
    weights = np.array([*[rest * (1 - shape_weight) / max(usual, 1)] * usual, *extras])
    least = np.array([*[_LEAST_VARIANCE] * usual, *[_LEAST_EXTRA_VARIANCE] * len(extras)])
    return Basis(
        mean=moments.mean,
        components=axes,
        shape_scale=np.sqrt(rest * shape_weight / max(variances.sum(), _LEAST_VARIANCE)),
        column_scales=np.sqrt(weights / np.maximum(column_variances, least)),
        explained=variances.sum() / max(np.trace(covariance), _LEAST_VARIANCE),
    )


def _leading_axes(covariance: Floats, count: int) -> tuple[Floats, Floats]:
    if len(covariance) > 500:
        from scipy.sparse.linalg import eigsh

        values, columns = eigsh(covariance, count, v0=np.ones(len(covariance)))
    else:
        values, columns = np.linalg.eigh(covariance)
    leading = np.argsort(-values)[:count]
    axes = columns[:, leading].T
    # An eigenvector's sign is arbitrary: make its largest entry positive.
    largest = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    return values[leading], axes * np.sign(largest)[:, None]
