"""Runs, and their schedule."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic import Field

from loadmesh.model import codes
from loadmesh.stored import Record
from loadmesh.wire.v1.control_pb2 import Progress
from loadmesh_coordinator.api.access import (
    NEWEST,
    Admin,
    Before,
    Federation,
    Limit,
    Number,
    Wait,
    problems,
    wait_until,
)
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.records import Run, RunRequest
from loadmesh_coordinator.runs.faults import progress_of
from loadmesh_coordinator.runs.quotes import Quote
from loadmesh_coordinator.runs.schedule import Schedule, Timetable

router = APIRouter(tags=["runs"])


class SiteProgress(Record):
    phase: Literal["asking", "preparing", "ready", "running", "done", "failed"]
    sum_kind: str = Field(description="The global sum that it is making")
    sums: int


class RunView(Run):
    progress: dict[str, SiteProgress] = Field({}, description="Of the current attempt")
    reasons: dict[str, str] = Field({}, description="The codes of `missing`, in words")


@router.post("/runs", status_code=202, responses=problems(403, 409))
async def start_run(conductor: Federation, actor: Admin, body: RunRequest | None = None) -> RunView:
    """Update the model in force, or fit a new generation. It waits its turn if another run is going."""
    return _view(conductor, conductor.request_run(body or RunRequest(), actor))


@router.post("/quotes", responses=problems(403))
async def quote(conductor: Federation, _: Admin, body: RunRequest | None = None) -> Quote:
    """What that run would be and cost, and whether it would fit the sites' budgets. Nothing is started."""
    return conductor.quote(body or RunRequest())


@router.get("/runs")
async def runs(conductor: Federation, limit: Limit = 50, before: Before = NEWEST) -> list[RunView]:
    return [_view(conductor, run) for run in conductor.store.runs(limit, before)]


@router.get("/runs/{run_id}", responses=problems(404))
async def run(run_id: Number, conductor: Federation, request: Request, wait: Wait = 0) -> RunView:
    """With `wait`, the answer comes as soon as the run has ended."""
    await wait_until(request, lambda: all(run.id != run_id for run in conductor.queue), wait)
    return _view(conductor, _run(conductor, run_id))


@router.post("/runs/{run_id}/cancel", responses=problems(403, 404, 409))
async def cancel_run(run_id: Number, conductor: Federation, actor: Admin) -> RunView:
    return _view(conductor, conductor.cancel(_run(conductor, run_id), actor))


@router.get("/schedule")
async def schedule(conductor: Federation) -> Schedule | None:
    return conductor.schedule


@router.put("/schedule", responses=problems(403))
async def set_schedule(body: Timetable, conductor: Federation, actor: Admin) -> Schedule | None:
    """Each scheduled run is like one that is started with no options."""
    conductor.set_schedule(body, actor)
    return conductor.schedule


@router.delete("/schedule", status_code=204, responses=problems(403))
async def end_schedule(conductor: Federation, actor: Admin) -> None:
    conductor.set_schedule(None, actor)


def _run(conductor: Conductor, run_id: int) -> Run:
    if found := conductor.store.run(run_id):
        return found
    raise HTTPException(404, f"There is no run {run_id}.")


def _view(conductor: Conductor, run: Run) -> RunView:
    progress = {}
    for site in run.attempt.sites if run.attempt else ():
        assert run.attempt
        said = progress_of(conductor.roster.contacts.get(site), run.attempt)
        phase = Progress.Phase.Name(min(max(said.phase, 0), Progress.FAILED)).lower()
        progress[site] = SiteProgress.model_validate(
            {
                "phase": "asking" if said.asking and phase == "preparing" else phase,
                "sum_kind": said.sum_kind[:80],
                "sums": said.sums,
            }
        )
    reasons = {site: codes.reason(code) for site, code in run.missing.items()}
    return RunView(**dict(run), progress=progress, reasons=reasons)
