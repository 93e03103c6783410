"""What a model discloses, and what its noise leaves in its figures."""

from loadmesh.model.flows import daily_flows
from loadmesh.model.record import Model
from loadmesh.privacy.ledger import Standing
from loadmesh.report.page.blocks import Column, Note, Table
from loadmesh.report.page.wording import counted, percent
from loadmesh.report.shared.segments import ERRORS_SHOWN, segment_column


def privacy_note(model: Model, at_site: bool = False) -> Note:
    if not model.version:
        return Note("Exact, for this site's own use", "No noise was added, so the model is not private. Keep it here.")
    if model.privacy:
        text = "Noise hides each customer's part in what the sites share."
        if at_site:
            text += " The figures for this site are exact, and stay here."
        else:
            error = ERRORS_SHOWN * max(segment.customers_error for segment in model.segments)
            text += f" Each segment's count is good to about ±{error:,.0f}."
        text += " Sites that joined later each had their own ε." * bool(model.transferred)
        return Note(f"Private, at ε = {model.privacy.epsilon:g}", text, "good")
    how = "from sums over cohorts of customers, with no noise" if model.cohorts else "from exact sums, with ε off"
    text = f"It was made {how}. Two such models can together give away one customer's day."
    return Note("This model is NOT private", text, "caution")


def without_false_export(model: Model) -> Model:
    """Noise can take a low hour below zero, which would be drawn as export."""
    if not model.privacy:
        return model
    segments = [
        s if daily_flows(s).both_ways else s.model_copy(update={"curve": s.curve.clip(min=0)}) for s in model.segments
    ]
    return model.model_copy(update={"segments": segments})


def noise_table(model: Model) -> Table | None:
    if not model.privacy:
        return None
    segments = model.segments
    columns = [
        segment_column(model),
        Column("Customers", "count", [segment.customers for segment in segments]),
        Column("±", "count", [round(ERRORS_SHOWN * segment.customers_error) for segment in segments]),
        Column("An hour of the curve, ±", "share", [ERRORS_SHOWN * segment.curve_error for segment in segments]),
    ]
    caption = (
        f"Of the federation's figures, as {ERRORS_SHOWN} standard deviations. Curves are smoothed too, so a sharp "
        f"step can be further off. A smaller ε is more private and less exact; "
        f"here ε = {model.privacy.epsilon:g} and δ = {model.privacy.delta:.0e}."
    )
    return Table("The errors that the noise leaves", caption, columns)


def budget_note(standing: Standing | None) -> Note | None:
    if standing is None:
        return None
    text = f"When this report was written, ε = {standing.epsilon_spent:.3g} had been spent in 365 days"
    if standing.epsilon_left is None:
        text += ". This site sets no limit."
    else:
        text += (
            f", which is {percent(standing.share_spent)} of the budget of ε = {standing.limits.budget:g} (ε does not "
            f"add up). What is left would pay for one fit at ε = {standing.epsilon_left:.3g}."
        )
    if standing.exact_runs:
        text += f" No ε covers the {counted(standing.exact_runs, 'runs')} made with no noise."
    return Note("This site's privacy budget", text)
