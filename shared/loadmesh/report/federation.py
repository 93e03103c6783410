"""The federation's report. It is made from the model and the run alone, so it holds nothing about any one customer."""

from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.report.page.blocks import Figure
from loadmesh.report.page.render import render
from loadmesh.report.page.wording import counted, members
from loadmesh.report.shared.choice import detail_section
from loadmesh.report.shared.network import federation_section, missing_notes
from loadmesh.report.shared.overview import summary_section
from loadmesh.report.shared.segments import segments_section
from loadmesh.report.shared.trust import trust_section, verdict


def federation_report(model: Model, summary: RunSummary) -> str:
    figures = [Figure(f"{model.customers:,}", members(model)), Figure(str(len(summary.sites)), "sites")]
    sections = [
        summary_section(model, figures, [verdict(model), *missing_notes(model, summary)]),
        segments_section(model),
        trust_section(model, None),
        federation_section(model, summary),
        detail_section(model),
    ]
    facts = [f"Shared by {counted(len(summary.sites), 'sites')}", f"Model {model.version}"]
    if model.settings.start or model.settings.end:
        facts.append(f"Readings from {model.settings.start or 'the first day'} to {model.settings.end or 'the last'}")
    audience = "This report holds totals only, and nothing about any one customer."
    return render("Customer segments", facts, audience, model, sections, summary.synthetic)
