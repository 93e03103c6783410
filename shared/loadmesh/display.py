"""How results show themselves: as a few lines of text, and in a notebook as a table with curves.

A `Load` is among them, so this sits below every folder and knows its subjects by their attributes alone.
"""

import math
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

from loadmesh.arrays import Floats

_SAMPLE_CELLS = 1 << 22
_HOUR_WIDTH, _HEIGHT = 6, 40


class View(NamedTuple):
    """The first `texts` columns are words, and the rest figures. `curves` has whole days of hours for each row."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    texts: int = 1
    curves: Sequence[Floats] = ()
    curve_title: str = ""


class Shown:
    def _view(self) -> View:
        raise NotImplementedError

    def __repr__(self) -> str:
        view = self._view()
        table = [view.headers, *view.rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join(cell.ljust(widths[i]) if i < view.texts else cell.rjust(widths[i]) for i, cell in enumerate(row))
            for row in table
        ]
        return "\n".join([view.title, *map(str.rstrip, lines)])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        view = self._view()

        def row(tag: str, cells: Sequence[str], last: str) -> str:
            sides = ["left"] * view.texts + ["right"] * (len(cells) - view.texts)
            pairs = [*zip(sides, map(escape, cells), strict=True), *[("left", last)] * bool(last)]
            return (
                "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs) + "</tr>"
            )

        pictures = _pictures(view.curves) or [""] * len(view.rows)
        head = row("th", view.headers, escape(view.curve_title) * any(pictures))
        body = "".join(row("td", cells, picture) for cells, picture in zip(view.rows, pictures, strict=True))
        return f"<p><b>{escape(view.title)}</b></p><table><thead>{head}</thead><tbody>{body}</tbody></table>"


def _pictures(curves: Sequence[Floats]) -> list[str]:
    """On one scale, with a line at zero and the days side by side."""
    if not len(curves) or not len(curves[0]):
        return []
    values = np.nan_to_num(np.array(curves, np.float64))
    low, high = min(values.min(), 0), max(values.max(), 1e-9)
    heights = (_HEIGHT - 2) * (high - np.column_stack([values, np.zeros(len(values))])) / (high - low) + 1
    pictures = []
    for *curve, zero in heights.tolist():
        lines = ""
        for day, hours in enumerate(np.reshape(curve, (-1, 24))):
            left = 26 * _HOUR_WIDTH * day
            points = " ".join(f"{left + _HOUR_WIDTH * (hour + 0.5):g},{y:.1f}" for hour, y in enumerate(hours))
            lines += f'<path d="M{left},{zero:.1f}h{24 * _HOUR_WIDTH}" stroke="#aebac7"/>'
            lines += f'<polyline points="{points}" fill="none" stroke="#2a78d6" stroke-width="1.5"/>'
        pictures.append(f'<svg width="{26 * _HOUR_WIDTH * len(curve) // 24}" height="{_HEIGHT}">{lines}</svg>')
    return pictures


def load_view(load: Any) -> View:
    seen = load.inspection
    # The mean of an even sample, so that showing a large site takes no time.
    some = load.hourly[:: 1 + math.prod(load.hourly.shape) // _SAMPLE_CELLS]
    day = np.nansum(some, axis=(0, 1), dtype=np.float64) / (~np.isnan(some)).sum(axis=(0, 1)).clip(min=1)
    row = [
        f"{len(load.meter_ids):,}",
        f"{len(load.excluded):,}",
        f"{seen.interval_minutes} min",
        f"{seen.total_kwh:,.0f}",
    ]
    title = f"Load from {seen.first:%Y-%m-%d} to {seen.last:%Y-%m-%d}"
    return View(title, ["Usable meters", "Set aside", "Interval", "kWh read"], [row], 0, [day], "Mean day, 0–24 h")


def model_view(model: Any) -> View:
    title = f"Model of {model.customers:,} {'days' if model.points == 'days' else 'customers'} in {model.k} segments"
    sites = f", from {len(model.sites)} sites" if len(model.sites) > 1 else ""
    return _segments(title + sites, model, [segment.customers for segment in model.segments])


def labels_view(labels: Any) -> View:
    title = f"Labels of {len(labels.segments):,} {'customers' if labels.days is None else 'days'}"
    aside = f"; set aside {words}" if (words := labels.set_aside()) else ""
    return _segments(title + aside, labels.model, np.bincount(labels.segments, minlength=labels.model.k).tolist())


def _segments(title: str, model: Any, counts: list[int]) -> View:
    rows = [
        (str(number), segment.name, f"{count:,}", f"{count / max(sum(counts), 1):.0%}")
        for number, (segment, count) in enumerate(zip(model.segments, counts, strict=True))
    ]
    counted, days = ("Days", "0–24 h") if model.points == "days" else ("Customers", "Working day and day off, 0–24 h")
    return View(title, ["#", "Segment", counted, "Share"], rows, 2, [s.curve for s in model.segments], days)
