"""The operator's client of the coordinator's HTTP API."""

import json
import os
import ssl
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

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
            url = urlsplit(credentials.url)
            host, port = url.hostname or "", url.port
        except ValueError as error:
            raise InputError(f"{credentials.url!r} is not a URL ({error}).") from None
        if not host or (url.scheme != "https" and not (url.scheme == "http" and is_loopback(host))):
            raise InputError(f"{credentials.url}: the API's URL must start with https://, or http:// on loopback.")
        if not (token := credentials.token.strip()).isascii() or not token.isprintable() or not token:
            raise InputError("The API token is damaged. Paste it again; it starts with lmapi_.")
        self.credentials = credentials
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._prefix = f"{url.path.rstrip('/')}/api/v1"
        self._connect = partial(HTTPConnection, host, port or 80, timeout=45)
        if url.scheme == "https":
            trust = ssl.create_default_context(cadata=credentials.authority)
            self._connect = partial(HTTPSConnection, host, port or 443, timeout=45, context=trust)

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

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> bytes:
        target = f"{self._prefix}{path}?{urlencode(query)}".removesuffix("?")
        try:
            with closing(self._connect()) as connection:
                connection.request(method, target, None if body is None else json.dumps(body), self._headers)
                answer = (response := connection.getresponse()).read()
        except (OSError, HTTPException, UnicodeError) as error:
            raise Unreachable(
                f"Cannot reach the coordinator at {self.credentials.url} ({error}). "
                "Is it running? --api gives another URL."
            ) from None
        if response.status // 100 == 2:
            return answer
        is_json = response.getheader("content-type") == "application/json"
        kind = InputError if response.status // 100 == 4 else LoadmeshError
        raise kind(str(self._parsed(answer).get("detail")) if is_json else f"The API answered {response.status}.")

    def get(self, path: str, **query: Any) -> Any:
        return self._parsed(self.request("GET", path, **query))

    def post(self, path: str, body: Any = None, method: str = "POST") -> Any:
        return self._parsed(self.request(method, path, body))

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
        model = Model.parse(self.request("GET", f"/models/{version}"), "The coordinator's model")
        return model, RunSummary.parse(self.request("GET", f"/models/{model.version}/summary"), "Its summary")

    def report(self, version: int) -> str:
        return self.request("GET", f"/models/{version}/report").decode()

    def _parsed(self, answer: bytes) -> Any:
        try:
            return json.loads(answer)
        except ValueError:
            raise InputError(f"{self.credentials.url} is not a coordinator's API. --api gives another URL.") from None


def require_success(run: Any) -> None:
    if run["state"] != "done":
        kind = InputError if run["error_code"] in _BAD_REQUESTS else LoadmeshError
        raise kind(f"Run {run['id']} {'failed. ' + run['error'] if run['error'] else 'was cancelled.'}")
