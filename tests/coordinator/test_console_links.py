"""The console's view of relayed links, in a real browser."""

from playwright.sync_api import expect

from tests.report.browser import chromium, overflows, watched_page
from tests.services import PATIENCE, Deployment


def test_the_console_shows_which_links_are_relayed(tmp_path):
    with Deployment(tmp_path) as federation, chromium() as browser:
        federation.add("basel")
        for name in ("bern", "geneva"):
            federation.add(name, "--listen", "none")
        federation.settle()
        assert federation.run()["state"] == "done"
        page, faults = watched_page(browser, federation.url, 1240)
        page.goto(federation.url)
        page.get_by_label("API token").fill(federation.token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("#links tbody td")).to_have_text(
            ["bern – geneva", "up", "relayed"], timeout=PATIENCE * 1000
        )
        assert [page.locator(f"#links {lines}").count() for lines in ("line", "line.relayed")] == [3, 1]
        assert page.locator("#nodes").get_by_text("Outbound only").count() == 2
        page.screenshot(path=tmp_path / "console.png", full_page=True)
        assert not faults and not overflows(page)
