"""What a request comes to: the options that it inherits, its kind, who takes part, and what it may cost them."""

from collections.abc import Collection, Mapping

from pydantic import Field

from loadmesh.features.seasons import is_year
from loadmesh.federation.period import months_used, period_of
from loadmesh.federation.stages import STAGES, Kind, fraction
from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh.privacy.accounting import Terms, epsilon_for
from loadmesh.stored import Record
from loadmesh_coordinator.records import Member, RunRequest
from loadmesh_coordinator.roster import Roster
from loadmesh_coordinator.runs.budgets import Budgets


class Quote(Record):
    kind: Kind
    request: RunRequest = Field(description="With what it inherits")
    sites: list[str]
    terms: Terms
    most_epsilon: float | None = Field(description="Of this run alone, at most; none if it is not private")
    most_share: float | None = Field(description="Of the smallest budget, at most")
    resumes: bool = Field(description="It is a fit that goes on from the published basis and summary")
    refusals: dict[str, str] = Field(description="The sites whose limits it would pass, each with a code")
    reasons: dict[str, str] = Field(description="Those codes, in words")
    obstacle: str | None = Field(description="Why it cannot start")


def next_founders(members: Mapping[str, Member], model: Model | None) -> list[str]:
    """Whoever has enrolled by the first fit founds it."""
    founders = [name for name, member in members.items() if member.founder]
    return founders if model and founders else list(members)


def quote(request: RunRequest, model: Model | None, roster: Roster, budgets: Budgets) -> Quote:
    sites = next_founders(roster.members, model)
    has_founders = any(member.founder for member in roster.members.values())
    kind: Kind = "update" if model and has_founders and _updates(request, model) else "fit"
    sites += [site for site in model.transfers if site not in sites] if model and kind == "update" else []
    terms = budgets.terms(request.epsilon, fraction(kind, resumes=False), sites)
    months = {site: months_used(roster.contacts[site].status.months, request.start, request.end) for site in sites}
    resumes = kind == "fit" and reuses_groundwork(request, model, months)
    likely = terms._replace(fraction=fraction(kind, resumes))
    profiles = STAGES["profiles"].fraction * (kind == "fit" and is_year(months.values()))
    whole = likely._replace(fraction=likely.fraction + profiles)
    refusals = {site: code for site in sorted(sites) if (code := budgets.refusal(site, likely))}
    return Quote(
        kind=kind,
        request=request,
        sites=sorted(sites),
        terms=terms,
        most_epsilon=whole.epsilon and round(epsilon_for(whole.price), 2),
        most_share=budgets.share(whole, sites),
        resumes=resumes,
        refusals=refusals,
        reasons={site: codes.reason(code) for site, code in refusals.items()},
        obstacle=_obstacle(len(sites), refusals, request.quorum, budgets.most(sites)),
    )


def _obstacle(sites: int, refusals: Mapping[str, str], quorum: int | None, most: float) -> str | None:
    if not sites:
        return "No site has enrolled yet. Invite sites and start their nodes first."
    why, left = " ".join(f"{site} {codes.reason(code)}." for site, code in refusals.items()), sites - len(refusals)
    if "not_private" in refusals.values():
        return f'{why} An exact run needs every site\'s consent, which is max_epsilon = "off".'
    if not refusals or (quorum and left >= quorum):
        return None
    fix = ", or wait for the budget to free up" if "over_budget" in refusals.values() else f" to {most:g}"
    # Fewer than three sites can work out each other's totals.
    return f"{why} Lower ε{fix}." + f" With a quorum of {left} the run goes on with the rest." * (left >= 3)


def reuses_groundwork(request: RunRequest, model: Model | None, months: Mapping[str, Collection[int]]) -> bool:
    """Another K for the same founders and period goes on from the published basis and summary."""
    if not (model and model.summary) or request.refit or set(months) != set(model.sites) - set(model.transferred):
        return False
    period = period_of({month for each in months.values() for month in each}, request.start, request.end)
    return (period, request.epsilon, request.features.settled(False), request.season) == (
        model.period,
        model.settings.epsilon,
        model.settings.features.settled(False),
        model.settings.season,
    )


def _updates(request: RunRequest, model: Model) -> bool:
    same = request.k in (None, model.k) and request.features.settled(False) == model.settings.features.settled(False)
    # Nothing private is built on a model that was not.
    basis_will_do = model.privacy is not None or (request.epsilon == "off" and not model.cohorts)
    return same and basis_will_do and not (request.refit or request.choose_k)
