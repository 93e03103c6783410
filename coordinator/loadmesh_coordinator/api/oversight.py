"""API tokens, the audit log and metrics."""

from collections import Counter
from typing import get_args

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse
from pydantic import Field

from loadmesh.stored import Record
from loadmesh_coordinator.api.access import NEWEST, Admin, Before, Federation, Limit, Reader, problems
from loadmesh_coordinator.api.nodes import State, node_state
from loadmesh_coordinator.credentials import issue_token
from loadmesh_coordinator.records import REQUEST, ApiToken, AuditEntry, Role
from loadmesh_coordinator.roster import Conflict

router = APIRouter(tags=["oversight"])


class TokenRequest(Record):
    model_config = REQUEST

    label: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$", description="Who acts, in the audit log")
    role: Role = "read-only"


class IssuedToken(TokenRequest):
    token: str = Field(description="Shown once")


@router.get("/me")
async def me(token: Reader) -> ApiToken:
    return token


@router.get("/tokens")
async def tokens(conductor: Federation) -> list[ApiToken]:
    return conductor.store.api_tokens()


@router.post("/tokens", status_code=201, responses=problems(403, 409))
async def create_token(body: TokenRequest, conductor: Federation, actor: Admin) -> IssuedToken:
    store = conductor.store
    if body.label in ("coordinator", "schedule") or any(token.label == body.label for token in store.api_tokens()):
        raise Conflict(f"The label {body.label} is taken.")
    with store.transaction():
        return IssuedToken(**dict(body), token=issue_token(store, body.label, body.role, actor))


@router.delete("/tokens/{label}", status_code=204, responses=problems(403, 404, 409))
async def revoke_token(label: str, conductor: Federation, actor: Admin) -> None:
    store = conductor.store
    if not any(token.label == label for token in store.api_tokens()):
        raise HTTPException(404, f"There is no token called {label}.")
    if label == actor:
        raise Conflict("A token cannot revoke itself, so that one admin token always remains.")
    with store.transaction():
        store.delete_api_token(label)
        store.audit(actor, "revoked the token", label)


@router.get("/audit")
async def audit(conductor: Federation, limit: Limit = 100, before: Before = NEWEST) -> list[AuditEntry]:
    return conductor.store.audit_log(limit, before)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(conductor: Federation) -> bytes:
    """For Prometheus, which can send a read-only token."""
    from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest

    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    nodes = Gauge("loadmesh_nodes", "Members by state", ["state"], registry=registry)
    states = Counter(node_state(conductor, name) for name in conductor.roster.members)
    for state in get_args(State):
        nodes.labels(state).set(states[state])
    spent = Gauge("loadmesh_budget_spent_ratio", "Of a site's privacy budget", ["site"], registry=registry)
    for name in conductor.roster.members:
        if standing := conductor.budgets.standing(name):
            spent.labels(name).set(standing.share_spent)
    model = conductor.model
    last = next((run for run in conductor.store.runs(len(conductor.queue) + 1) if run.finished), None)
    values: dict[str, tuple[str, float]] = {
        "runs_waiting": ("Runs queued or running", len(conductor.queue)),
        "model_version": ("The current model", model.version if model else 0),
        "draft_version": (
            "The draft that awaits approval",
            draft.model.version if (draft := conductor.versions.draft) else 0,
        ),
        "refit_advised": ("Whether a refit is due", bool(model and model.changes and model.changes.refit_advised)),
        "model_missing_sites": ("Sites left out of the current model", len(model.missing) if model else 0),
    }
    if last and last.finished_at:
        values |= {
            "last_run_failed": ("Whether the last run failed", last.state == "failed"),
            "last_run_end_timestamp_seconds": ("When the last run ended", last.finished_at.timestamp()),
            "last_run_global_sums": ("Global sums in the last run", last.global_sums),
            "last_run_sent_bytes": ("Mesh traffic of the last run", last.bytes_sent),
        }
    for name, (text, value) in values.items():
        Gauge(f"loadmesh_{name}", text, registry=registry).set(value)
    return generate_latest(registry)
