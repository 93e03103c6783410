"""Who may call what. A token travels only in a header, never in a cookie, so another origin's page has none."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from loadmesh.stored import Record
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.records import ApiToken

BEARER = HTTPBearer(auto_error=False)


class Problem(Record):
    detail: str


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem} for status in statuses}


async def _conductor(request: Request) -> Conductor:
    conductor: Conductor = request.app.state.conductor
    return conductor


Federation = Annotated[Conductor, Depends(_conductor)]


async def signed_in(request: Request, _: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)]) -> ApiToken:
    """The gate has checked it. Depending on the scheme puts that in the schema."""
    token: ApiToken = request.state.token
    return token


Reader = Annotated[ApiToken, Depends(signed_in)]


async def _admin(conductor: Federation, token: Reader, request: Request) -> str:
    if token.role != "admin":
        conductor.store.audit(token.label, "was refused", f"{request.method} {request.url.path[:200]}")
        raise HTTPException(403, "This token is read-only.")
    return token.label


Admin = Annotated[str, Depends(_admin)]
Number = Annotated[int, Path(ge=1, le=2**31)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Before = Annotated[int, Query(ge=1, le=2**31, description="List only what has a lower number")]
Wait = Annotated[float, Query(ge=0, le=30, description="Seconds to wait for the condition before answering")]
NEWEST = 2**31


async def wait_until(request: Request, condition: Callable[[], object], seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                await request.app.state.changed.wait()
