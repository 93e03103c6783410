"""The base of every record that is saved or sent as JSON: validated on the way in, never unpickled."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Protocol, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from loadmesh.arrays import Floats
from loadmesh.errors import InputError


class Record(BaseModel):
    # Validators are built on first use, which keeps imports quick.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


Fields = dict[str, Any]


class Versioned(Record):
    """A record that outlives a release. However it is read, alone or inside another, it is migrated on the way in.

    `MIGRATIONS[i]` takes the fields of format i + 1 to those of format i + 2. A released one is never edited.
    """

    MIGRATIONS: ClassVar[Sequence[Callable[[Fields], Fields]]] = ()

    format_version: int = 1

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        newest = len(cls.MIGRATIONS) + 1
        version = fields.get("format_version", newest)
        if type(version) is not int or version < 1:
            raise ValueError("format_version must be a whole number from 1")
        if version > newest:
            raise PydanticCustomError(
                "newer_format", f"this release reads up to format {newest}, and this is {version}. Upgrade loadmesh"
            )
        try:
            for migrate in cls.MIGRATIONS[version - 1 :]:
                fields = migrate(fields)
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"these are not the fields of format {version}") from None
        return fields | {"format_version": newest}

    @classmethod
    def parse(cls, text: str | bytes, where: object, advice: str = "") -> Self:
        """`where` names the source in the error, and `advice` says what to do if it is damaged."""
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            if newer := [problem["msg"] for problem in error.errors() if problem["type"] == "newer_format"]:
                raise InputError(f"{where}: {newer[0]}.", code="wrong_version") from None
            raise InputError(f"{where} is damaged or of another kind ({explain(error)}). {advice}".strip()) from None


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
