"""The plan of an attempt: who talks to whom, by which schedule, and who leads."""

from collections.abc import Collection, Mapping, Sequence

from loadmesh.consensus.schedule import plan_schedule
from loadmesh.consensus.topology import Disconnected, Link, Topology, build_graph
from loadmesh.model.record import Model
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.records import Attempt, Member, Plan, PlannedMember, Run
from loadmesh_coordinator.roster import Contact
from loadmesh_coordinator.store import Draft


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
) -> Plan:
    sites = list(progress)
    closed = {site for site in sites if not contacts[site].status.address}
    links = list(build_graph(sites, topology, run.cut, closed).edges)
    holders = [site for site in sites if progress[site].has_checkpoint and run.stage == "fit"]
    return Plan(
        members={
            site: PlannedMember(
                address=contacts[site].status.address,
                key_id=members[site].key_id,
                mask_key=said.mask_key.hex(),
            )
            for site, said in progress.items()
        },
        links=links,
        schedule=plan_schedule(sites, links),
        leader=(holders or sites)[0],
        resume=bool(holders),
    )


def attempt_message(run: Run, attempt: Attempt, site: str, last: Model | None, draft: Draft) -> pb.Attempt:
    """A fit sets out from the last model, and every later stage from the run's own draft."""
    message = pb.Attempt(id=attempt.id, run=run.id, stage=str(run.stage).upper())
    if run.stage == "fit":
        message.settings, message.model = run.request.settings.model_dump_json(), last.model_dump_json() if last else ""
    elif base := draft.model:
        message.settings, message.model = base.settings.model_dump_json(), base.model_dump_json()
        message.reference = (site in run.newcomers + base.transferred and draft.reference) or ""
    if attempt.plan:
        message.plan.CopyFrom(_plan_message(attempt.plan))
    return message


def _plan_message(plan: Plan) -> pb.Plan:
    position = {site: i for i, site in enumerate(plan.members)}
    return pb.Plan(
        members=[
            pb.Plan.Member(site=site, address=m.address, key_id=m.key_id, mask_key=bytes.fromhex(m.mask_key))
            for site, m in plan.members.items()
        ],
        links=[pb.Plan.Link(a=position[a], b=position[b]) for a, b in plan.links],
        schedule=plan.schedule,
        leader=plan.leader,
        resume=plan.resume,
    )
