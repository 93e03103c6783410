"""Serving the console, and the security headers of every response."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import FastAPI, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from loadmesh.report.page.render import ASSETS, inline_sources

# Not from `mimetypes`, which follows the host's settings: a browser refuses a module of the wrong type.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def mount_console(app: FastAPI) -> None:
    """The files hold no data, so they need no token."""
    static = files("loadmesh_coordinator.console") / "static"
    for file in (*static.iterdir(), ASSETS / "theme.css"):
        path = "/" if file.name == "index.html" else f"/console/{file.name}"
        app.add_api_route(path, _serve(file), include_in_schema=False)
    app.add_middleware(_SecurityHeaders)


def _serve(file: Traversable) -> Callable[[], Awaitable[Response]]:
    async def serve() -> Response:
        return Response(file.read_bytes(), media_type=_TYPES.get(PurePath(file.name).suffix))

    return serve


class _SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        # The frame that shows a report inherits this policy, so the report's own style and script are listed by hash.
        report = inline_sources()
        policy = (
            f"default-src 'none'; script-src 'self' {report['script']}; style-src 'self' {report['style']}; "
            "img-src 'self' data:; connect-src 'self'; frame-src blob:; frame-ancestors 'none'; base-uri 'none'; "
            "form-action 'none'; require-trusted-types-for 'script'"
        )
        self._app = app
        self._headers = {
            "Content-Security-Policy": policy,
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        await self._app(scope, receive, send_with_headers)
