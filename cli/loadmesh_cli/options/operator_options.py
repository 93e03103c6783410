"""The options that the operator's commands share, and what each of them does."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loadmesh_cli.output.terminal import print_table

if TYPE_CHECKING:
    from loadmesh_cli.client import Client

Credentials = Annotated[
    Path | None,
    typer.Option(metavar="FILE", envvar="LOADMESH_CREDENTIALS", help="Default: ~/.config/loadmesh/operator.json."),
]
Api = Annotated[str | None, typer.Option(metavar="URL", envvar="LOADMESH_API", help="Replaces that file's URL.")]
Json = Annotated[bool, typer.Option("--json", help="Print the API's answer.")]
Name = Annotated[str, typer.Argument(metavar="NAME")]
Limit = Annotated[int, typer.Option(help="How many of the newest to list.")]


def connect(credentials: Path | None, api: str | None) -> "Client":
    from loadmesh_cli.client import Client

    return Client.configured(credentials, api)


def show(answer: Any) -> None:
    print(json.dumps(answer, indent=2))


def show_list(as_json: bool, answer: Any, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    show(answer) if as_json else print_table(headers, rows)


def plain_time(stamp: str | None) -> str:
    return (stamp or "")[:19].replace("T", " ")
