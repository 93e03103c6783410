"""The console in a real browser, against the real services. The tests share one federation, and run in order."""

import base64
import hashlib
import json
import re
import signal
import socket
import ssl
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from playwright.sync_api import Error, expect
from typer.testing import CliRunner

from loadmesh.report.page.wording import percent
from loadmesh_cli.main import app
from loadmesh_coordinator.runs.stages import FEW_SITES
from tests.faults.held import held
from tests.report.browser import blank_charts, chromium, launch, overflows, watched_page
from tests.services import PATIENCE, Deployment, rows, until

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("console")) as running:
        running.add("north", "--listen", "none")
        running.add("south", "--listen", "none", command=held("preparing", running.folder / "gate"))
        yield running


@pytest.fixture
def sign_in(browser, deployment):
    pages = []

    def with_token(token=deployment.token, width=1240):
        page, faults = watched_page(browser, deployment.url, width)
        pages.append(page)
        enter(page, deployment.url, token)
        return page, faults

    yield with_token
    for page in pages:
        page.close()


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter(page, url, token):
    page.goto(url)
    page.get_by_label("API token").fill(token)
    click(page, "Sign in")


def invite(page, name):
    click(page, "Invite a city")
    page.get_by_label("Name", exact=True).fill(name)
    click(page, "Invite")


def row(page, site):
    return page.locator("#nodes tr").filter(has=page.get_by_text(site, exact=True))


def test_the_first_sites_are_founders_and_a_run_of_two_says_what_that_means(deployment, sign_in):
    deployment.settle()
    page, _ = sign_in()
    expect(page.locator("#nodes td:nth-child(3)")).to_have_text(["Founder"] * 2)
    click(page, "Start a run")
    expect(page.locator("#start")).to_contain_text(FEW_SITES[2])


def test_an_operator_invites_a_city_runs_and_reads_the_report(deployment, sign_in):
    page, faults = sign_in()
    click(page, "Invite a city")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Found the next model").check()
    click(page, "Invite")
    expect(page.locator("#issued")).to_contain_text(MARKUP)
    deployment.add("third", token=page.get_by_label("Invitation token").input_value())
    click(page, "Close")
    expect(page.locator("#nodes .badge")).to_have_text(["ready"] * 3)
    expect(page.locator("#nodes")).to_contain_text(MARKUP)
    assert page.get_by_label("Invitation token").input_value() == ""

    click(page, "Start a run")
    expect(page.locator("#caution")).to_be_hidden()
    expect(page.locator("#quote")).to_contain_text(re.compile("A fit.*at most ε = 4, which is 20% .*It fits"))
    page.get_by_label("A fit's ε").fill("11")
    expect(page.locator("#quote")).to_contain_text("north has too little of its privacy budget left")
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_disabled()
    page.get_by_label("A fit's ε").fill("off")
    expect(page.locator("#quote")).to_contain_text("Not private")
    page.get_by_label("Segments (K)").fill("4")
    click(page, "Start")
    expect(page.locator("#run")).to_contain_text("Committed model")
    expect(page.locator("#model .segment")).to_have_count(4)
    expect(page.locator("#model")).to_contain_text(re.compile("Readings of .*2024.*not private"))
    expect(page.locator("#budgets").get_by_text("1 exact run,")).to_have_count(3)
    expect(page.locator("#links")).to_contain_text("3 of 3 links up")
    expect(page.locator("#links tbody td")).to_have_text(["north – south", "up", "relayed"])
    expect(page.locator("#links line.relayed")).to_have_count(1)
    expect(page.locator("#nodes").get_by_text("Outbound only")).to_have_count(2)
    expect(page.locator("#audit")).to_contain_text(f"invited {MARKUP}")

    click(page, "Open the report")
    report = page.locator("iframe").element_handle().content_frame()
    expect(report.locator("#federation")).to_contain_text(MARKUP)
    assert blank_charts(report) == []
    assert report.locator(".plot").count() > 4
    assert report.locator("img").count() == 0
    report.get_by_role("link", name="Federation").click()
    expect(report.locator("#federation h2")).to_be_in_viewport()
    for save, suffix in (("a.save", ".csv"), ("button.save", ".png")):
        with page.expect_download() as saved:
            report.locator(save).first.click()
        assert saved.value.suggested_filename.endswith(suffix)
    with page.expect_download() as saved:
        click(page, "Download")
    assert saved.value.path().read_text("utf-8") == deployment.api.get("/models/latest/report").text
    assert faults == []

    for reach in ("parent.sessionStorage.length", "sessionStorage.length", "parent.document.title"):
        with pytest.raises(Error, match="SecurityError"):
            report.evaluate(reach)


