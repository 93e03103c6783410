"""The federation's report. It is made from the model and the run alone, so it names no customer."""

from datetime import timedelta

from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.report.page.blocks import Figure
from loadmesh.report.page.render import render
from loadmesh.report.page.wording import counted, date, members
from loadmesh.report.shared.changes import changes_note, changes_section
from loadmesh.report.shared.choice import detail_section, published_sweep_point
from loadmesh.report.shared.network import federation_section, missing_notes
from loadmesh.report.shared.overview import summary_section
from loadmesh.report.shared.privacy import privacy_note, without_false_export
from loadmesh.report.shared.seasons import seasons_section
from loadmesh.report.shared.segments import segments_section
from loadmesh.report.shared.trust import trust_section, verdict


def federation_report(model: Model, summary: RunSummary) -> str:
    model = without_false_export(model)
    count = Figure(f"{model.customers:,}", members(model) + ", with noise" * bool(model.privacy))
    notes = [changes_note(model), verdict(model), privacy_note(model), *missing_notes(model, summary)]
    sections = [
        summary_section(model, [count, Figure(str(len(summary.sites)), "sites")], notes),
        segments_section(model),
        seasons_section(model),
        changes_section(model),
        trust_section(model, published_sweep_point(model)),
        federation_section(model, summary),
        detail_section(model),
    ]
    facts = [
        _period(model),
        f"Model {model.version}, shared by {counted(len(summary.sites), 'sites')}",
    ]
    audience = "This report holds totals only, and names no customer."
    return render("Customer segments", facts, audience, model, sections, summary.synthetic)


def _period(model: Model) -> str:
    """Sites tell only their months, so a day is given only where the run's options named one."""
    if not model.period:
        return "Its period was not recorded"
    ends = model.period.first, model.period.last
    first, last = (f"{day:%b %Y}" if (day + timedelta(i)).day == 1 else date(day) for i, day in enumerate(ends))
    whose = "The founders' readings" if model.transferred else "Readings"
    return f"{whose} of {first}" if first == last else f"{whose} from {first} to {last}"
