"""The operator's client of the coordinator's HTTP API."""

import os
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
from pydantic import ValidationError

from loadmesh.errors import InputError, LoadmeshError
from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.wire.addresses import is_loopback
from loadmesh.wire.operator import OperatorCredentials, default_path

# With these, the request itself has to change.
_BAD_REQUESTS = (*codes.RUN_FAULTS, "disconnected", "over_limits", "no_readings")


class Unreachable(LoadmeshError):
    pass


class Client:
    def __init__(self, credentials: OperatorCredentials) -> None:
        try:
            url = httpx.URL(credentials.url)
        except httpx.InvalidURL as error:
            raise InputError(f"{credentials.url!r} is not a URL ({error}).") from None
        local = is_loopback(url.host)
        if url.scheme != "https" and not (url.scheme == "http" and local):
            raise InputError(f"{credentials.url}: the API's URL must start with https://, or http:// on loopback.")
        # Plain HTTP never uses the context, and loading the system's authorities is slow.
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if url.scheme == "https":
            trust = ssl.create_default_context(cadata=credentials.authority)
        if not (token := credentials.token.strip()).isascii() or not token.isprintable() or not token:
            raise InputError("The API token is damaged. Paste it again; it starts with lmapi_.")
        self.credentials = credentials
        self._http = httpx.Client(
            base_url=f"{credentials.url.rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            verify=trust,
            trust_env=False,
            timeout=45,
        )

    @classmethod
    def configured(cls, file: Path | None, url: str | None) -> "Client":
        """From the credentials file, whose URL and token `--api` and LOADMESH_API_TOKEN replace."""
        path, token = file or default_path(), os.environ.get("LOADMESH_API_TOKEN")
        if url and token and not file and not path.exists():
            return cls(OperatorCredentials(url=url, token=token))
        try:
            saved = OperatorCredentials.model_validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not a credentials file"
            raise InputError(
                f"{path}: {cause}. `loadmesh coordinator` writes it on its first start; name it with --credentials."
            ) from None
        return cls(saved.model_copy(update={"url": url or saved.url, "token": token or saved.token}))

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, json=body, params=query)
        except httpx.TransportError as error:
            raise Unreachable(
                f"Cannot reach the coordinator at {self.credentials.url} ({error}). "
                "Is it running? --api gives another URL."
            ) from None
        if response.is_success:
            return response
        is_json = response.headers.get("content-type") == "application/json"
        kind = InputError if response.is_client_error else LoadmeshError
        raise kind(str(response.json().get("detail")) if is_json else f"The API answered {response.status_code}.")

    def get(self, path: str, **query: Any) -> Any:
        return self._parsed(self.request("GET", path, **query))

    def post(self, path: str, body: Any = None) -> Any:
        return self._parsed(self.request("POST", path, body))

    def follow(self, run_id: int, tell: Callable[[Any], None], between: Callable[[], None] = lambda: None) -> Any:
        """Wait for a run to end, telling its events as they come. The coordinator bounds how long that takes."""
        told = 0
        while True:
            run = self.get(f"/runs/{run_id}", wait=0.5)
            between()
            for event in run["events"][told:]:
                tell(event)
            told = len(run["events"])
            if run["finished_at"]:
                return run

    def result(self, version: int | str = "latest") -> tuple[Model, RunSummary]:
        model = Model.parse(self.request("GET", f"/models/{version}").content, "The coordinator's model")
        return model, RunSummary.parse(self.request("GET", f"/models/{model.version}/summary").content, "Its summary")

    def report(self, version: int) -> str:
        return self.request("GET", f"/models/{version}/report").text

    def _parsed(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise InputError(f"{self.credentials.url} is not a coordinator's API. --api gives another URL.") from None


def require_success(run: Any) -> None:
    if run["state"] != "done":
        kind = InputError if run["error_code"] in _BAD_REQUESTS else LoadmeshError
        raise kind(f"Run {run['id']} {'failed. ' + run['error'] if run['error'] else 'was cancelled.'}")
