"""API tokens. The state holds only their hashes; the first one goes into a file of the operator's own."""

import logging
import secrets
from pathlib import Path

from pydantic import ValidationError

from loadmesh.errors import InputError
from loadmesh.files import write_text
from loadmesh.wire.operator import OperatorCredentials, default_path
from loadmesh_coordinator.records import ApiToken, Role
from loadmesh_coordinator.settings import CoordinatorSettings
from loadmesh_coordinator.store import Store

log = logging.getLogger(__name__)


def issue_token(store: Store, label: str, role: Role, actor: str) -> str:
    secret = "lmapi_" + secrets.token_urlsafe(32)
    store.save_api_token(secret, ApiToken(label=label, role=role, created_at=store.now()))
    store.audit(actor, f"issued the {role} token", label)
    return secret


def provide_credentials(
    store: Store, settings: CoordinatorSettings, url: str, authority: str | None
) -> OperatorCredentials | None:
    """Write the file on first start, and keep its URL current. None if the operator has taken it elsewhere."""
    path = settings.credentials or default_path()
    token = _own_token(store, path)
    if token is None and store.api_tokens() and not settings.reset_admin:
        return None
    try:
        with store.transaction():
            if token is None and path.exists():
                # It may be the only key to another federation.
                kept = path.rename(path.with_suffix(f".{store.now():%Y%m%dT%H%M%S}.json"))
                log.warning("%s was not for this coordinator, and is now %s", path, kept)
            if token is None or settings.reset_admin:
                token = issue_token(store, "admin", "admin", "coordinator")
                log.info("The admin token is in %s", path)
            credentials = OperatorCredentials(url=url, token=token, authority=authority)
            write_text(path, credentials.model_dump_json(indent=1), private=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file with --credentials.") from None
    return credentials


def _own_token(store: Store, path: Path) -> str | None:
    try:
        token = OperatorCredentials.model_validate_json(path.read_bytes()).token
    except (OSError, ValidationError):
        return None
    return token if store.api_token(token) else None
