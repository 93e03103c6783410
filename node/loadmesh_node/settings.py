"""A site's settings. Its limits on ε, its consent and its solver are its own policy: no plan can change them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from loadmesh.analysis.label_table import check_database, check_table
from loadmesh.analysis.year.calendars import site_calendar
from loadmesh.features.definition import WEEKEND, Weekday
from loadmesh.features.site_calendar import Calendar, Hemisphere
from loadmesh.federation.checks import Check
from loadmesh.model.fit_settings import SegmentCount, SolverName
from loadmesh.privacy.accounting import Epsilon
from loadmesh.privacy.ledger import Limits
from loadmesh.readings.options import ReadOptions
from loadmesh_node.network.network_settings import NetworkSettings


def _words(value: Any) -> Any:
    return value.replace(",", " ").lower().split() if isinstance(value, str) else value


def _database(url: SecretStr) -> SecretStr:
    return SecretStr(check_database(url.get_secret_value()))


class NodeSettings(NetworkSettings):
    data: str = Field(repr=False)
    token: SecretStr | None = None
    token_file: Path | None = None
    state: Path = Path("loadmesh-node")
    out: Path | None = None

    max_epsilon: Epsilon = Limits().max_epsilon
    budget: Epsilon = Limits().budget
    approve: Literal["auto", "manual"] = "auto"
    adapter: Literal["auto", "off"] = "auto"
    solver: SolverName | None = None
    local_k: SegmentCount | None = None
    confirm: Annotated[tuple[Check, ...], NoDecode, BeforeValidator(_words)] = ()
    weekend: Annotated[tuple[Weekday, ...], NoDecode, BeforeValidator(_words)] = WEEKEND
    holidays: str | None = None
    hemisphere: Hemisphere | None = None
    labels_database: Annotated[SecretStr, AfterValidator(_database)] | None = None
    labels_table: Annotated[str, AfterValidator(check_table)] = "loadmesh_labels"
    attributes: Path | None = None
    reading: ReadOptions = ReadOptions()
    cache_readings: bool = True
    watch_seconds: float = Field(60, gt=0)

    @property
    def results(self) -> Path:
        return self.out or self.state / "results"

    @property
    def calendar(self) -> Calendar:
        return site_calendar(Calendar(weekend=self.weekend), self.holidays, self.hemisphere, self.reading.timezone)

    @property
    def limits(self) -> Limits:
        return Limits(max_epsilon=self.max_epsilon, budget=self.budget)
