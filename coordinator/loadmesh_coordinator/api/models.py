"""The model's versions, and the operator's decisions about them."""

import unicodedata
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query
from fastapi.responses import HTMLResponse
from pydantic import Field, field_validator

from loadmesh.limits import MAX_K
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.report.federation import federation_report
from loadmesh.stored import Record
from loadmesh_coordinator.api.access import NEWEST, Admin, Before, Federation, Limit, problems
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.models.diffs import Diff, diff
from loadmesh_coordinator.models.history import summarise
from loadmesh_coordinator.models.versions import Versions
from loadmesh_coordinator.records import REQUEST, ModelVersion

router = APIRouter(tags=["models"])

Version = Annotated[
    str, Path(pattern=r"^(latest|draft|[0-9]{1,9})$", description="A number, `draft`, or `latest` for the one in force")
]
_DECISIONS = problems(403, 404, 409)


class VersionView(ModelVersion):
    state: Literal["in force", "draft", "earlier", "discarded"] = Field(
        description="discarded: a draft that was turned down, or whose place another took"
    )


class NewName(Record):
    model_config = REQUEST

    name: str = Field(min_length=1, max_length=60)

    @field_validator("name")
    @classmethod
    def _is_one_line(cls, name: str) -> str:
        kinds = set(map(unicodedata.category, name))
        if kinds <= {"Zs", "Cf"} or kinds & {"Cc", "Cs", "Zl", "Zp"}:
            raise ValueError("a segment's name is one line of text")
        return unicodedata.normalize("NFC", name.strip())


@router.get("/models")
async def models(
    conductor: Federation,
    limit: Limit = 50,
    before: Before = NEWEST,
    current: Annotated[bool, Query(description="Only the draft and the one in force, however old")] = False,
) -> list[VersionView]:
    store, standing = conductor.store, filter(None, (conductor.versions.draft, conductor.versions.in_force))
    entries = (
        [store.model_version(each.model.version) for each in standing]
        if current
        else store.model_versions(limit, before)
    )
    return [_view(conductor, entry) for entry in entries]


@router.get("/models/{version}", responses=problems(404))
async def model(version: Version, conductor: Federation) -> Model:
    """model.json"""
    if version.isdecimal():
        found, absent = conductor.store.model(int(version)), f"There is no model {version}."
    elif version == "draft":
        found, absent = conductor.versions.draft.model if conductor.versions.draft else None, "No draft is waiting."
    elif draft := conductor.versions.draft:
        found, absent = conductor.model, f"No model is in force yet. Model {draft.model.version} awaits approval."
    else:
        found, absent = conductor.model, "There is no model yet."
    if found is None:
        raise HTTPException(404, absent)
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


@router.get("/models/{version}/diff/{other}", responses=problems(404))
async def difference(version: Version, other: Version, conductor: Federation) -> Diff:
    """Sizes, curves and who moves, from `version` to `other`."""
    return diff(await model(version, conductor), await model(other, conductor))


@router.post("/models/{version}/approve", responses=_DECISIONS)
async def approve(version: Version, conductor: Federation, actor: Admin) -> VersionView:
    """Put the draft in force at every site."""
    return await _decide(Versions.approve, "approved", version, conductor, actor)


@router.post("/models/{version}/discard", responses=_DECISIONS)
async def discard(version: Version, conductor: Federation, actor: Admin) -> VersionView:
    return await _decide(Versions.discard, "discarded", version, conductor, actor)


@router.post("/models/{version}/rollback", responses=_DECISIONS)
async def rollback(version: Version, conductor: Federation, actor: Admin) -> VersionView:
    """Put an earlier version in force again. No budget comes back."""
    return await _decide(Versions.roll_back, "rolled back to", version, conductor, actor)


@router.put("/models/{version}/segments/{segment}", responses=_DECISIONS)
async def rename(
    version: Version, segment: Annotated[int, Path(ge=0, lt=MAX_K)], body: NewName, conductor: Federation, actor: Admin
) -> VersionView:
    """Name a segment of the model in force or of the draft. That makes a new version."""
    number = (await model(version, conductor)).version
    with conductor.deciding(actor, "renamed", f"segment {segment} of model {number} to {body.name}") as versions:
        renamed = versions.rename(number, segment, body.name)
    return _view(conductor, conductor.store.model_version(renamed))


async def _decide(
    decision: Callable[[Versions, int], None], logged: str, version: str, conductor: Conductor, actor: str
) -> VersionView:
    number = (await model(version, conductor)).version
    with conductor.deciding(actor, logged, f"model {number}") as versions:
        decision(versions, number)
    return _view(conductor, conductor.store.model_version(number))


def _view(conductor: Conductor, entry: ModelVersion) -> VersionView:
    now = {"in force": conductor.versions.in_force, "draft": conductor.versions.draft}
    state = next((state for state, each in now.items() if each and each.model.version == entry.version), None)
    return VersionView.model_validate(dict(entry) | {"state": state or ("earlier" if entry.approved else "discarded")})
