"""A site's own report: the shared one, and all that may be said only where the customers are known."""

from loadmesh.analysis.labels import Labels
from loadmesh.model.run_summary import RunSummary
from loadmesh.readings.load import Load
from loadmesh.report.own.attributes import calendar_section
from loadmesh.report.own.close_up import close_up_section
from loadmesh.report.own.customers import customers_section
from loadmesh.report.own.energy import headline, site_section
from loadmesh.report.own.quality import quality_section
from loadmesh.report.own.site_load import measure
from loadmesh.report.page.blocks import Figure, Section
from loadmesh.report.page.render import render
from loadmesh.report.page.wording import counted, date, members
from loadmesh.report.shared.network import federation_section, missing_notes
from loadmesh.report.shared.segments import segments_section, summary_section
from loadmesh.report.shared.trust import trust_section

_TITLES = {"customers": "Customer segments", "days": "Kinds of day", "table": "Segments"}


def site_report(site: str, labels: Labels, load: Load | None, summary: RunSummary, attributes: Section | None) -> str:
    """`load` has a row for each of the labels, or is None if they are not customers."""
    model = labels.model
    federated = model.version > 0
    measured = measure(load, labels.segments, model.k) if load else None
    here = f" here, of {model.customers:,} in the federation" if federated else ""
    figures = [Figure(f"{len(labels.segments):,}", members(model) + here), *(headline(measured) if measured else [])]
    sections = [
        summary_section(model, figures, missing_notes(model, summary), whose=" across the federation" * federated),
        site_section(labels, measured, federated),
        segments_section(model),
        calendar_section(labels),
        attributes,
        customers_section(labels, measured),
        trust_section(model),
        close_up_section(labels, load),
        federation_section(model, summary) if federated else None,
        quality_section(labels, load),
    ]
    facts = [f"{date(load.inspection.first)} to {date(load.inspection.last)}"] if load else []
    facts += [f"Model {model.version}, shared by {counted(len(summary.sites), 'sites')}" if federated else "One site"]
    audience = "This report names single customers. Keep it at the site."
    return render(
        f"{_TITLES[model.points]}: {site}", [*facts, "Confidential"], audience, model, sections, summary.synthetic
    )
