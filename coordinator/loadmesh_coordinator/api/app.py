"""The application: routes, and errors as JSON."""

import asyncio
import sqlite3

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from loadmesh.limits import MAX_MESSAGE_BYTES
from loadmesh.stored import explain
from loadmesh.wire.service.listeners import Reception
from loadmesh.wire.v1.control_pb2 import Invitation
from loadmesh_coordinator.api import models, nodes, oversight, runs
from loadmesh_coordinator.api.access import problems, signed_in
from loadmesh_coordinator.api.gate import PREFIX, Gate
from loadmesh_coordinator.conductor import Conductor
from loadmesh_coordinator.console.mount import mount_console
from loadmesh_coordinator.relay.switchboard import Switchboard
from loadmesh_coordinator.roster import Conflict


def make_app(
    conductor: Conductor, switchboard: Switchboard, invitation_template: Invitation, reception: Reception
) -> FastAPI:
    # The interactive documentation pages load their scripts from a CDN, so only /openapi.json is served.
    app = FastAPI(title="loadmesh coordinator", version="1", docs_url=None, redoc_url=None)
    app.state.conductor = conductor
    app.state.switchboard = switchboard
    app.state.invitation_template = invitation_template
    app.state.changed = changed = asyncio.Event()

    def wake_waiters() -> None:
        changed.set()
        changed.clear()

    conductor.on_change = wake_waiters
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_MESSAGE_BYTES)
    app.add_middleware(Gate, store=conductor.store, reception=reception)
    for router in (nodes.router, runs.router, models.router, oversight.router):
        app.include_router(
            router, prefix=PREFIX, dependencies=[Depends(signed_in)], responses=problems(400, 401, 422, 429)
        )

    mount_console(app)

    @app.get("/healthz", tags=["oversight"])
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(Conflict)
    async def conflict(_: Request, error: Conflict) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 409)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": explain(_in_the_callers_terms(error)).encode(errors="replace").decode()}, 422)

    @app.exception_handler(sqlite3.OperationalError)
    async def cannot_store(_: Request, error: sqlite3.OperationalError) -> JSONResponse:
        return JSONResponse({"detail": f"The coordinator cannot store its state ({error}); nothing changed."}, 507)

    return app


def _in_the_callers_terms(error: RequestValidationError) -> RequestValidationError:
    """A field goes by its own name, without `body` or `query`. The product's own sentences need not even that."""
    reworded = []
    for problem in error.errors():
        _, *field = place = problem["loc"]
        if problem["type"] == "value_error" and len(field) <= 1:
            place = ()
        elif field and isinstance(field[0], str):
            place = field
        reworded.append(problem | {"loc": place})
    return RequestValidationError(reworded)
