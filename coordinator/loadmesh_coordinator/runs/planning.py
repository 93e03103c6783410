"""The plan of an attempt: who talks to whom, by which schedule, and who leads."""

from collections.abc import Collection, Mapping, Sequence

from loadmesh.consensus.schedule import plan_schedule
from loadmesh.consensus.topology import Disconnected, Link, Topology, build_graph
from loadmesh.federation.stages import STAGES
from loadmesh.model.record import Model
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.records import Member, Plan, PlannedMember, Run
from loadmesh_coordinator.roster import Contact
from loadmesh_coordinator.runs.quotes import reuses_groundwork


def reachable_sites(
    sites: Sequence[str], expected: Sequence[str], topology: Topology, cut: Collection[Link]
) -> list[str]:
    """The largest part that losses and cuts leave. Links that would not do even without them are refused."""
    if not sites:
        return []
    build_graph(expected, topology)
    try:
        build_graph(sites, topology, cut)
    except Disconnected as error:
        return sorted(error.parts, key=len)[-1]
    return list(sites)


def make_plan(
    run: Run,
    progress: Mapping[str, pb.Progress],
    members: Mapping[str, Member],
    contacts: Mapping[str, Contact],
    topology: Topology,
    model: Model | None,
) -> Plan:
    sites = list(progress)
    closed = {site for site in sites if not contacts[site].status.address}
    links = list(build_graph(sites, topology, run.cut, closed).edges)
    holders = [site for site in sites if progress[site].has_groundwork]
    reuses = run.stage == "fit" and reuses_groundwork(run.request, model, {s: progress[s].months for s in sites})
    return Plan(
        members={
            site: PlannedMember(
                address=contacts[site].status.address,
                key_id=members[site].key_id,
                mask_key=said.mask_key.hex(),
                months=list(said.months) if run.stage == "fit" or members[site].founder else [],
                rows_mark=said.rows_mark.hex(),
            )
            for site, said in progress.items()
        },
        links=links,
        schedule=plan_schedule(sites, links),
        leader=(holders or sites)[0],
        resume=bool(holders) or reuses,
        enrolled=len(members),
        salt=progress[holders[0]].mask_key.hex() if holders else "",
    )


def attempt_message(run: Run, site: str, model: Model | None) -> pb.Attempt:
    """`model` is the one that the stage sets out from."""
    attempt, terms = run.attempt, run.terms
    assert attempt and terms and run.stage
    settings = model.settings if model and STAGES[run.stage].joins else run.request.settings
    message = pb.Attempt(
        id=attempt.id,
        run=run.id,
        stage=run.stage,
        settings=settings.model_dump_json(),
        model=model.model_dump_json() if model else "",
        epsilon=terms.epsilon,
        by_size=terms.by_size,
        founder=site not in run.newcomers and (run.stage == "fit" or not model or site not in model.transfers),
    )
    if attempt.plan:
        message.plan.CopyFrom(_plan_message(attempt.plan))
    return message


def _plan_message(plan: Plan) -> pb.Plan:
    position = {site: i for i, site in enumerate(plan.members)}
    return pb.Plan(
        members=[
            pb.Plan.Member(
                site=site,
                address=m.address,
                key_id=m.key_id,
                mask_key=bytes.fromhex(m.mask_key),
                months=m.months,
                rows_mark=bytes.fromhex(m.rows_mark),
            )
            for site, m in plan.members.items()
        ],
        links=[pb.Plan.Link(a=position[a], b=position[b]) for a, b in plan.links],
        schedule=plan.schedule,
        leader=plan.leader,
        resume=plan.resume,
        enrolled=plan.enrolled,
        salt=bytes.fromhex(plan.salt),
    )
