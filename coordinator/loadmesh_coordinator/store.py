"""The coordinator's whole state, in one SQLite file. Secrets that it only has to recognise are stored hashed."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from loadmesh.model.record import Model
from loadmesh.privacy.ledger import Ledger
from loadmesh.stored import Record
from loadmesh_coordinator.database import open_database
from loadmesh_coordinator.records import ApiToken, AuditEntry, Invitation, Member, ModelVersion, Run

R = TypeVar("R", bound=Record)

# All SQL here runs on SQLite 3.34, which RHEL 9 has.
# Script i takes the schema from version i to i + 1. A released one is never edited.
MIGRATIONS = [
    """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE members (key_id TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE invitations (secret_hash TEXT PRIMARY KEY, name TEXT NOT NULL, record TEXT NOT NULL);
    CREATE TABLE api_tokens (secret_hash TEXT PRIMARY KEY, label TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY, finished INTEGER NOT NULL, record TEXT NOT NULL, draft TEXT, reference TEXT
    );
    CREATE INDEX unfinished_runs ON runs (id) WHERE NOT finished;
    CREATE TABLE models (version INTEGER PRIMARY KEY, record TEXT NOT NULL, model TEXT NOT NULL, reference TEXT);
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY, time TEXT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL, detail TEXT NOT NULL
    );
    """,
    # A run that was under way begins again.
    """
    CREATE TABLE ledgers (site TEXT PRIMARY KEY, record TEXT NOT NULL);
    INSERT INTO settings SELECT 'in force', version FROM models ORDER BY version DESC LIMIT 1;
    UPDATE runs SET record = replace(record, '"state":"running"', '"state":"queued"'), draft = NULL WHERE NOT finished
    """,
]
LAST = 2**63 - 1


class Store:
    def __init__(self, path: Path | None, now: Callable[[], datetime]) -> None:
        """Without a path the state is kept in memory."""
        self.now = now
        self._db = open_database(path, MIGRATIONS)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def setting(self, name: str) -> str | None:
        row = self._db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_setting(self, name: str, value: str) -> None:
        self._db.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))

    def members(self) -> list[Member]:
        """Removed ones too, in order of enrolment."""
        return self._all(Member, "SELECT record FROM members ORDER BY rowid")

    def save_member(self, member: Member) -> None:
        self._db.execute(
            "INSERT INTO members VALUES (?, ?) ON CONFLICT (key_id) DO UPDATE SET record = excluded.record",
            (member.key_id, member.model_dump_json()),
        )

    def invitations(self) -> list[Invitation]:
        return self._all(Invitation, "SELECT record FROM invitations ORDER BY name")

    def invitation(self, secret: bytes) -> Invitation | None:
        return self._one(Invitation, "SELECT record FROM invitations WHERE secret_hash = ?", _hash(secret))

    def save_invitation(self, secret: bytes, invitation: Invitation) -> None:
        """A site has one invitation at a time."""
        self.delete_invitation(invitation.name)
        row = _hash(secret), invitation.name, invitation.model_dump_json()
        self._db.execute("INSERT INTO invitations VALUES (?, ?, ?)", row)

    def delete_invitation(self, name: str) -> bool:
        return self._db.execute("DELETE FROM invitations WHERE name = ?", (name,)).rowcount > 0

    def api_tokens(self) -> list[ApiToken]:
        return self._all(ApiToken, "SELECT record FROM api_tokens ORDER BY label")

    def api_token(self, secret: str) -> ApiToken | None:
        return self._one(ApiToken, "SELECT record FROM api_tokens WHERE secret_hash = ?", _hash(secret.encode()))

    def save_api_token(self, secret: str, token: ApiToken) -> None:
        row = _hash(secret.encode()), token.label, token.model_dump_json()
        self._db.execute("REPLACE INTO api_tokens VALUES (?, ?, ?)", row)

    def delete_api_token(self, label: str) -> None:
        self._db.execute("DELETE FROM api_tokens WHERE label = ?", (label,))

    def next_run_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM runs").fetchone()[0])

    def run(self, run_id: int) -> Run | None:
        return self._one(Run, "SELECT record FROM runs WHERE id = ?", run_id)

    def runs(self, limit: int, before: int = LAST) -> list[Run]:
        return self._all(Run, "SELECT record FROM runs WHERE id < ? ORDER BY id DESC LIMIT ?", before, limit)

    def runs_between(self, first: int, last: int) -> list[Run]:
        return self._all(Run, "SELECT record FROM runs WHERE id BETWEEN ? AND ? ORDER BY id", first, last)

    def unfinished_runs(self) -> list[Run]:
        return self._all(Run, "SELECT record FROM runs WHERE NOT finished ORDER BY id")

    def save_run(self, run: Run, model: Model | None = None) -> None:
        """`model` is what the run has made so far."""
        row = (
            run.id,
            run.finished,
            run.model_dump_json(),
            model.model_dump_json() if model and not run.finished else None,
        )
        self._db.execute("REPLACE INTO runs (id, finished, record, draft) VALUES (?, ?, ?, ?)", row)

    def model_so_far(self, run_id: int) -> Model | None:
        return self._one(Model, "SELECT draft FROM runs WHERE id = ? AND draft IS NOT NULL", run_id)

    def model(self, version: int) -> Model | None:
        return self._one(Model, "SELECT model FROM models WHERE version = ?", version)

    def model_version(self, version: int) -> ModelVersion:
        return self._all(ModelVersion, "SELECT record FROM models WHERE version = ?", version)[0]

    def model_versions(self, limit: int, before: int = LAST) -> list[ModelVersion]:
        query = "SELECT record FROM models WHERE version < ? ORDER BY version DESC LIMIT ?"
        return self._all(ModelVersion, query, before, limit)

    def add_model(self, entry: ModelVersion, model: Model) -> None:
        """A version is inserted once and never replaced."""
        row = model.version, entry.model_dump_json(), model.model_dump_json()
        self._db.execute("INSERT INTO models (version, record, model) VALUES (?, ?, ?)", row)

    def mark_approved(self, version: int) -> None:
        entry = self.model_version(version).model_copy(update={"approved": True})
        self._db.execute("UPDATE models SET record = ? WHERE version = ?", (entry.model_dump_json(), version))

    def ledger(self, site: str) -> Ledger:
        """By name, so that it outlives a removal."""
        return self._one(Ledger, "SELECT record FROM ledgers WHERE site = ?", site) or Ledger()

    def save_ledger(self, site: str, ledger: Ledger) -> None:
        self._db.execute("REPLACE INTO ledgers VALUES (?, ?)", (site, ledger.model_dump_json()))

    def audit(self, actor: str, action: str, detail: str) -> None:
        row = self.now().isoformat(), actor, action, detail
        self._db.execute("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?)", row)

    def audit_log(self, limit: int, before: int = LAST) -> list[AuditEntry]:
        rows = self._db.execute("SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?", (before, limit))
        return [AuditEntry(**dict(zip(AuditEntry.model_fields, row, strict=True))) for row in rows]

    def _all(self, record: type[R], query: str, *values: object) -> list[R]:
        return [record.model_validate_json(row[0]) for row in self._db.execute(query, values)]

    def _one(self, record: type[R], query: str, *values: object) -> R | None:
        return next(iter(self._all(record, query, *values)), None)


def _hash(secret: bytes) -> str:
    # The secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret).hexdigest()
