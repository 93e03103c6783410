"""run.json: how a model came about."""

from pydantic import Field

from loadmesh.stored import Record, Versioned


class Join(Record):
    site: str
    joined: bool
    mmd_before: float | None = None
    mmd_after: float | None = None
    stopped_by: str | None = Field(None, description="A code of `codes`")
    global_sums: int = Field(0, description="Made for this join, and for any that went with it")
    centres_moved: list[float] = Field([], description="How far each centre moved")


class RunSummary(Versioned):
    """Covers the fit and every join since."""

    k: int
    k_source: str
    global_sums: int = 0
    bytes_sent: int = Field(0, description="Serialized mesh messages, over all links")
    seconds: float
    rounds: int = Field(0, description="Rounds of k-means in the fit")
    steps_per_sum: int = 0
    sites: list[str]
    links: list[tuple[str, str]] = []
    missing: dict[str, str] = Field({}, description="Sites left out, each with a code of `codes`")
    joins: list[Join] = []
    synthetic: bool = Field(False, description="The readings were generated")
