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
    """Waits until the report's script has run. The titles of the charts that have next to no ink."""
    page.wait_for_load_state()
    return page.evaluate("""() => [...document.querySelectorAll("canvas")].filter((canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        let inked = 0;
        for (let i = 3; i < data.length && inked < 2000; i += 4) inked += data[i] > 0;
        return inked < 2000;
    }).map((canvas) => canvas.ariaLabel)""")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
