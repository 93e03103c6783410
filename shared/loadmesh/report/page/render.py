"""Sections into one HTML file that needs no other. D3 draws the charts in the reader's browser."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from xstatic.pkg import d3

from loadmesh.model.record import Model
from loadmesh.report.page.blocks import Section
from loadmesh.report.page.tables import csv_link, shown_rows

ASSETS = files("loadmesh.report") / "assets"


def _file_name(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")[:80]


_environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_environment.filters |= {
    "shown_rows": shown_rows,
    "csv_link": csv_link,
    "file_name": _file_name,
    "json": lambda value: json.dumps(value, separators=(",", ":"), allow_nan=False),
}
# Compiled on import, so that processes forked from this one share the work.
_TEMPLATE = _environment.from_string((ASSETS / "page.html").read_text("utf-8"))


@cache
def _inline() -> dict[str, Markup]:
    style = [ASSETS / "theme.css", ASSETS / "report.css"]
    script = [Path(d3.BASE_DIR, "d3.js"), ASSETS / "plot.js", ASSETS / "charts.js", ASSETS / "report.js"]
    return {
        tag: Markup("\n".join(part.read_text("utf-8") for part in parts))
        for tag, parts in (("style", style), ("script", script))
    }


@cache
def inline_sources() -> dict[str, str]:
    """For `style` and `script`, the source in a content security policy that admits the report's own and no other."""
    digests = {tag: hashlib.sha256(text.encode()).digest() for tag, text in _inline().items()}
    return {tag: f"'sha256-{base64.b64encode(digest).decode()}'" for tag, digest in digests.items()}


def render(
    title: str, facts: Iterable[str], audience: str, model: Model, sections: Iterable[Section | None], synthetic: bool
) -> str:
    return _TEMPLATE.render(
        title=title,
        facts=list(facts),
        audience=audience,
        names=[segment.name for segment in model.segments],
        sections=[section for section in sections if section],
        synthetic=synthetic,
        inline=_inline(),
        sources=inline_sources(),
    )
