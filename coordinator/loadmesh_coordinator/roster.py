"""Who belongs to the federation, and what each node last said. No I/O but the store."""

import secrets
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from loadmesh.errors import InputError
from loadmesh.limits import MAX_SITES
from loadmesh.privacy.ledger import Limits
from loadmesh.wire.certificates import Identity
from loadmesh.wire.tokens import SECRET_BYTES
from loadmesh.wire.v1 import control_pb2 as pb
from loadmesh_coordinator.records import Invitation, Member
from loadmesh_coordinator.store import Store

TICK_SECONDS = 0.5
# Longer than a node waits for a neighbour, so that a brief break is over before anyone acts on it.
SILENT_TICKS = 13
# The rest of the folder is worth keeping: it holds the site's log of disclosures, and its ledger.
HOW_TO_RETURN = "To return, delete key.pem and membership.json from its state folder, and start it with a new token."


class Conflict(InputError):
    """The request is well-formed, but the federation's state does not allow it."""


@dataclass
class Contact:
    """Silence is counted in ticks, so a coordinator that was itself down or frozen blames nobody."""

    status: pb.Status = field(default_factory=pb.Status)
    heard_at: datetime | None = None
    silent: int = 0
    # The open stream, if there is one. None closes it.
    send: Callable[[pb.Directive | None], None] | None = None
    sent: object = None

    @property
    def limits(self) -> Limits | None:
        return Limits.model_validate_json(self.status.limits) if self.status.limits else None

    @property
    def lost(self) -> bool:
        return self.silent > SILENT_TICKS

    @property
    def online(self) -> bool:
        return self.send is not None and self.heard_at is not None and not self.lost


class Roster:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.members = {member.name: member for member in store.members() if not member.removed_at}
        self.contacts = {name: Contact() for name in self.members}

    def admits(self, identity: Identity) -> bool:
        member = self.members.get(identity.site)
        return member is not None and member.key_id == identity.key_id

    def invite(self, name: str, founder: bool, life: timedelta, actor: str) -> tuple[Invitation, bytes]:
        """A new invitation for a name replaces an unused one."""
        self._require_place(name)
        for other in self._store.invitations():
            if other.name != name and _folded(other.name) == _folded(name):
                raise Conflict(f"{other.name} is already invited. Use that spelling, or remove it first.")
        secret = secrets.token_bytes(SECRET_BYTES)
        invitation = Invitation(name=name, founder=founder, expires_at=self._store.now() + life)
        with self._store.transaction():
            self._store.save_invitation(secret, invitation)
            self._store.audit(actor, "invited", name)
        return invitation, secret

    def has_live_token(self, name: str) -> bool:
        now = self._store.now()
        return any(one.name == name and not one.used and one.expires_at >= now for one in self._store.invitations())

    def applicant(self, secret: bytes, key_id: str) -> Member:
        """Whom this key belongs to, or would. A member needs no secret, so a lost reply costs no token."""
        invitation = self._store.invitation(secret)
        for member in self._store.members():
            if member.key_id == key_id:
                if member.removed_at:
                    raise InputError(f"{member.name} was removed. {HOW_TO_RETURN}")
                return member
        if invitation is None:
            raise InputError("This token is unknown here: it was withdrawn or replaced. Ask for a new one.")
        if invitation.used:
            raise InputError("This token has been used. Start the node with its first --state, or ask for a new one.")
        if invitation.expires_at < self._store.now():
            raise InputError(f"This token expired at {invitation.expires_at:%Y-%m-%d %H:%M} UTC. Ask for a new one.")
        self._require_place(invitation.name)
        return Member(name=invitation.name, key_id=key_id, founder=invitation.founder, enrolled_at=self._store.now())

    def enrol(self, secret: bytes, key_id: str) -> Member:
        member = self.applicant(secret, key_id)
        invitation = self._store.invitation(secret)
        with self._store.transaction():
            if member.name not in self.members and invitation:
                self._store.save_invitation(secret, invitation.model_copy(update={"used": True}))
                self._store.save_member(member)
            action = "renewed its certificate" if member.name in self.members else "enrolled"
            self._store.audit(f"node {member.name}", action, f"key {key_id}")
        self.members[member.name] = member
        self.contacts.setdefault(member.name, Contact())
        return member

    def remove(self, name: str, actor: str) -> bool:
        """Remove a member or withdraw an invitation. False if there is neither."""
        member = self.members.get(name)
        with self._store.transaction():
            if not self._store.delete_invitation(name) and not member:
                return False
            if member:
                self._store.save_member(member.model_copy(update={"removed_at": self._store.now()}))
            self._store.audit(actor, "removed" if member else "withdrew the invitation of", name)
        if member:
            del self.members[name]
            if send := self.contacts.pop(name).send:
                send(None)
        return True

    def save_contacts(self) -> None:
        with self._store.transaction():
            for name, contact in self.contacts.items():
                if contact.heard_at and contact.heard_at != self.members[name].last_contact:
                    self.members[name] = self.members[name].model_copy(update={"last_contact": contact.heard_at})
                    self._store.save_member(self.members[name])

    def _require_place(self, name: str) -> None:
        if twin := next((member for member in self.members if _folded(member) == _folded(name)), None):
            raise Conflict(f"{twin} is already a member. Remove it first to invite it again.")
        if len(self.members) >= MAX_SITES:
            raise Conflict(f"A federation has at most {MAX_SITES} sites.")


def _folded(name: str) -> str:
    """Names that differ only in case, or in how a letter is encoded, are one site's."""
    return unicodedata.normalize("NFKC", name).casefold()
