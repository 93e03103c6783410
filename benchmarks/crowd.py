"""The API and the console of a federation that has grown: its store is filled with copies of one real run."""

import re
import sys
import time
from datetime import UTC, datetime, timedelta

from loadmesh.privacy.ledger import Charge, Ledger
from loadmesh_coordinator.store import Store
from tests.report.browser import chromium
from tests.services import Service

# Nodes that are in contact have told their limits, and only then is a budget worked out for them.
AS_IF_IN_CONTACT = (
    "from loadmesh_cli.main import *; set_library_defaults(); from loadmesh.privacy.ledger import Limits; "
    "from loadmesh_coordinator.roster import Contact; Contact.limits = property(lambda _: Limits(), lambda *_: None); "
    "main()"
)


def grow(federation, sites, runs):
    federation.coordinator.stop()
    store = Store(federation.folder / "coordinator" / "coordinator.sqlite", lambda: datetime.now(UTC))
    members, run, entry = store.members(), store.run(1), store.model_version(1)
    names = [member.name for member in members] + [f"site-{n}" for n in range(len(members), sites)]
    model, links = store.model(1), [(names[0], name) for name in names[1:]]
    first, version = store.next_run_id(), store.model_versions(1)[0].version
    with store.transaction():
        for name in names[len(members) :]:
            store.save_member(members[0].model_copy(update={"name": name, "key_id": name}))
        for number in range(first, runs + 1):
            made = {"version": (version := version + 1), "sites": names}
            store.save_run(run.changed(id=number, version=version, expected=names, links=links))
            store.add_model(
                entry.model_copy(update=made | {"run": number, "created_at": store.now()}),
                model.model_copy(update=made | {"fit_version": version}),
            )
            store.audit("coordinator", "run done", f"run {number}")
        store.set_setting("in force", str(version))
        weekly = (Charge(run=n, time=(store.now() - timedelta(weeks=n)).timestamp(), rho=0.004) for n in range(runs))
        ledger = Ledger(charges={f"{charge.run:032}": charge for charge in weekly})
        for name in names:
            store.save_ledger(name, ledger)
    store.close()
    arguments, command = federation.coordinator.command[3:], [sys.executable, "-c", AS_IF_IN_CONTACT]
    federation.coordinator = Service(federation.folder / "grown.log", *arguments, env=federation.env, command=command)
    federation.wait_for_api()


def routes(federation):
    """Seconds for each route that changes no run or model, at the best of three, and until the console shows."""
    paths = federation.api.get(f"{federation.url}/openapi.json").json()["paths"]
    names = {"run_id": federation.get("/runs", limit=1)[0]["id"], "version": "latest", "other": 1}
    calls = [("GET", path, None) for path, methods in paths.items() if "get" in methods and path != "/healthz"]
    calls += [("POST", "/api/v1/quotes", {}), ("POST", "/api/v1/invitations", {"name": "next"})]
    calls += [("PUT", "/api/v1/links", {"topology": "auto"}), ("PUT", "/api/v1/schedule", {"cron": "0 3 29 2 *"})]
    for method, path, body in [*calls, ("DELETE", "/api/v1/schedule", None)]:
        times = []
        for _ in range(3):
            began = time.perf_counter()
            federation.api.request(method, federation.url + path.format(**names), json=body).raise_for_status()
            times.append(time.perf_counter() - began)
        yield f"{method} {path.removeprefix('/api/v1')}", min(times)
    with chromium() as browser:
        (page := browser.new_page()).goto(federation.url)
        page.get_by_label("API token").fill(federation.token)
        began = time.perf_counter()
        page.get_by_role("button", name="Sign in", exact=True).click()
        page.locator("#nodes").get_by_text(re.compile("north")).first.wait_for()
        yield "the console, from signing in", time.perf_counter() - began