def test_a_run_shows_its_progress_and_can_be_cancelled(deployment, sign_in):
    deployment.settle()
    page, faults = sign_in(width=390)
    click(page, "Start a run")
    (gate := deployment.folder / "gate").touch()
    try:
        click(page, "Start")
        expect(page.locator("#run tbody")).to_contain_text("south")
        assert not overflows(page)
        page.locator("#run").get_by_role("button", name="Cancel").click()
        expect(page.locator("#run h3")).to_contain_text("cancelled")
    finally:
        gate.unlink()
    assert deployment.get("/runs")[0]["state"] == "cancelled"
    assert faults == []


def test_a_refusal_is_shown_in_the_form_in_plain_words(sign_in):
    page, _ = sign_in()
    invite(page, "a/b")
    expect(page.get_by_role("alert")).to_have_text(re.compile("^'a/b' cannot name a site"))


def test_a_period_with_no_readings_blames_no_site_and_the_form_forgets_it(sign_in):
    page, _ = sign_in()
    click(page, "Start a run")
    page.get_by_label("First day").fill("1999-01-01")
    page.get_by_label("Last day").fill("1999-02-01")
    click(page, "Start")
    expect(page.locator("#run .outcome")).to_have_text(
        "No site has readings from 1999-01-01 up to 1999-02-01. Choose another period."
    )
    expect(page.locator("#nodes .problem")).to_have_count(0)
    click(page, "Start a run")
    expect(page.locator("#start")).to_be_visible()
    expect(page.get_by_label("First day")).to_have_value("")


def test_a_lost_site_stays_in_its_run_with_every_event_and_is_well_once_back(deployment, sign_in):
    deployment.nodes["north"].stop(signal.SIGKILL)
    try:
        page, _ = sign_in()
        click(page, "Start a run")
        expect(page.locator("#caution")).to_contain_text("Not in contact: north.")
        run = deployment.run(quorum=2)
        click(page, "Close")
        expect(page.locator("#run")).to_contain_text(f"Committed model {run['version']}")
        expect(page.locator("#run tbody td")).to_have_text(["north", "It stopped answering."])
        expect(row(page, "north")).to_contain_text("stopped answering")
    finally:
        deployment.nodes["north"].start()
    expect(row(page, "north").locator(".badge")).to_have_text("ready")
    assert "stopped answering" not in row(page, "north").inner_text()
    expect(row(page, "north")).to_contain_text("The next run takes it in")

    empty = deployment.get("/runs")[1]
    click(page, f"Show run {empty['id']}")
    expect(page.locator("#run li span")).to_have_text([event["text"] for event in reversed(empty["events"])])
    draw = """async (run) => (await import("/console/runs.js")).runPanel({ runs: [run] }, {}).at(-1).children.length"""
    assert page.evaluate(draw, run | {"events": 20 * run["events"]}) == 20 * len(run["events"])


def test_dates_have_their_year(sign_in):
    shown = sign_in()[0].locator("#audit time").first
    expect(shown).to_contain_text(str(shown.evaluate("time => new Date(time.dateTime).getFullYear()")))


def test_inviting_again_asks_first_a_twin_is_refused_and_an_invitation_can_be_withdrawn(deployment, sign_in):
    deployment.invite("bern")
    first = deployment.get("/invitations")
    page, _ = sign_in()
    invite(page, "Bern")
    expect(page.get_by_role("alert")).to_contain_text("bern is already invited")
    click(page, "Close")
    invite(page, "bern")
    click(page, "Keep")
    assert deployment.get("/invitations") == first
    click(page, "Invite")
    click(page, "Replace the token")
    expect(page.get_by_label("Invitation token")).not_to_have_value("")
    assert deployment.get("/invitations") != first
    click(page, "Close")
    click(page, "Withdraw bern")
    click(page, "Withdraw")
    expect(row(page, "bern")).to_have_count(0)


