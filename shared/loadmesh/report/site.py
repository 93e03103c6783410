"""A site's own report: the shared one, and all that may be said only where the customers are known."""

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.model.record import SweepPoint
from loadmesh.model.run_summary import RunSummary
from loadmesh.readings.load import Load
from loadmesh.report.own.attributes import calendar_section
from loadmesh.report.own.close_up import close_up_section
from loadmesh.report.own.customers import customers_section
from loadmesh.report.own.energy import headline, site_section
from loadmesh.report.own.own_labels import label_checks, moved_here, moves_section
from loadmesh.report.own.quality import quality_section
from loadmesh.report.own.site_load import as_seen_here, measure
from loadmesh.report.page.blocks import Figure, Section
from loadmesh.report.page.render import render
from loadmesh.report.page.wording import counted, members, period
from loadmesh.report.shared.changes import changes_note
from loadmesh.report.shared.choice import detail_section, published_sweep_point, sweep_point
from loadmesh.report.shared.network import federation_section, missing_notes
from loadmesh.report.shared.overview import summary_section
from loadmesh.report.shared.privacy import budget_note, privacy_note, without_false_export
from loadmesh.report.shared.seasons import seasons_section
from loadmesh.report.shared.segments import segments_section
from loadmesh.report.shared.trust import trust_section, verdict

_TITLES = {"customers": "Customer segments", "days": "Kinds of day", "table": "Segments"}


def site_report(site: str, labels: Labels, load: Load | None, summary: RunSummary, attributes: Section | None) -> str:
    """`load` is what the labels were made from, or None if that was a table."""
    model = labels.model
    shared = without_false_export(model) if model.version else None
    measured = measure(load, labels.segments, model.k) if load and labels.days is None else None
    here = as_seen_here(labels, measured) if measured else model
    figures = [
        Figure(f"{len(labels.segments):,}", members(model) + " here" * bool(shared)),
        *(headline(measured) if measured else []),
    ]
    notes = [
        changes_note(model, moved_here(labels)),
        verdict(model, " in the federation" * bool(shared)),
        privacy_note(model, at_site=True),
        *missing_notes(model, summary),
    ]
    own = published_sweep_point(model) if shared else _own_sweep_point(labels)
    sections = [
        summary_section(here, figures, notes, shared),
        segments_section(here, shared),
        seasons_section(model),
        moves_section(labels),
        site_section(labels, measured) if measured else None,
        calendar_section(labels),
        attributes,
        customers_section(labels, measured),
        trust_section(model, own, [*label_checks(labels), budget_note(labels.standing)]),
        quality_section(labels, load),
        close_up_section(labels, load),
        federation_section(model, summary, folded=True) if shared else None,
        detail_section(model),
    ]
    facts = [period(load.first_day, load.last_day)] if load else []
    facts += [f"Model {model.version}, shared by {counted(len(summary.sites), 'sites')}" if shared else "One site"]
    audience = "This report names single customers. Keep it at the site."
    return render(
        f"{_TITLES[model.points]}: {site}", [*facts, "Confidential"], audience, model, sections, summary.synthetic
    )


def _own_sweep_point(labels: Labels) -> SweepPoint | None:
    k, columns = labels.model.k, labels.features.T
    counts = np.bincount(labels.segments, minlength=k).astype(np.float64)
    means = (
        np.column_stack([np.bincount(labels.segments, column, k) for column in columns]) / counts.clip(min=1)[:, None]
    )
    squares = np.bincount(labels.segments, np.einsum("ij,ij->j", columns, columns, dtype=np.float64), k)
    return sweep_point(counts, means, (squares - counts * np.square(means).sum(axis=1)).clip(min=0))
