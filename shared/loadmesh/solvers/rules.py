"""How a fitted solver labels new points. Rules are saved in the model file, and checked on load."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.solvers.kkm.kernel_function import KernelFunction
from loadmesh.stored import Array, Record

Order = Sequence[int] | Ints


class _Rule(Record):
    # A letter for each axis of each array: k counts clusters, d features and m stored points.
    AXES: ClassVar[dict[str, str]]
    POSITIVE: ClassVar[tuple[str, ...]] = ()

    def _sizes(self) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for name, axes in self.AXES.items():
            shape = np.shape(getattr(self, name))
            if len(shape) != len(axes) or 0 in shape:
                raise ValueError(f"{name} must be a non-empty array of {len(axes)} dimension(s)")
            if any(sizes.setdefault(axis, size) != size for axis, size in zip(axes, shape, strict=True)):
                raise ValueError(f"{name} has the shape {shape}, which does not fit the rest of the rule")
        return sizes

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._sizes()
        for name in self.POSITIVE:
            if (getattr(self, name) <= 0).any():
                raise ValueError(f"{name} must be above zero")
        return self

    @property
    def site_only(self) -> bool:
        """Whether the rule holds customers' points, and so must not leave the site."""
        return "m" in self._sizes()

    @property
    def k(self) -> int:
        return self._sizes()["k"]

    @property
    def features(self) -> int:
        return self._sizes()["d"]

    def _checked(self, points: Floats) -> Floats:
        from loadmesh.solvers.points import checked

        points = checked(points)
        if points.shape[1] != self.features:
            raise InputError(f"The model expects {self.features} features, but the data has {points.shape[1]}.")
        return points

    def label(self, points: Floats) -> Ints:
        return self._label(self._checked(points)) if len(points) else np.empty(0, np.int32)

    def _label(self, points: Floats) -> Ints:
        raise NotImplementedError

    def renumbered(self, order: Order) -> Self:
        """The rule in which cluster i is what was cluster `order[i]`. Clusters left out are given up."""
        names = [name for name, axes in self.AXES.items() if axes[0] == "k"]
        return self.model_copy(update={name: getattr(self, name)[np.asarray(order)] for name in names})


class NearestCentre(_Rule):
    AXES: ClassVar = {"centres": "kd"}

    kind: Literal["nearest_centre"] = "nearest_centre"
    centres: Array

    def _label(self, points: Floats) -> Ints:
        from loadmesh.solvers.kmeans.assignment import nearest

        return nearest(points, self.centres)


class ScaledCentre(_Rule):
    """The centre with the lowest scale × squared distance."""

    AXES: ClassVar = {"centres": "kd", "scales": "k"}
    POSITIVE = ("scales",)

    kind: Literal["scaled_centre"] = "scaled_centre"
    centres: Array
    scales: Array

    def _label(self, points: Floats) -> Ints:
        from loadmesh.solvers.minmax.scaled import assign_scaled

        return assign_scaled(points, self.centres, self.scales)[0]


class Mixture(_Rule):
    """The likeliest Gaussian component. A whitener is the inverse of a covariance's Cholesky factor."""

    AXES: ClassVar = {"weights": "k", "means": "kd", "whiteners": "kdd"}
    POSITIVE = ("weights",)

    kind: Literal["mixture"] = "mixture"
    weights: Array
    means: Array
    whiteners: Array

    @model_validator(mode="after")
    def _check_whiteners(self) -> Self:
        if np.triu(self.whiteners, 1).any() or (np.einsum("kii->ki", self.whiteners) <= 0).any():
            raise ValueError("whiteners must be lower triangular, with a positive diagonal")
        return self

    def memberships(self, points: Floats) -> Floats:
        """(n, k): each component's probability."""
        from loadmesh.solvers.deg.memberships import over_memberships

        return over_memberships(self._checked(points), self, np.copy)

    def _label(self, points: Floats) -> Ints:
        from loadmesh.solvers.deg.memberships import over_memberships

        return over_memberships(points, self, lambda chances: chances.argmax(axis=1))


class NearestKernelMean(_Rule):
    """The nearest mean in the kernel's space. A mean is a weighted sum of the stored points' images there."""

    AXES: ClassVar = {"origin": "d", "points": "md", "coefficients": "km", "norms": "k"}

    kind: Literal["nearest_kernel_mean"] = "nearest_kernel_mean"
    function: KernelFunction
    origin: Array
    points: Array
    coefficients: Array
    norms: Array  # squared

    def _label(self, points: Floats) -> Ints:
        from loadmesh.solvers.kkm.gram import over_gram

        coefficients = np.ascontiguousarray(self.coefficients.T, np.float32)
        return over_gram(
            self.function,
            self.origin,
            points,
            self.points,
            lambda gram: (self.norms - 2 * (gram @ coefficients)).argmin(1),
        )


class NearestPoint(_Rule):
    """The label of the nearest stored point."""

    AXES: ClassVar = {"points": "md", "labels": "m"}

    kind: Literal["nearest_point"] = "nearest_point"
    points: Array
    labels: list[NonNegativeInt]

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if len(set(self.labels)) != self.k:
            raise ValueError("labels must run from 0 without a gap")
        return self

    @property
    def k(self) -> int:
        return max(self.labels) + 1

    def _label(self, points: Floats) -> Ints:
        from loadmesh.solvers.kmeans.assignment import nearest

        return np.array(self.labels)[nearest(points, self.points)]

    def renumbered(self, order: Order) -> Self:
        numbers = np.full(self.k, -1)
        numbers[np.asarray(order)] = np.arange(len(order))
        labels = numbers[self.labels]
        return self.model_copy(update={"points": self.points[labels >= 0], "labels": labels[labels >= 0].tolist()})


Rule = Annotated[NearestCentre | ScaledCentre | Mixture | NearestKernelMean | NearestPoint, Field(discriminator="kind")]
