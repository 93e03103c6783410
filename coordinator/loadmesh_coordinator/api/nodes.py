"""Invitations, nodes and the links between them."""

from datetime import timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import Field

from loadmesh.consensus.shapes import Shape
from loadmesh.limits import MAX_SITES
from loadmesh.model import codes
from loadmesh.privacy.ledger import Standing
from loadmesh.stored import Record
from loadmesh.wire.site_names import SiteName
from loadmesh.wire.tokens import encode_token
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.api.access import Admin, Federation, Wait, problems, wait_until
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.records import REQUEST, Invitation, Link, Member, Run
from loadmesh_coordinator.relay.switchboard import Switchboard
from loadmesh_coordinator.runs.faults import progress_of
from loadmesh_coordinator.runs.quotes import next_founders

router = APIRouter(tags=["sites"])

State = Literal["offline", "reading", "problem", "working", "labelling", "ready"]


class InvitationRequest(Record):
    model_config = REQUEST

    name: SiteName
    founder: bool = Field(False, description="Take part in the next fit as a founder, although a model exists")
    hours: float = Field(72, gt=0, le=24 * 90, description="How long the token is valid")
    replace: bool = Field(True, description="Void the name's unused token. If false, having one is answered with 412")


class IssuedInvitation(Invitation):
    token: str = Field(description="Shown once")
    replaced: bool = Field(description="An earlier token for the name no longer works")


class NodeView(Member):
    state: State
    founds: bool = Field(description="It is a founder, or becomes one with the next fit")
    address: str = Field(description="Where its neighbours dial it; empty if they cannot")
    model_version: int = Field(description="The model that it labels with; 0 for none")
    in_model: bool
    asking: bool = Field(description="The run waits for this site's consent")
    problem_code: str | None
    problem: str | None
    budget: Standing | None = Field(description="Its privacy budget, once it has been in contact")


class AllowedLinks(Record):
    model_config = REQUEST

    topology: Shape | Annotated[list[Link], Field(max_length=MAX_SITES * MAX_SITES)]


class LinkView(Record):
    sites: tuple[str, str]
    state: Literal["up", "down", "cut"] = Field(description="down: an end is offline; cut: it failed in the last run")
    relayed: bool = Field(False, description="Its frames go sealed through the coordinator")


class Links(AllowedLinks):
    links: list[LinkView] = Field(description="The graph of the current or last run")


@router.post("/invitations", status_code=201, responses=problems(403, 409, 412))
async def invite(body: InvitationRequest, conductor: Federation, actor: Admin, request: Request) -> IssuedInvitation:
    if (replaced := conductor.roster.has_live_token(body.name)) and not body.replace:
        raise HTTPException(412, f"{body.name} has a token that is still valid. A new one would void it.")
    invitation, secret = conductor.roster.invite(body.name, body.founder, timedelta(hours=body.hours), actor)
    contents = pb.Invitation(site=body.name, secret=secret)
    contents.MergeFrom(request.app.state.invitation_template)
    return IssuedInvitation(**dict(invitation), token=encode_token(contents), replaced=replaced)


@router.get("/invitations")
async def invitations(conductor: Federation) -> list[Invitation]:
    return conductor.store.invitations()


@router.get("/nodes")
async def nodes(
    conductor: Federation,
    request: Request,
    wait: Wait = 0,
    at_least: Annotated[int, Query(ge=0, description="With `wait`: until so many are in contact and none is busy")] = 0,
) -> list[NodeView]:
    def settled() -> bool:
        states = [node_state(conductor, name) for name in conductor.roster.members]
        return len(states) - states.count("offline") >= at_least and not {
            "reading",
            "working",
            "labelling",
        } & set(states)

    await wait_until(request, settled, wait)
    return [_view(conductor, member) for _, member in sorted(conductor.roster.members.items())]


@router.delete("/nodes/{name}", status_code=204, responses=problems(403, 404))
async def remove(name: str, conductor: Federation, actor: Admin) -> None:
    """Shut a node out, or withdraw an invitation. Published models stay until the next run."""
    if not conductor.roster.remove(name, actor):
        raise HTTPException(404, f"There is no site or invitation called {name}.")
    conductor.advance()


@router.get("/links")
async def links(conductor: Federation, request: Request) -> Links:
    def used_by(run: Run) -> list[tuple[str, str]]:
        return (run.attempt.plan.links if run.attempt and run.attempt.plan else []) or run.links

    run = next(filter(used_by, conductor.store.runs(50)), None)
    used = used_by(run) if run else []
    contacts = conductor.roster.contacts
    switchboard: Switchboard = request.app.state.switchboard
    views = [
        LinkView(
            sites=link,
            state="up" if all(contacts[site].online for site in link) else "down",
            relayed=switchboard.is_relayed(run.id, *link),
        )
        for link in used
        if run and set(link) <= set(contacts)
    ]
    views += [LinkView(sites=link, state="cut") for link in (run.cut if run else []) if set(link) <= set(contacts)]
    return Links(topology=conductor.topology, links=views)


@router.put("/links", responses=problems(403))
async def allow_links(body: AllowedLinks, conductor: Federation, actor: Admin, request: Request) -> Links:
    """Set a shape, or list the links that the firewalls allow. A list may name sites that are yet to join."""
    conductor.set_topology(body.topology, actor)
    return await links(conductor, request)


def node_state(conductor: Conductor, name: str) -> State:
    contact = conductor.roster.contacts[name]
    if not contact.online:
        return "offline"
    if contact.status.problem:
        return "problem"
    if not contact.status.data_epoch:
        return "reading"
    if (run := conductor.queue[0] if conductor.queue else None) and name in run.expected + run.newcomers:
        return "working"
    return "labelling" if conductor.sites.is_behind(name) else "ready"


def _view(conductor: Conductor, member: Member) -> NodeView:
    contact = conductor.roster.contacts[member.name]
    code = codes.known(contact.status.problem) if contact.status.problem else conductor.sites.left_out(member.name)
    attempt = conductor.queue[0].attempt if conductor.queue else None
    return NodeView(
        **member.model_dump(exclude={"last_contact"}),
        last_contact=contact.heard_at or member.last_contact,
        state=node_state(conductor, member.name),
        founds=member.name in next_founders(conductor.roster.members, conductor.model),
        address=contact.status.address,
        model_version=contact.status.model_version,
        in_model=conductor.sites.in_model(member.name),
        asking=bool(attempt and contact.online and progress_of(contact, attempt).asking),
        budget=conductor.budgets.standing(member.name),
        problem_code=code,
        problem=code and f"{member.name} {codes.reason(code)}",
    )
