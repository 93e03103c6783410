"""Reading what went wrong in an attempt from what its nodes say, and from their silence."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from loadmesh.model import codes
from loadmesh.wire.v1.control_pb2 import Progress
from loadmesh_coordinator.records import Attempt
from loadmesh_coordinator.roster import Contact

# A node that reports a dead link may be the first to notice a dead site. Wait until the other end has spoken.
_HEARD_WITHIN_TICKS = 3


@dataclass
class Faults:
    dropped: dict[str, str] = field(default_factory=dict)  # site to code
    cut: set[tuple[str, str]] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)  # reasons to try again with everyone
    fatal: str | None = None

    def __bool__(self) -> bool:
        return bool(self.dropped or self.cut or self.notes or self.fatal)


def progress_of(contact: Contact | None, attempt: Attempt) -> Progress:
    """A node that has not spoken of this attempt counts as preparing."""
    if contact and contact.status.progress.attempt == attempt.id:
        return contact.status.progress
    return Progress()


def diagnose(attempt: Attempt, contacts: Mapping[str, Contact], *, overdue: bool, interrupted: bool) -> Faults:
    """`interrupted` says that the coordinator has restarted since the attempt opened."""
    faults = Faults()
    progress = {site: progress_of(contacts.get(site), attempt) for site in attempt.sites}
    for site, said in progress.items():
        contact = contacts.get(site)
        if contact is None:
            faults.dropped[site] = "removed"
        elif contact.lost and said.phase != Progress.DONE:
            faults.dropped[site] = "lost"
        elif attempt.plan and contact.heard_at and said.mask_key.hex() != attempt.plan.members[site].mask_key:
            faults.notes.append(f"{site} restarted")
        elif said.phase == Progress.FAILED:
            _read_failure(site, said, progress, contacts, faults)
        elif said.phase != Progress.DONE and overdue:
            slowest = min((p.phase, p.steps) for p in progress.values())
            if (said.phase, said.steps) == slowest:
                faults.dropped[site] = "no_answer" if said.asking else "stalled"
    # A site that had the plan late was silent through no fault of its links.
    if faults.cut and (interrupted or any(progress[s].phase < Progress.RUNNING for link in faults.cut for s in link)):
        faults.notes.append("A site may have had the plan late")
    return faults


def _read_failure(
    site: str,
    said: Progress,
    progress: Mapping[str, Progress],
    contacts: Mapping[str, Contact],
    faults: Faults,
) -> None:
    code = codes.known(said.failure)
    peer = contacts.get(said.blamed) if said.blamed in progress else None
    if code in codes.RUN_FAULTS:
        faults.fatal = code
    elif code in codes.SITE_FAULTS:
        faults.dropped[said.blamed if peer else site] = code
    elif code == "link_lost" and peer:
        if peer.lost:
            faults.dropped[said.blamed] = "lost"
        elif peer.heard_at and peer.silent <= _HEARD_WITHIN_TICKS:
            faults.cut.add((min(site, said.blamed), max(site, said.blamed)))
    elif code == "timeout" and peer and progress[said.blamed].phase != Progress.FAILED:
        # Waiting spreads from the stalled site through the graph; it is the one that is furthest behind.
        faults.dropped[min(progress, key=lambda name: progress[name].steps)] = "stalled"
    else:
        faults.notes.append(f"{site} {codes.reason(code)}")
