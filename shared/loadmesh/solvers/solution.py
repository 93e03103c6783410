"""What a solver is asked, and what it answers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic import ConfigDict, PositiveInt, ValidationError

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError
from loadmesh.solvers.rules import Rule
from loadmesh.stored import Record

if TYPE_CHECKING:
    from loadmesh.solvers.kmeans.lloyd import Fit


class SolverOptions(Record):
    model_config = ConfigDict(extra="forbid")

    min_size: PositiveInt = 1

    @classmethod
    def of(cls, **options: Any) -> Self:
        try:
            return cls(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            known = f" The options are {', '.join(cls.model_fields)}." * (problem["type"] == "extra_forbidden")
            raise InputError(
                f"Solver option {problem['loc'][0]}={problem['input']!r}: {problem['msg']}.{known}"
            ) from None


class Candidate(NamedTuple):
    k: int
    fit: "Fit"
    davies_bouldin: float
    largest_share: float


class Choice(NamedTuple):
    k: int
    source: str
    note: str
    swept: Sequence[Candidate] = ()  # the k-means fits behind it, if it came from a sweep

    @classmethod
    def given(cls, k: int) -> "Choice":
        return cls(k, "given", f"K = {k} was given.")


class Found(NamedTuple):
    """A solver's own result. `solve` applies the rule and tidies up."""

    rule: Rule
    choice: Choice
    details: dict[str, Any]


class Solution(NamedTuple):
    labels: Ints  # 0 to k − 1, none empty
    k: int
    k_source: str
    k_note: str
    centres: Floats  # the clusters' means
    rule: Rule
    details: dict[str, Any]  # plain values, ready for JSON
    swept: Sequence[Candidate] = ()
