"""The manual's links lead somewhere, and its index has every page."""

import re

from tests.data import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]


def links(page):
    return [link.partition("#")[::2] for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())]


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for name, anchor in links(page):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                slugs = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
                assert anchor in slugs, (page.name, name, anchor)


def test_the_readme_lists_every_page():
    assert {ROOT / name for name, _ in links(PAGES[0])} >= set(PAGES[1:])
