"""The operator's commands for the model's versions. Each is a call or two of the HTTP API."""

from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loadmesh.errors import InputError
from loadmesh_cli.options import run_options as flags
from loadmesh_cli.options.operator_options import Api, Credentials, Json, Limit, connect, plain_time, show, show_list
from loadmesh_cli.output.terminal import counted_with_error, print_result, print_table, say, sparkline

if TYPE_CHECKING:
    from loadmesh_cli.client import Client

Version = Annotated[int, typer.Argument(metavar="VERSION", min=1)]
AnyVersion = Annotated[int | None, typer.Argument(metavar="[VERSION]", min=1, show_default=False)]


def models(limit: Limit = 20, json: Json = False, credentials: Credentials = None, api: Api = None) -> None:
    """List the model versions, newest first."""
    found = connect(credentials, api).get("/models", limit=limit)
    rows = [
        (
            m["version"],
            m["state"] + ", refit advised" * m["refit_advised"],
            plain_time(m["created_at"]),
            _period(m),
            m["epsilon"] or "not private",
            m["k"],
            f"{m['customers']:,}",
            len(m["sites"]),
            ", ".join(m["missing"]),
        )
        for m in found
    ]
    show_list(json, found, ["Model", "State", "Made (UTC)", "Period", "ε", "K", "Customers", "Sites", "Missing"], rows)


def report(
    out: flags.Out = Path("out"),
    version: Annotated[int | None, typer.Option(metavar="N", help="By default the model in force.")] = None,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Save a model with its report: model.json, run.json and report.html."""
    from loadmesh_cli.output.output_folder import write_result

    client = connect(credentials, api)
    model, summary = client.result("latest" if version is None else version)
    write_result(out, model, summary, client.report(model.version))
    show(summary.model_dump(mode="json")) if json else print_result(model, summary)
    say(f"The report is {out / 'report.html'}")


def diff(
    before: AnyVersion = None,
    after: AnyVersion = None,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Compare two versions: by default the model in force and the draft."""
    client = connect(credentials, api)
    versions = (before, after) if after else ("latest", before or "draft")
    found = client.get(f"/models/{versions[0]}/diff/{versions[1]}")
    if json:
        return show(found)
    sides = found["before"], found["after"]

    def cells(segment: dict[str, Any] | None) -> list[str]:
        if segment is None:
            return [""] * 3
        return [
            segment["name"],
            counted_with_error(segment["customers"], segment["customers_error"]),
            sparkline(segment["curve"][:24], None),
        ]

    print(" against ".join(f"Model {side['version']} ({_period(side) or 'undated'})" for side in sides), end="\n\n")
    pairs = enumerate(zip_longest(*(side["segments"] for side in sides)))
    headers = [header for side in sides for header in (f"Model {side['version']}", "Customers", "Working day")]
    print_table(["#", *headers], [[number, *cells(old), *cells(new)] for number, (old, new) in pairs], right=(0, 2, 5))
    if moves := found["moves"]:
        error = found["moves_error"]
        how = "estimated, if no habit changed" if error is None else "counted at the founders"
        how += f", each ± {2 * error:.0f}" if error and error >= 0.5 else ""
        print(f"\nWho moves ({how}):")
        numbers = range(len(moves[0]))
        print_table(
            ["From", *(f"to {n}" for n in numbers)],
            [[n, *row] for n, row in enumerate(moves)],
            right=range(len(numbers) + 1),
        )


def approve(version: Version, json: Json = False, credentials: Credentials = None, api: Api = None) -> None:
    """Put the draft in force at every site."""
    _tell(connect(credentials, api).post(f"/models/{version}/approve"), json)


def discard(version: Version, json: Json = False, credentials: Credentials = None, api: Api = None) -> None:
    """Turn the draft down."""
    _tell(connect(credentials, api).post(f"/models/{version}/discard"), json)


def rollback(version: Version, json: Json = False, credentials: Credentials = None, api: Api = None) -> None:
    """Put an earlier version in force again. A waiting draft is discarded."""
    client = connect(credentials, api)
    draft = _draft(client)
    _tell(client.post(f"/models/{version}/rollback"), json)
    if draft:
        say(f"Model {draft}, the draft, is discarded.")


def rename(
    segment: Annotated[str, typer.Argument(metavar="SEGMENT", help="Its number or its name.")],
    name: Annotated[str, typer.Argument(metavar="NAME")],
    draft: Annotated[bool, typer.Option("--draft", help="In the draft alone.")] = False,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Name a segment. That makes a new version."""
    client = connect(credentials, api)
    model = client.get(f"/models/{'draft' if draft else 'latest'}")
    numbers = {each["name"]: n for n, each in enumerate(model["segments"])} | {str(n): n for n in range(model["k"])}
    if segment not in numbers:
        raise InputError(f"There is no segment {segment!r}. Give its name, or a number from 0 to {model['k'] - 1}.")
    _tell(client.post(f"/models/{model['version']}/segments/{numbers[segment]}", {"name": name}, "PUT"), json)
    if not draft and (waiting := _draft(client)):
        say(f"Model {waiting} is the draft.")


def schedule(
    cron: Annotated[str | None, typer.Argument(metavar="[CRON|off]", help="Such as '0 3 5 * *'.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="The cron line's clock. Default UTC.")] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Hold each result for approval.")] = False,
    json: Json = False,
    credentials: Credentials = None,
    api: Api = None,
) -> None:
    """Show or set when runs start by themselves."""
    if not cron and (timezone or draft):
        raise InputError("--timezone and --draft go with a cron line, such as '0 3 5 * *'.")
    client = connect(credentials, api)
    if cron == "off":
        client.request("DELETE", "/schedule")
    elif cron:
        client.request("PUT", "/schedule", {"cron": cron, "timezone": timezone or "UTC", "draft": draft})
    found = client.get("/schedule")
    if json or not found:
        return show(found) if json else print("No runs are scheduled.")
    print(
        f"{found['cron']} ({found['timezone']}){', as drafts' * found['draft']}. The next run is at "
        f"{plain_time(found['next_run'])[:-3]} on that clock."
    )


def _draft(client: "Client") -> int | None:
    return next((each["version"] for each in client.get("/models", current=True) if each["state"] == "draft"), None)


def _tell(version: dict[str, Any], json: bool) -> None:
    show(version) if json else say(
        f"Model {version['version']} is {'the ' * (version['state'] == 'draft')}{version['state']}."
    )


def _period(entry: dict[str, Any]) -> str | None:
    return entry["period"] and f"{entry['period']['first']} to {entry['period']['last']}"


COMMANDS: list[Callable[..., None]] = [models, report, diff, approve, discard, rollback, rename, schedule]
