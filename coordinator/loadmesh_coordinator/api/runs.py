"""Runs, and the model versions that they commit."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Request
from fastapi.responses import HTMLResponse
from pydantic import Field

from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.report.federation import federation_report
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
from loadmesh_coordinator.faults import progress_of
from loadmesh_coordinator.history import summarise
from loadmesh_coordinator.records import ModelVersion, Run, RunRequest

router = APIRouter(tags=["runs"])

Version = Annotated[str, Path(pattern=r"^(latest|[0-9]{1,9})$", description="A number, or `latest`")]


class SiteProgress(Record):
    phase: Literal["preparing", "ready", "running", "done", "failed"]
    sum_kind: str = Field(description="The global sum that it is making")
    sums: int


class RunView(Run):
    progress: dict[str, SiteProgress] = Field({}, description="Of the current attempt")
    reasons: dict[str, str] = Field({}, description="The codes of `missing`, in words")


@router.post("/runs", status_code=202, responses=problems(403, 409))
async def start_run(conductor: Federation, actor: Admin, body: RunRequest | None = None) -> RunView:
    """Fit the founders, then join the transferred sites again. It waits its turn if another run is going."""
    return _view(conductor, conductor.request_run(body or RunRequest(), actor))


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


@router.get("/models")
async def models(conductor: Federation, limit: Limit = 50, before: Before = NEWEST) -> list[ModelVersion]:
    return conductor.store.model_versions(limit, before)


@router.get("/models/{version}", responses=problems(404))
async def model(version: Version, conductor: Federation) -> Model:
    """model.json"""
    found = conductor.store.model(None if version == "latest" else int(version)).model
    if found is None:
        raise HTTPException(404, "There is no model yet." if version == "latest" else f"There is no model {version}.")
    return found


@router.get("/models/{version}/summary", responses=problems(404))
async def summary(version: Version, conductor: Federation) -> RunSummary:
    """run.json"""
    return summarise(conductor.store, await model(version, conductor))


@router.get("/models/{version}/report", response_class=HTMLResponse, responses={404: {"description": "No such model"}})
async def report(version: Version, conductor: Federation) -> str:
    """report.html"""
    found = await model(version, conductor)
    return federation_report(found, summarise(conductor.store, found))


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
            {"phase": phase, "sum_kind": said.sum_kind[:80], "sums": said.sums}
        )
    reasons = {site: codes.reason(code) for site, code in run.missing.items()}
    return RunView(**dict(run), progress=progress, reasons=reasons)
