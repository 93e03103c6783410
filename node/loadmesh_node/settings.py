"""A site's settings. The cohort floor and the solver are the site's policy: no plan can change them."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from loadmesh.features.definition import WEEKEND, Weekday
from loadmesh.federation.checks import Check
from loadmesh.limits import DEFAULT_MIN_COHORT
from loadmesh.model.fit_settings import SegmentCount, SolverName
from loadmesh.readings.options import ReadOptions
from loadmesh_node.network.network_settings import NetworkSettings


def _words(value: Any) -> Any:
    return value.replace(",", " ").lower().split() if isinstance(value, str) else value


class NodeSettings(NetworkSettings):
    data: str = Field(repr=False)
    token: SecretStr | None = None
    token_file: Path | None = None
    state: Path = Path("loadmesh-node")
    out: Path | None = None

    min_cohort: int = Field(DEFAULT_MIN_COHORT, ge=1)
    solver: SolverName | None = None
    local_k: SegmentCount | None = None
    confirm: Annotated[tuple[Check, ...], NoDecode, BeforeValidator(_words)] = ()
    weekend: Annotated[tuple[Weekday, ...], NoDecode, BeforeValidator(_words)] = WEEKEND
    attributes: Path | None = None
    reading: ReadOptions = ReadOptions()
    cache_readings: bool = True
    watch_seconds: float = Field(60, gt=0)

    @property
    def results(self) -> Path:
        return self.out or self.state / "results"

    def with_token(self, token: str) -> "NodeSettings":
        return self.model_copy(update={"token": SecretStr(token)})
