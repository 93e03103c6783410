"""The base of every record that is saved or sent as JSON: validated on the way in, never unpickled."""

from collections.abc import Sequence
from typing import Annotated, Any, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, WithJsonSchema

from loadmesh.arrays import Floats


class Record(BaseModel):
    # Validators are built on first use, which keeps imports quick.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


def _finite_array(value: Any) -> Floats:
    try:
        array = np.ascontiguousarray(value, dtype=np.float64)
    except TypeError as error:
        raise ValueError("must be an array of numbers") from error
    if not np.isfinite(array).all():
        raise ValueError("must hold finite numbers only")
    return array


# JSON holds the shortest decimal that reads back as the same float64, so arrays survive bit for bit.
Array = Annotated[
    Floats,
    PlainValidator(_finite_array),
    PlainSerializer(lambda array: array.tolist()),
    WithJsonSchema({"type": "array", "items": {}}),
]


class Invalid(Protocol):
    def errors(self) -> Sequence[Any]: ...


def explain(error: Invalid) -> str:
    """The first few problems, without the values, which may be secrets."""
    problems = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for problem in error.errors()[:3]
    ]
    return "; ".join(problems)
