"""Lists of single customers to follow up: likely vacancies, those who fit no segment, and those who moved."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Floats, Ints
from loadmesh.report.own.site_load import RECENT_DAYS, SiteLoad
from loadmesh.report.page.blocks import SAVED_ROWS, SHOWN_ROWS, Column, Section, Table
from loadmesh.report.page.wording import members, percent
from loadmesh.report.shared.trust import BORDER_TENTHS

_LOW_USE = 0.1
_FALL = 0.2
_STRAY_KWH = 1.0
_FAR_OUT = 3  # interquartile ranges above the upper quartile


def ranked(title: str, caption: str, labels: Labels, order: Ints, values: Mapping[str, Floats]) -> Table:
    """The customers in `order`, each with its segment and its entry of `values`."""
    rows = order[:SAVED_ROWS]
    columns = [
        Column("Id" if labels.model.points == "table" else "Meter", "text", [labels.meter_ids[i] for i in rows]),
        *([Column("Day", "text", [labels.days[i] for i in rows])] if labels.days else []),
        Column("Segment", "segment", labels.segments[rows].tolist()),
        *(
            Column(name, "number", [None if np.isnan(value) else value for value in column[rows].tolist()])
            for name, column in values.items()
        ),
    ]
    return Table(title, caption, columns, "half", SHOWN_ROWS, len(order))


def customers_section(labels: Labels, measured: SiteLoad | None) -> Section:
    tables = [unmatched(labels)]
    if measured:
        tables.insert(0, vacancies(labels, measured))
    else:
        tables[0] = replace(tables[0], span="full")
    lead = "Leads for a closer look. labels.csv has every label."
    return Section("follow-up", "Follow up", f"{members(labels.model).capitalize()} to follow up", lead, tables)


def vacancies(labels: Labels, measured: SiteLoad) -> Table:
    recent, earlier = measured.recent_kwh, measured.earlier_kwh
    # A generator hides how much is used behind the meter.
    recent = np.where(measured.exported > _STRAY_KWH, np.nan, recent)
    read = np.isfinite(recent)
    usual = np.full(labels.model.k, np.median(recent[read]) if read.any() else 0)
    for segment in np.unique(labels.segments[read]):
        usual[segment] = min(usual[segment], np.median(recent[read & (labels.segments == segment)]))
    rows = np.flatnonzero((recent < _LOW_USE * usual[labels.segments]) | (recent < _FALL * earlier))
    caption = (
        f"In the last {RECENT_DAYS} days they used under {percent(_LOW_USE)} of what is usual here, or under "
        f"{percent(_FALL)} of their own earlier use. A holiday looks the same."
    )
    if (measured.exported > _STRAY_KWH).any():
        caption += " Customers who export are not judged."
    values = {"kWh a day, lately": recent, "Before": earlier}
    return ranked("Likely vacancies", caption, labels, rows[np.argsort(recent[rows], kind="stable")], values)


def _fence(distances: Floats) -> float:
    lower, upper = np.quantile(distances, (0.25, 0.75))
    return float(upper + _FAR_OUT * (upper - lower)) + 1e-6


def unmatched(labels: Labels) -> Table:
    distance = labels.distance
    if labels.unmatched is None:
        limits = np.full(labels.model.k, _fence(distance))
        for segment in np.unique(labels.segments[distance > limits[0]]):
            limits[segment] = max(limits[segment], _fence(distance[labels.segments == segment]))
        rows = np.flatnonzero(distance > limits[labels.segments])
        caption = "Far further from their centre than is usual, both in their segment and at this site."
    else:
        rows = np.flatnonzero(labels.unmatched)
        caption = (
            f"{percent(len(rows) / len(distance))} of this site's customers lie well outside every segment, against "
            "5% of the founders' at most. Many more than that may be types that the founders lack."
        )
    order = rows[np.argsort(-distance[rows], kind="stable")]
    return ranked("Those that fit no segment", caption, labels, order, {"Distance": distance})


def movers(labels: Labels, previous: Ints) -> Table:
    model = labels.model
    comparable = (previous >= 0) & (previous < model.k)
    rows = np.flatnonzero(comparable & (previous != labels.segments))
    to_old = np.linalg.norm(labels.features[rows] - model.centres[previous[rows]], axis=1)
    closer = 1 - labels.distance[rows] / np.maximum(to_old, 1e-12)
    clear = np.argsort(-closer, kind="stable")[: (closer >= BORDER_TENTHS / 10).sum()]
    caption = (
        f"Crossing a soft border means little, so only those now at least {10 * BORDER_TENTHS}% closer to the new "
        "centre than to the old are listed."
    )
    table = ranked("Who clearly moved", caption, labels, rows[clear], {})
    meter, now = table.columns
    saved = clear[:SAVED_ROWS]
    was = Column("From", "segment", previous[rows[saved]].tolist())
    columns = [meter, was, now._replace(title="To"), Column("Closer by", "share", closer[saved].tolist())]
    return replace(table, columns=columns, span="full", shown=SHOWN_ROWS // 2)
