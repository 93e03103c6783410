"""The stages of a run, which the coordinator and the nodes both read. A new kind of run starts here."""

from typing import Literal, NamedTuple

from loadmesh.federation import shares

Kind = Literal["fit", "update", "join"]


class Stage(NamedTuple):
    sites: Literal["founders", "members", "newcomer"]  # newcomers go one at a time
    fraction: float  # of a fit's ρ
    work: str  # module:function, which takes a `Part` and gives a `Model`
    asks: str  # for a site that is asked to consent
    joins: bool = False  # it is there for the newcomers, and is skipped if none is left
    exact_only: bool = False
    follows: bool = False  # another stage of its run, on the readings that the site had then


STAGES = {
    "fit": Stage("founders", 1.0, "fit:fit", "a basis, a summary, and each segment's centre, count and curve"),
    "profiles": Stage(
        "founders", shares.PROFILES, "class_profiles:release", "each segment's load through the year", follows=True
    ),
    "update": Stage("members", shares.UPDATE, "update:update", "fresh centres, counts and curves, and who moved"),
    "assess": Stage(
        "newcomer", 1.0, "newcomer.join:join", "its distance, a shift, and its counts and curves", joins=True
    ),
    "settle": Stage(
        "members", 1.0, "update:settle", "exact centres, counts and curves", joins=True, exact_only=True, follows=True
    ),
}


def fraction(stage: str, resumes: bool) -> float:
    return shares.SEGMENTS if resumes else STAGES[stage].fraction


KINDS: dict[Kind, tuple[str, ...]] = {
    "fit": ("fit", "profiles", "assess", "settle"),
    "update": ("update",),
    "join": ("assess", "settle"),
}
