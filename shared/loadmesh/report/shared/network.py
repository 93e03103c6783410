"""The federation: who took part, what was sent, and what each join did."""

from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh.model.run_summary import Join, RunSummary
from loadmesh.report.page.blocks import Block, Chart, Column, Figure, Figures, Note, Section, Table
from loadmesh.report.page.wording import counted, number, percent, size

_SHOWN_SITES = 12
_SHOWN_MISSING = 5


def left_out(model: Model, summary: RunSummary) -> dict[str, str]:
    """Each site that is not in the model, with the reason."""
    refused = {join.site: join.stopped_by or "not_joined" for join in summary.joins if not join.joined}
    missing = refused | model.missing | summary.missing
    return {site: codes.reason(code) for site, code in missing.items() if site not in summary.sites}


def missing_notes(model: Model, summary: RunSummary) -> list[Note]:
    if not (missing := left_out(model, summary)):
        return []
    reasons = [f"{site} {reason}." for site, reason in missing.items()]
    rest = ["The section on the federation lists the others."] * (len(reasons) > _SHOWN_MISSING)
    return [Note(f"{counted(len(missing), 'sites')} left out", " ".join(reasons[:_SHOWN_MISSING] + rest), "caution")]


def federation_section(model: Model, summary: RunSummary, folded: bool = False) -> Section:
    missing = left_out(model, summary)
    roles = {site: "Joined by transfer" if site in model.transferred else "Founder" for site in summary.sites}
    roles |= dict.fromkeys(missing, "Left out")
    place = {site: i for i, site in enumerate(roles)}
    links = [(place[a], place[b]) for a, b in summary.links if a in place and b in place]
    graph = {"type": "network", "sites": [{"name": s, "role": role} for s, role in roles.items()], "links": links}
    sites = sorted(roles, key=lambda site: site not in missing)
    parts = [f"Left out: it {missing[site]}" if site in missing else roles[site] for site in sites]
    blocks: list[Block] = [
        _traffic(model, summary),
        Chart(
            "Who talks to whom",
            f"{counted(len(links), 'links')}, each encrypted. A site can join without any.",
            graph,
            size="tall",
        ),
        Table(
            "Who took part", "", [Column("Site", "text", sites), Column("Part", "text", parts)], "half", _SHOWN_SITES
        ),
    ]
    if summary.joins:
        blocks += _joins(summary.joins)
    lead = "The sites exchanged only masked counts and sums. No reading, meter id or label left its site."
    return Section("federation", "Federation", "The federation", lead, blocks, folded)


def _traffic(model: Model, summary: RunSummary) -> Figures:
    figures = [Figure(size(summary.bytes_sent), "sent between sites, in all")]
    if raw := model.evidence.source_bytes:
        figures += [
            Figure(size(raw), "of raw data, as the sites store it"),
            Figure(percent(summary.bytes_sent / raw), "traffic against raw data"),
        ]
    return Figures(
        [
            *figures,
            Figure(f"{summary.global_sums:,}", "global sums"),
            Figure(f"{number(summary.seconds)} s", "run time"),
        ]
    )


def _joins(joins: list[Join]) -> list[Block]:
    outcomes = [
        "Joined" if join.joined else f"Refused: it {codes.reason(join.stopped_by or 'not_joined')}" for join in joins
    ]
    moves = [max(join.centres_moved, default=None) for join in joins]
    columns = [
        Column("Site", "text", [join.site for join in joins]),
        Column("Outcome", "text", outcomes),
        Column("MMD before", "number", [join.mmd_before for join in joins]),
        Column("MMD after", "number", [join.mmd_after for join in joins]),
        Column("Most that a centre moved", "number", moves),
    ]
    caption = (
        "MMD measures how unlike the members' customers a newcomer's are, before and after its features are adapted. "
        "At 1 or more a join is refused. A figure that is lost in the noise is left out."
    )
    caveat = Note(
        "A low MMD is no proof",
        "A city with another mix of segments has a high MMD and needs no adapter, so MMD does not decide on one. "
        "Each newcomer's own report has what its adapter changed, and those who fit no segment.",
        "caution",
        "narrow",
    )
    return [Table("Joins", caption, columns, "wide"), caveat]
