"""What a site does beside its node, given the node's state folder."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loadmesh.errors import InputError
from loadmesh_cli.options.operator_options import Api, Credentials, Json, connect, show, show_list
from loadmesh_cli.output.terminal import say

if TYPE_CHECKING:
    from loadmesh_node.state import Account

State = Annotated[Path, typer.Option(metavar="DIR", envvar="LOADMESH_STATE", help="The node's state folder.")]


def budget(
    state: Annotated[Path | None, typer.Option(metavar="DIR", help="A node's state folder.")] = None,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Show the privacy budget that is spent and left: a site's own or, with no --state, every site's."""
    found: dict[str, Any]
    if state:
        account = _account(state)
        found = {"this site": account.ledger.standing(account.limits, time.time()).model_dump()}
    else:
        found = {node["name"]: node["budget"] for node in connect(credentials, api).get("/nodes") if node["budget"]}
    rows = [
        (
            site,
            *each["limits"].values(),
            each["epsilon_spent"],
            f"{each['share_spent']:.0%}",
            each["epsilon_left"],
            each["lifetime_epsilon"],
            each["exact_runs"],
        )
        for site, each in found.items()
    ]
    headers = ["Site", "Max ε", "Budget", "ε in 365 days", "Spent", "Room for a fit at ε", "ε ever", "Exact runs"]
    show_list(json, found, headers, rows)


def consent(
    answer: Annotated[str | None, typer.Argument(metavar="[yes|no]", help="Without it, the request is shown.")] = None,
    run: Annotated[int | None, typer.Option(metavar="N", help="The run that is answered.")] = None,
    state: State = Path("loadmesh-node"),
    json: Json = False,
) -> None:
    """See what a waiting run will ask and cost, and say yes or no."""
    from loadmesh_node.budget import MOST_FOR_A_RUN
    from loadmesh_node.consent import Consent

    _account(state)
    request = (asked := Consent(state)).waiting()
    if answer not in (None, "yes", "no"):
        raise InputError(f"Answer yes or no, not {answer!r}.")
    if answer:
        if not request or request.run != run:
            raise InputError(
                f"Run {request.run} is waiting. Answer it with --run {request.run}."
                if request
                else "No run is waiting."
            )
        asked.answer(request, answer == "yes")
        return say(f"Said {answer} to run {run}.")
    if json or not request:
        return show(request and request.model_dump(mode="json")) if json else print("No run is waiting.")
    cost = (
        f"at most ε = {request.most_epsilon:g} (ρ = {request.most_rho:.3f})" if request.most_epsilon else "EXACT sums"
    )
    print(f"Run {request.run} ({request.stage}) asks for {request.asks}.")
    print(f"Options: {request.settings.model_dump_json(exclude_defaults=True)}")
    cost += f", and up to {MOST_FOR_A_RUN} times that ρ if attempts fail" * bool(request.most_epsilon)
    print(f"It costs {cost}. {request.standing.share_spent:.0%} of the budget is spent so far.")
    print(f"Answer with `loadmesh consent yes --run {request.run}`, or `no`.")


def erase(
    meters: Annotated[list[str], typer.Argument(metavar="METER...", help="Ids, as labels.parquet has them.")],
    state: State = Path("loadmesh-node"),
) -> None:
    """Erase customers from all that the node holds, and keep them out of later runs. The node may be running."""
    from loadmesh_node import erasure

    results = _account(state).results
    if state.stat().st_uid != os.geteuid():
        raise InputError(f"Run this as the user that owns {state}, or the node could not read what is rewritten.")
    found = erasure.erase(state, results, meters)
    say(f"Erased {len(found)} of {len(set(meters))}. The node writes its report again within a minute of running.")
    if unknown := set(meters) - found:
        say(f"Nothing was held on {', '.join(sorted(unknown))}; check the spelling. It is kept out from now on.")


def _account(state: Path) -> "Account":
    from loadmesh_node.state import NodeState

    if account := NodeState(state).account():
        return account
    raise InputError(f"{state} is not the state folder of a node that this release has started. Name it with --state.")


COMMANDS: list[Callable[..., None]] = [budget, consent, erase]
