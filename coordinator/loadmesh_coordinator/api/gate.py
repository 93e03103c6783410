"""A request's token is checked before any of its body is read, and only then does its connection count as known."""

from collections import Counter

from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from loadmesh.wire.service.listeners import IDLE_SECONDS, Reception
from loadmesh_coordinator.api.access import BEARER
from loadmesh_coordinator.store import Store

PREFIX = "/api/v1"
# For the body to arrive, the longest `wait`, and the answer to leave.
REQUEST_SECONDS = 60
MAX_REQUESTS = 32


class Gate:
    def __init__(self, app: ASGIApp, store: Store, reception: Reception) -> None:
        self._app = app
        self._store = store
        self._reception = reception
        self._under_way: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guest = self._reception.guest(scope["client"][1])
        if not scope["path"].startswith(PREFIX):
            # What is public reads no body.
            guest.allow(IDLE_SECONDS)
            return await self._app(scope, receive, send)
        request = Request(scope)
        given = await BEARER(request)
        if not (token := given and self._store.api_token(given.credentials)):
            problem = {"detail": "Give a valid API token as `Authorization: Bearer TOKEN`."}
            guest.allow(IDLE_SECONDS)
            return await JSONResponse(problem, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        if self._under_way[token.label] >= MAX_REQUESTS:
            problem = {"detail": f"This token already has {MAX_REQUESTS} requests under way. Wait for one to end."}
            return await JSONResponse(problem, 429, {"Retry-After": "1"})(scope, receive, send)
        request.state.token = token
        self._under_way[token.label] += 1
        try:
            with guest.vouched(REQUEST_SECONDS):
                await self._app(scope, receive, send)
        finally:
            self._under_way[token.label] -= 1
