"""The console in a real browser, against the real services."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import Error, expect

from loadmesh.report.page.wording import percent
from tests.faults.held import held
from tests.report.browser import blank_charts, chromium, overflows, watched_page
from tests.services import PATIENCE, Deployment

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("console")) as running:
        running.add("north")
        running.add("south", command=held("preparing", running.folder / "gate"))
        yield running


@pytest.fixture
def sign_in(browser, deployment):
    pages = []

    def with_token(token, width=1240):
        page, faults = watched_page(browser, deployment.url, width)
        pages.append(page)
        page.goto(deployment.url)
        page.get_by_label("API token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        return page, faults

    yield with_token
    for page in pages:
        page.close()


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_operator_invites_a_city_runs_and_reads_the_report(deployment, sign_in):
    page, faults = sign_in(deployment.token)
    click(page, "Invite a city")
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Found the next model").check()
    click(page, "Invite")
    expect(page.locator("#issued")).to_contain_text(MARKUP)
    deployment.add("third", token=page.get_by_label("Invitation token").input_value())
    click(page, "Close")
    expect(page.locator("#nodes .badge")).to_have_text(["ready"] * 3)
    expect(page.locator("#nodes")).to_contain_text(MARKUP)
    assert page.get_by_label("Invitation token").input_value() == ""

    click(page, "Start a run")
    page.get_by_label("Segments (K)").fill("4")
    click(page, "Start")
    expect(page.locator("#run")).to_contain_text("Committed model")
    expect(page.locator("#model .segment")).to_have_count(4)
    expect(page.locator("#links")).to_contain_text("3 of 3 links up")
    expect(page.locator("#audit")).to_contain_text(f"invited {MARKUP}")

    click(page, "Open the report")
    report = page.locator("iframe").element_handle().content_frame()
    expect(report.locator("#federation")).to_contain_text(MARKUP)
    assert blank_charts(report) == []
    assert report.locator("canvas").count() > 4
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
    page, faults = sign_in(deployment.token, width=390)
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


def test_a_refusal_is_shown_in_the_form(deployment, sign_in):
    page, _ = sign_in(deployment.token)
    click(page, "Invite a city")
    page.get_by_label("Name").fill("a/b")
    click(page, "Invite")
    expect(page.get_by_role("alert")).to_contain_text("cannot name a site")


def test_a_share_rounds_as_in_the_report(sign_in):
    page, _ = sign_in("wrong")
    model = {"segments": [{"customers": count} for count in (98, 302)], "missing": {}, "sites": []}
    draw = """async (model) => [...(await import("/console/records.js")).modelPanel({ model }, {})[2]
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
    for action in ("Invite", "Start", "Cancel"):
        expect(page.get_by_role("button", name=action)).to_have_count(0)
    assert faults == []
    deployment.api.delete("/tokens/analyst").raise_for_status()
    expect(page.get_by_label("API token")).to_be_visible()
    assert "north" not in page.content()


def test_a_page_from_another_origin_cannot_start_a_run(deployment, sign_in, tmp_path):
    page, _ = sign_in(deployment.token)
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