def test_a_cancelled_join_stays_cancelled_and_its_site_can_be_removed(deployment, sign_in):
    page, _ = sign_in()
    deployment.add("late #1", "--approve", "manual")
    expect(page.locator("#run h3")).to_contain_text("join of late #1")
    expect(page.locator("#run .outcome")).to_have_text("Waiting for consent")
    expect(row(page, "late #1").locator(".badge")).to_have_text("asking")
    page.locator("#run").get_by_role("button", name="Cancel").click()
    expect(row(page, "late #1")).to_contain_text("Its join was cancelled")
    # Any change of circumstances is a reason to offer a join again.
    deployment.api.put("/links", json={"topology": "complete"}).raise_for_status()
    assert [(run["kind"], run["state"]) for run in deployment.get("/runs", limit=1)] == [("join", "cancelled")]
    click(page, "Remove late #1")
    page.keyboard.press("Escape")
    assert "late #1" in deployment.settle()
    click(page, "Remove late #1")
    click(page, "Remove")
    expect(row(page, "late #1")).to_have_count(0)
    assert deployment.nodes.pop("late #1").wait() == 1


def test_draft_diff_approve_rename_and_rollback_outlive_an_absent_node_and_a_restart(deployment, sign_in):
    def command(*words):
        words = [*map(str, words), "--credentials", str(deployment.credentials)]
        return CliRunner().invoke(app, words, catch_exceptions=False).output

    def hold(version, draft=None, sites=("north", "south", "third")):
        """Waits for the sites, and gives their names for segment 0."""
        deployment.settle(len(sites))
        for site in sites:
            folder = deployment.folder / site / "out" / "draft"
            assert {label["model_version"] for label in deployment.labels(site)} == {str(version)}
            if draft:
                assert {label["model_version"] for label in rows(folder / "labels.csv")} == {str(draft)}
            until(lambda folder=folder: folder.exists() == bool(draft))
        return {label["segment_name"] for site in sites for label in deployment.labels(site) if label["segment"] == "0"}

    def confirm(name, verb):
        click(page, name)
        click(page, verb)

    name, (page, faults) = "=1+1<b>", sign_in()
    first = deployment.run(quorum=None, seed=3)["version"]
    old_names, since = hold(first), deployment.get("/audit")[0]["id"]
    click(page, "Start a run")
    expect(page.locator("#quote")).to_contain_text("An update.")
    page.get_by_label("Hold the result as a draft").check()
    with page.expect_request("**/api/v1/runs") as started:
        click(page, "Start")
    assert started.value.post_data_json == {"draft": True}
    expect(page.locator("#draft")).to_contain_text(f"Model {first + 1} awaits approval")
    assert deployment.get("/runs")[0]["request"]["seed"] == 3
    confirm(f"Discard model {first + 1}", "Discard")
    expect(page.locator("#draft")).to_be_hidden()
    hold(first)

    draft = first + 2
    assert f"loadmesh approve {draft}" in command("run", "--draft", "--k", 3)
    hold(first, draft)
    assert faults == []
    deployment.nodes["north"].stop(signal.SIGKILL)
    deployment.coordinator.stop(signal.SIGKILL)
    deployment.coordinator.start()
    deployment.wait_for_api()
    page, faults = sign_in(width=390)
    hold(first, draft, ("south", "third"))
    expect(page.locator("#model h3")).to_contain_text(f"Model {first} in force")

    moves = deployment.get("/models/draft")["changes"]["moves"]
    assert sum(map(sum, moves)) == 300
    assert [list(map(int, line.split()[1:])) for line in command("diff").splitlines()[-4:]] == moves
    click(page, f"Compare the draft with model {first}")
    expect(page.locator("#diff td.count")).to_have_text([str(count) for line in moves for count in line])
    expect(page.locator("#diff polyline")).to_have_count(2 * (4 + 3))
    assert "NaN" not in page.locator("#diff").inner_html() and not overflows(page)
    click(page, "Close")
    confirm(f"Approve model {draft}", "Approve")
    click(page, f"Rename segment 0 of model {draft}")
    page.get_by_label("Call it").fill(name)
    click(page, "Rename")
    expect(page.locator("#model .segment bdi").first).to_have_text(name)
    assert deployment.site_model("north")["version"] == first
    deployment.nodes["north"].start()
    # The apostrophe keeps a spreadsheet from working the name out.
    assert hold(draft + 1) == {f"'{name}"}
    click(page, "Open the report")
    report = page.locator("iframe").element_handle().content_frame()
    expect(report.locator("body")).to_contain_text(name)
    click(page, "Close")
    assert name not in (own := (deployment.folder / "north" / "out" / "report.html").read_text("utf-8"))
    assert "=1+1&lt;b&gt;" in own
    confirm(f"Roll back to model {first}", "Roll back")
    expect(page.locator("#model h3")).to_contain_text(f"Model {first} in force")
    assert hold(first) == old_names

    command("run", "--draft")
    assert f"Model {draft + 4} is the draft" in command("rename", 0, name)
    command("approve", draft + 4)
    assert hold(draft + 4) == {f"'{name}"}
    command("rollback", first)
    assert hold(first) == old_names
    entries = [
        (entry["action"], entry["detail"]) for entry in reversed(deployment.get("/audit")) if entry["id"] > since
    ]
    assert [entry for entry in entries if not entry[1].startswith(("run ", "key "))] == [
        ("discarded", f"model {first + 1}"),
        ("approved", f"model {draft}"),
        ("renamed", f"segment 0 of model {draft} to {name}"),
        ("rolled back to", f"model {first}"),
        ("renamed", f"segment 0 of model {first} to {name}"),
        ("approved", f"model {draft + 4}"),
        ("rolled back to", f"model {first}"),
    ]
    made = [detail.split(": ")[1] for action, detail in entries if action == "run done"]
    assert made == [f"draft {version}" for version in (first + 1, draft, draft + 2)]
    expect(page.locator("#audit")).to_contain_text(f"of model {first} to {name}")
    assert faults == []


