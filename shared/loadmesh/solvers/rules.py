"""How a fitted solver labels new points. Rules are saved in the model file, and check their shapes on load."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.stored import Array, Record

Order = Sequence[int] | Ints


def _check_shapes(**arrays: tuple[Floats, str]) -> None:
    """Each array comes with one letter for each axis; axes that share a letter must agree."""
    sizes: dict[str, int] = {}
    for name, (array, axes) in arrays.items():
        if array.ndim != len(axes) or not array.size:
            raise ValueError(f"{name} must be a non-empty array of {len(axes)} dimensions")
        if any(sizes.setdefault(axis, size) != size for axis, size in zip(axes, array.shape, strict=True)):
            raise ValueError(f"{name} has the shape {array.shape}, which does not fit the rest of the rule")


class _Rule(Record):
    @property
    def site_only(self) -> bool:
        """Whether the rule holds customers' points, and so must not leave the site."""
        return False

    @property
    def k(self) -> int:
        raise NotImplementedError

    @property
    def features(self) -> int:
        raise NotImplementedError

    def label(self, points: Floats) -> Ints:
        if points.ndim != 2 or points.shape[1] != self.features:
            raise InputError(
                f"The model expects {self.features} features, but the data has shape {points.shape}."
            )
        return self._label(points)

    def _label(self, points: Floats) -> Ints:
        raise NotImplementedError


class NearestCentre(_Rule):
    kind: Literal["nearest_centre"] = "nearest_centre"
    centres: Array

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_shapes(centres=(self.centres, "kd"))
        return self

    @property
    def k(self) -> int:
        return len(self.centres)

    @property
    def features(self) -> int:
        return self.centres.shape[1]

    def _label(self, points: Floats) -> Ints:
        from loadmesh.solvers.assignment import nearest

        return nearest(points, self.centres)

    def renumbered(self, order: Order) -> Self:
        """The same rule, in which cluster i is what was cluster `order[i]`."""
        return self.model_copy(update={"centres": self.centres[np.asarray(order)]})


Rule = Annotated[NearestCentre, Field(discriminator="kind")]
