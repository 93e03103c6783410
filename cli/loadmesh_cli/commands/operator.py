"""The operator's commands. Each is a call or two of the HTTP API."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from loadmesh.errors import InputError, LoadmeshError
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.operator_options import (
    Api,
    Credentials,
    Json,
    Limit,
    Name,
    connect,
    plain_time,
    show,
    show_list,
)
from loadmesh_cli.output.terminal import print_result, say

_KINDS = {"update": "an update of the model in force", "fit": "a fit of a new generation"}


def invite(
    name: Name,
    founder: Annotated[
        bool, typer.Option("--founder", help="Found the next model instead of joining by transfer.")
    ] = False,
    hours: Annotated[float, typer.Option(help="How long the token is valid.")] = 72,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Print a single-use token for a new site."""
    issued = connect(credentials, api).post("/invitations", {"name": name, "founder": founder, "hours": hours})
    say(f"Send this to {name} over a private channel. It works once, until {plain_time(issued['expires_at'])} UTC.")
    if issued["replaced"]:
        say(f"The token that {name} had before no longer works.")
    show(issued) if json else print(issued["token"])


def nodes(
    wait_for: Annotated[int, typer.Option(metavar="N", help="First wait until N sites are in contact and idle.")] = 0,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", help="How long to wait at most.")] = 600,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """List the sites, with their state and last contact."""
    client = connect(credentials, api)
    deadline = time.monotonic() + timeout
    while True:
        found = client.get("/nodes", wait=1 if wait_for else 0, at_least=wait_for)
        if (idle := sum(node["state"] in ("ready", "problem") for node in found)) >= wait_for:
            break
        if time.monotonic() >= deadline:
            raise LoadmeshError(f"After {timeout} s only {idle} of {wait_for} sites are in contact and idle.")
    rows: list[tuple[object, ...]] = [
        (
            node["name"],
            node["state"],
            "founder" if node["founds"] else "transferred" if node["in_model"] else "new",
            node["model_version"] or None,
            plain_time(node["last_contact"]),
            node["address"],
            "the run waits for its consent" if node["asking"] else node["problem"],
        )
        for node in found
    ]
    unused = {i["name"]: i["expires_at"] for i in client.get("/invitations") if not i["used"]}
    for name, end in unused.items():
        state = "expired" if datetime.fromisoformat(end) < datetime.now(UTC) else "invited"
        rows.append((name, state, *[None] * 4, f"until {plain_time(end)}"))
    show_list(json, found, ["Site", "State", "Role", "Model", "Last contact (UTC)", "Address", "Note"], rows)


def remove(name: Name, json: Json = False, credentials: Credentials = None, api: Api = None) -> None:
    """Shut a site out, or withdraw its invitation."""
    from urllib.parse import quote

    from loadmesh.wire.site_names import check_site_name

    connect(credentials, api).request("DELETE", f"/nodes/{quote(check_site_name(name), safe='')}")
    show({"removed": name}) if json else say(f"{name} is removed. The next run makes a model without it.")


def links(
    topology: Annotated[str | None, typer.Argument(metavar="[auto|complete|ring|line|star|FILE]")] = None,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Show the links between sites, or set which are allowed."""
    client = connect(credentials, api)
    if topology:
        client.request("PUT", "/links", {"topology": flags.read_topology(topology)})
    found = client.get("/links")
    allowed = found["topology"]
    say(f"Allowed: {allowed if isinstance(allowed, str) else ', '.join(f'{a} - {b}' for a, b in allowed)}")
    show_list(
        json, found, ["Site", "Site", "In the last run"], [(*link["sites"], link["state"]) for link in found["links"]]
    )


def run(
    k: flags.K = None,
    choose_k: Annotated[bool, typer.Option("--choose-k", help="Choose K afresh instead of keeping it.")] = False,
    solver: flags.Solver = None,
    topology: flags.TopologyFlag = None,
    quorum: Annotated[
        str | None,
        typer.Option(metavar="N|auto", help="The fewest sites that may finish. auto: a majority, at least 3."),
    ] = None,
    profile: flags.Profile = None,
    feature: flags.Feature = None,
    start: Annotated[str | None, typer.Option("--from", metavar="YYYY-MM-DD", help="The first day to use.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="YYYY-MM-DD", help="The last day to use.")] = None,
    season: Annotated[str | None, typer.Option(metavar="NAME|M-M", help="Only these months; 1-12 for all.")] = None,
    seed: flags.Seed = None,
    epsilon: flags.EpsilonFlag = None,
    refit: flags.Refit = False,
    draft: Annotated[bool, typer.Option("--draft", help="Hold the result for approval.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only show what it would cost, and whether it fits.")] = False,
    wait: Annotated[bool, typer.Option(help="Follow the run to its end.")] = True,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Update the model with the sites' current readings, or fit one. Options stay as in the last run."""
    from loadmesh_cli.client import require_success
    from loadmesh_coordinator.records import RunRequest

    graph = flags.read_topology(topology)
    chosen = {
        "k": k,
        "choose_k": choose_k,
        "solver": solver,
        "quorum": None if quorum == "auto" else quorum,
        "start": start,
        "end": end,
        "season": season,
        "seed": seed,
        "epsilon": epsilon,
        "refit": refit,
        "draft": draft,
    }
    request = flags.run_settings(RunRequest, profile, feature, topology=graph, **chosen)
    client = connect(credentials, api)
    body = request.model_dump(mode="json", exclude_unset=True) | ({"quorum": None} if quorum == "auto" else {})
    if check:
        return _show_quote(client.post("/quotes", body), json)
    started = client.post("/runs", body)
    number = started["id"]
    say(
        f"Run {number} is {started['state']}: {_KINDS[started['kind']]}. "
        f"It goes on without this command; `loadmesh cancel {number}` stops it."
    )
    ended = client.follow(number, lambda event: say(event["text"])) if wait else started
    if json:
        show(ended)
    if wait:
        require_success(ended)
        if not json:
            print_result(*client.result(ended["version"]))
        if draft:
            version = ended["version"]
            in_force = any(each["state"] == "in force" for each in client.get("/models", current=True))
            look = "diff" if in_force else f"report --version {version}"
            say(f"Model {version} is a draft. See `loadmesh {look}`, then `loadmesh approve {version}`.")


def _show_quote(quote: dict[str, Any], json: bool) -> None:
    if json:
        show(quote)
    elif quote["sites"]:
        print(f"It would be {_KINDS[quote['kind']]}{', from the published basis and summary' * quote['resumes']}.")
        if quote["most_epsilon"]:
            share = f", which is {quote['most_share']:.1%} of the smallest budget" if quote["most_share"] else ""
            print(f"It would cost each site at most ε = {quote['most_epsilon']:g}{share}.")
        else:
            print("It would NOT be private: each site would send exact sums, with no noise.")
        for site, reason in () if quote["obstacle"] else quote["reasons"].items():
            print(f"{site} would be left out: it {reason}.")
    if quote["obstacle"]:
        raise InputError(quote["obstacle"])


def runs(
    number: Annotated[int | None, typer.Argument(metavar="[RUN]", help="Show this run's events.")] = None,
    limit: Limit = 20,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """List the runs, newest first."""
    client = connect(credentials, api)
    if number is not None:
        one = client.get(f"/runs/{number}")
        return show_list(
            json, one, ["Time (UTC)", "Event"], [(plain_time(e["time"]), e["text"]) for e in one["events"]]
        )
    found = client.get("/runs", limit=limit)
    rows = [
        (
            r["id"],
            r["kind"],
            r["state"],
            plain_time(r["created_at"]),
            r["version"],
            r["global_sums"],
            ", ".join(r["missing"]),
            r["error"],
        )
        for r in found
    ]
    show_list(json, found, ["Run", "Kind", "State", "Asked (UTC)", "Model", "Sums", "Missing", "Error"], rows)


def cancel(
    number: Annotated[int, typer.Argument(metavar="RUN")],
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Stop a run. The last model stays."""
    cancelled = connect(credentials, api).post(f"/runs/{number}/cancel")
    show(cancelled) if json else say(f"Run {number} is cancelled.")


def audit(limit: Limit = 50, json: Json = False, credentials: Credentials = None, api: Api = None) -> None:
    """Show who did what, newest first."""
    found = connect(credentials, api).get("/audit", limit=limit)
    rows = [(plain_time(entry["time"]), entry["actor"], entry["action"], entry["detail"]) for entry in found]
    show_list(json, found, ["Time (UTC)", "Who", "Did", "What"], rows)


def tokens(
    add: Annotated[str | None, typer.Option(metavar="LABEL", help="Print a new read-only token.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="With --add: let it change things.")] = False,
    revoke: Annotated[str | None, typer.Option(metavar="LABEL", help="End a token.")] = None,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """List, add or revoke tokens for the API and the console."""
    from urllib.parse import quote

    if admin and not add:
        raise InputError("--admin goes with --add LABEL.")
    client = connect(credentials, api)
    if revoke:
        client.request("DELETE", f"/tokens/{quote(revoke, safe='').replace('.', '%2E')}")
    if add:
        issued = client.post("/tokens", {"label": add, "role": "admin" if admin else "read-only"})
        return show(issued) if json else print(issued["token"])
    found = client.get("/tokens")
    show_list(
        json,
        found,
        ["Label", "Role", "Made (UTC)"],
        [(t["label"], t["role"], plain_time(t["created_at"])) for t in found],
    )


COMMANDS: list[Callable[..., None]] = [invite, nodes, remove, links, run, runs, cancel, audit, tokens]