def test_the_schedule_is_set_changed_and_ended(deployment, sign_in):
    page, _ = sign_in()
    for cron in ("0 3 5 1 *", "0 4 5 1 *"):
        click(page, "Set the schedule")
        page.get_by_label("Cron line").fill("monthly")
        click(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("is not a cron line")
        page.get_by_label("Cron line").fill(cron)
        if not deployment.get("/schedule"):
            page.get_by_label("Time zone").fill("Europe/Zurich")
            page.get_by_label("Hold each result").check()
        click(page, "Save")
        expect(page.locator("#schedule")).to_contain_text(f"{cron} in Europe/Zurich")
        assert deployment.get("/schedule")["draft"]
    click(page, "End the schedule")
    click(page, "End")
    expect(page.locator("#schedule")).to_contain_text("No runs are scheduled")


def test_an_error_is_in_sight_while_it_is_news(deployment, sign_in):
    page, _ = sign_in(width=390)
    page.clock.install()
    version = deployment.get("/models")[1]["version"]
    page.route(f"**/models/{version}", lambda route: route.abort())
    for forget in (lambda: page.clock.fast_forward(16_000), lambda: click(page, "Invite a city")):
        click(page, f"Download model {version}")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        assert page.evaluate("scrollY") > 500
        forget()
        assert page.locator("#refusal").inner_text() == ""
    click(page, "Close")
    click(page, "Open the report")
    expect(page.locator("iframe")).to_be_visible()
    page.route("**/report", lambda route: route.abort())
    click(page, "Download")
    expect(page.locator("#report").get_by_role("alert")).to_be_in_viewport()


def test_a_failed_request_signs_nobody_out(sign_in):
    page, _ = sign_in()
    expect(page.locator("#console")).to_be_visible()
    page.route("**/api/v1/me", lambda route: route.fulfill(status=502))
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("trying again")
    page.unroute("**/api/v1/me")
    expect(page.locator("#nodes")).to_contain_text("north")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_back_and_escape_leave_the_report_and_forward_returns_to_it(sign_in):
    page, faults = sign_in()
    click(page, "Open the report")
    # The key stays down: its release could go to the frame as that is removed, and would never be answered.
    for leave in (page.go_back, lambda: page.keyboard.down("Escape")):
        report = page.locator("iframe").element_handle().content_frame()
        expect(report.locator("#federation")).to_be_visible()
        report.wait_for_load_state()
        report.get_by_role("link", name="Federation").click()
        leave()
        expect(page.locator("#report")).to_be_hidden()
        until(lambda: page.evaluate("history.state") is None)
        expect(page.locator("#nodes")).to_be_visible()
        page.go_forward()
        expect(page.locator("#report")).to_be_visible()
    assert faults == []


def test_a_share_rounds_as_in_the_report(sign_in):
    page, _ = sign_in("wrong")
    model = {"segments": [{"customers": count} for count in (98, 302)], "missing": {}, "sites": []}
    draw = """async (model) => [...(await import("/console/versions.js")).modelPanel({ model }, {}).at(-1)
        .querySelectorAll("td.share")].map((cell) => cell.textContent)"""
    assert page.evaluate(draw, model) == [percent(98 / 400), percent(302 / 400)]


def test_a_wrong_token_shows_nothing(sign_in):
    page, _ = sign_in("wrong")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    assert "north" not in page.content()


def test_a_reader_has_no_actions_and_is_signed_out_when_revoked(deployment, sign_in):
    page, faults = sign_in(deployment.api.post("/tokens", json={"label": "analyst"}).json()["token"])
    expect(page.locator("#nodes")).to_contain_text("north")
    page.reload()
    expect(page.locator("#who")).to_have_text("analyst · read-only")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    for action in ("Invite", "Start", "Cancel", "Remove", "Rename", "Roll back", "Set the schedule"):
        expect(page.get_by_role("button", name=action)).to_have_count(0)
    assert faults == []
    deployment.api.delete("/tokens/analyst").raise_for_status()
    expect(page.get_by_label("API token")).to_be_visible()
    assert "north" not in page.content()


def test_a_page_from_another_origin_cannot_start_a_run(deployment, sign_in, tmp_path):
    page, _ = sign_in()
    expect(page.locator("#nodes")).to_contain_text("north")
    before = [run["id"] for run in deployment.get("/runs")]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    url = f"{deployment.url}/api/v1/runs"
    with page.expect_response(url) as blind:
        page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include'}).catch(String)", url)
    assert blind.value.status == 401
    with pytest.raises(Error, match="Failed to fetch"):
        headers = {"Authorization": f"Bearer {deployment.token}"}
        page.evaluate("([url, headers]) => fetch(url, {method: 'POST', headers})", [url, headers])
    assert [run["id"] for run in deployment.get("/runs")] == before
    assert page.context.cookies() == []


@pytest.mark.parametrize("path", ["/", "/console/main.js", "/api/v1/nodes", "/nowhere"])
def test_every_response_forbids_framing_inline_code_and_caching(deployment, path):
    headers = httpx.get(deployment.url + path, trust_env=False, timeout=PATIENCE).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")


def test_off_loopback_the_console_works_over_https(deployment, browser):
    """Last, since it moves the API."""
    own = (one.address for card in psutil.net_if_addrs().values() for one in card if one.family == socket.AF_INET)
    if not (host := next((address for address in own if not address.startswith("127.")), None)):
        pytest.skip("needs an address besides loopback")
    deployment.coordinator.stop()
    deployment.coordinator.command += ["--api-listen", f"{host}:0"]
    deployment.coordinator.start()
    saved = until(lambda: (saved := json.loads(deployment.credentials.read_text()))["authority"] and saved)
    assert saved["url"].startswith(f"https://{host}:")
    # Chromium takes no authority by flag. So the chain is verified here, and it is told to accept that one key.
    trust = ssl.create_default_context(cadata=saved["authority"])
    with trust.wrap_socket(socket.create_connection((host, httpx.URL(saved["url"]).port)), server_hostname=host) as tls:
        key = x509.load_der_x509_certificate(tls.getpeercert(binary_form=True)).public_key()
    pin = base64.b64encode(hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest())
    with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
        browser.new_page().goto(saved["url"])
    with launch(browser.browser_type, f"--ignore-certificate-errors-spki-list={pin.decode()}") as trusting:
        page, faults = watched_page(trusting, saved["url"])
        enter(page, saved["url"], deployment.token)
        invite(page, "far")
        click(page, "Copy")
        expect(page.locator("#copy")).to_have_text("Copied")
        click(page, "Close")
        click(page, "Open the report")
        report = page.locator("iframe").element_handle().content_frame()
        expect(report.locator("#federation")).to_contain_text("south")
        assert blank_charts(report) == [] and faults == []
