"""The kernels that KKM knows."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from loadmesh.stored import Record


class KernelFunction(Record):
    """exp(−γ|x − y|²), (γ x·y + coef0)^degree or tanh(γ x·y + coef0)."""

    name: Literal["gaussian", "polynomial", "sigmoid"]
    gamma: PositiveFloat
    degree: PositiveInt = 3
    coef0: float = 1.0
