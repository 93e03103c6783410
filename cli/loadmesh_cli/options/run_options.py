"""The flags that shape a run, declared once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args

import typer

from loadmesh.consensus.shapes import Shape
from loadmesh.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from loadmesh.consensus.topology import Topology

M = TypeVar("M", bound="BaseModel")


def _option(*flags: str, metavar: str, help: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, show_default=False)


Data = Annotated[list[str], typer.Argument(metavar="DATA", help="A file, folder, glob or database URL.")]
Out = Annotated[Path, _option("--out", metavar="DIR", help="Where the results go.")]
K = Annotated[int | None, _option("--k", metavar="N", help="The number of segments. By default it is chosen.")]
Solver = Annotated[str | None, _option("--solver", metavar="kmeans|pso|deg|kkm|minmax", help="The local solver.")]
Seed = Annotated[int | None, _option("--seed", metavar="N", help="The same seed gives the same model. Default 0.")]
Profile = Annotated[
    str | None,
    _option("--profile", metavar="week|day|raw", help="What is compressed by PCA. raw: `cluster` only."),
]
Feature = Annotated[
    list[str] | None,
    _option(
        "--feature",
        metavar="NAME=VALUE",
        help="components=5, shape_weight=0.7, swing_weight=0.35, size_weight=0, evening=17-22, daytime, night.",
    ),
]
TopologyFlag = Annotated[
    str | None,
    _option(
        "--topology",
        metavar="complete|ring|line|star|FILE",
        help="Who talks to whom. FILE: two sites a line.",
    ),
]
Quorum = Annotated[
    int | None,
    _option("--quorum", metavar="N", help="The fewest sites that may finish. Default: a majority, at least 3."),
]
EpsilonFlag = Annotated[
    str | None,
    _option("--epsilon", metavar="E|off", help="A fit's privacy loss. Default (`auto`): by the number of customers."),
]
State = Annotated[
    Path | None,
    _option("--state", metavar="DIR", help="Keep what a deployment would, so that the next call is next month's."),
]
Refit = Annotated[bool, typer.Option("--refit", help="Start a new generation, instead of updating the model.")]
Weekend = Annotated[str | None, _option("--weekend", metavar="DAYS", help="The days off. Default sat,sun.")]
Attributes = Annotated[
    Path | None,
    _option("--attributes", metavar="FILE", help="A table of meter ids and, say, tariffs, for the report."),
]

_SHAPES = get_args(Shape)


def run_settings(kind: type[M], profile: str | None, feature: list[str] | None, **flags: Any) -> M:
    """Validate the flags that were given."""
    from pydantic import ValidationError

    from loadmesh.stored import explain

    features: dict[str, Any] = {"profile": profile} if profile else {}
    for name, _, value in (pair.partition("=") for pair in feature or []):
        features[name.replace("-", "_")] = value.split("-") if name in ("evening", "daytime", "night") else value
    given = {name: value for name, value in flags.items() if value is not None}
    if given.get("epsilon") == "auto":
        given["epsilon"] = None
    try:
        return kind.model_validate({"features": features} | given)
    except ValidationError as error:
        raise InputError(f"Bad option. {explain(error)}") from None


def read_topology(flag: str | None) -> "Topology | None":
    """A shape's name, or the links in a file: JSON pairs, or two names a line. `#` starts a comment."""
    import json
    import re

    if flag is None or flag in _SHAPES:
        return flag  # type: ignore[return-value]
    try:
        text = Path(flag).read_text("utf-8-sig")
        if text.lstrip().startswith("["):
            return [(a, b) for a, b in json.loads(text)]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"--topology {flag}: not one of {', '.join(_SHAPES)}, nor a file of links ({error})."
        ) from None
    links = []
    for number, line in enumerate(text.splitlines(), 1):
        if (line := line.strip(" \t,;")) and not line.startswith("#"):
            names = [name.strip(' "') for name in re.split(r"[,;\t]+" if re.search(r"[,;\t]", line) else " +", line)]
            if len(names) != 2:
                raise InputError(f"{flag}, line {number}: write one link a line, as two site names and a comma.")
            links.append((names[0], names[1]))
    if not links:
        raise InputError(f"{flag}: the file lists no link. Write one a line, as two site names and a comma.")
    return links
