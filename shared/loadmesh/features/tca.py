"""Transfer component analysis from sums.

Textbook TCA needs an n × n kernel over both sides' rows. Random Fourier features make the kernel an explicit
map ψ, after which the same eigenproblem needs only each side's count, sum and sum of products.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from loadmesh.arrays import Floats
from loadmesh.compute.threads import over_chunks
from loadmesh.stored import Array, Record

FOURIER_FEATURES = 64
_CHUNK = 8192


class FourierMap(Record):
    """ψ(x) = [x, φ(x)], where φ(x) · φ(y) approximates exp(-γ‖x - y‖²). Without frequencies, ψ(x) = x."""

    frequencies: Array
    phases: Array

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if self.frequencies.ndim != 2 or self.phases.shape != self.frequencies.shape[1:]:
            raise ValueError("there must be one phase for each column of frequencies")
        return self

    @classmethod
    def draw(cls, features: int, gamma: float, rng: np.random.Generator, count: int = FOURIER_FEATURES) -> Self:
        frequencies = rng.normal(scale=np.sqrt(2 * gamma), size=(features, count))
        return cls(frequencies=frequencies, phases=rng.uniform(0, 2 * np.pi, count))

    @property
    def features(self) -> int:
        return len(self.frequencies)

    @property
    def width(self) -> int:
        return sum(self.frequencies.shape)

    def __call__(self, points: Floats) -> Floats:
        # Single precision is ample beside the error of so few features, and its cosine is vectorised.
        angles = (points @ self.frequencies + self.phases).astype(np.float32)
        return np.hstack([points, np.cos(angles) * np.sqrt(2 / max(len(self.phases), 1))])

    def times(self, points: Floats, matrix: Floats) -> Floats:
        """`self(points) @ matrix`, without holding ψ of all points at once."""
        return np.concatenate(over_chunks(lambda a, b: self(points[a:b]) @ matrix, len(points), _CHUNK))

    def scatter(self, points: Floats, weights: Floats) -> "Scatter":
        def block(start: int, stop: int) -> tuple[Floats, Floats]:
            mapped = self(points[start:stop])
            return weights[start:stop] @ mapped, mapped.T @ (mapped * weights[start:stop, None])

        sums, products = zip(*over_chunks(block, len(points), _CHUNK), strict=True)
        return Scatter(float(weights.sum()), np.sum(sums, axis=0), np.sum(products, axis=0))


class Scatter(NamedTuple):
    total: float
    sums: Floats
    products: Floats

    @property
    def mean(self) -> Floats:
        return self.sums / self.total

    @property
    def covariance(self) -> Floats:
        return self.products / self.total - np.outer(self.mean, self.mean)

    def joined(self, other: "Scatter") -> "Scatter":
        return Scatter(self.total + other.total, self.sums + other.sums, self.products + other.products)


def transfer_components(covariance: Floats, difference: Floats, mu: float) -> Floats:
    """The eigenvectors of S·w = λ(ddᵀ + μI)·w as columns, leading ones first, with w·(ddᵀ + μI)·w = μ."""
    squared = difference @ difference
    # (I + ddᵀ/μ)^(-1/2) in closed form, which leaves an ordinary symmetric eigenproblem.
    shrink = (1 - np.sqrt(mu / (mu + squared))) / squared if squared > 0 else 0.0
    root = np.eye(len(difference)) - shrink * np.outer(difference, difference)
    return root @ np.linalg.eigh(root @ covariance @ root)[1][:, ::-1]


class Evidence(Record):
    corrects: str = Field(description="How the city differs from the members, in words")
    sure: float = Field(ge=0, le=1, description="The chance that its labels are better with the adapter than without")


class Adapter(Record):
    """Carries one site's features into the members' range: `ψ(scale · x + shift) @ matrix + offset`."""

    scale: float = Field(gt=0)
    shift: Array
    kernel: FourierMap
    matrix: Array
    offset: Array
    bound: float = Field(gt=0, description="The result stays within the range that the basis itself can give")
    evidence: Evidence | None = None

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        features = (self.kernel.features,)
        if (self.shift.shape, self.offset.shape) != (features, features):
            raise ValueError("the shift and offset need one value for each feature")
        if self.matrix.shape != (self.kernel.width, *features):
            raise ValueError("the matrix does not fit the kernel")
        return self

    def __call__(self, points: Floats) -> Floats:
        adapted = self.kernel.times(self.scale * points + self.shift, self.matrix) + self.offset
        return np.clip(adapted, -self.bound, self.bound, out=adapted)
