"""Headless Chromium, with a record of everything that a page should not do."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def launch(browser_type, *flags):
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    return browser_type.launch(executable_path=path, args=[*_FLAGS, "--no-proxy-server", *flags])


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield launch(playwright.chromium)


def watched_page(browser, home, width=1240):
    """A page, and a list that collects its errors, alerts and requests to anywhere but `home`."""
    page, faults = browser.new_page(viewport={"width": width, "height": 900}), []
    page.set_default_timeout(90_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(f"alert: {dialog.message}"), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith((home, f"blob:{home}")) or faults.append(request.url))
    return page, faults


def blank_charts(page):
    """Unfolds the report. The titles of the charts that have next to nothing in them, or text beyond their edge."""
    page.wait_for_load_state()
    return page.evaluate("""() => {
        document.querySelectorAll("details").forEach((part) => { part.open = true; });
        drawAll();
        return [...document.querySelectorAll(".plot")].filter((plot) => {
            const edge = plot.getBoundingClientRect();
            const cut = [...plot.querySelectorAll("text")].map((text) => text.getBoundingClientRect()).some((box) =>
                Math.max(edge.left - box.left, box.right - edge.right, edge.top - box.top, box.bottom - edge.bottom) > 3
            );
            return cut || !plot.querySelector("path, rect") || plot.innerHTML.includes("NaN");
        }).map((plot) => plot.ariaLabel);
    }""")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
