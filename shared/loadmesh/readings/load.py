"""What reading a site's data gives: cleaned load for each usable meter, and an account of the rest."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from loadmesh.arrays import MeterRows
from loadmesh.display import Shown, load_view
from loadmesh.stored import Record

Intervals = bool | Literal["metered"]


class Finding(Record):
    """Something that was assumed, repaired or set aside. `message` may quote data and stays at the site."""

    name: str
    effect: Literal["assumed", "repaired", "excluded", "warning"]
    count: int
    message: str


class Inspection(Record):
    """The data as read, before any repair. `first` and `last` are interval starts on the local clock."""

    meters: int
    usable_meters: int
    readings: int
    interval_minutes: int
    first: datetime
    last: datetime
    total_kwh: float
    export_kwh: float
    source_bytes: int
    findings: list[Finding]

    @property
    def notes(self) -> list[str]:
        """What every command tells its user, since a wrong guess here would change the result."""
        return [finding.message for finding in self.findings if finding.effect in ("assumed", "warning")]

    @property
    def clock_doubt(self) -> str | None:
        return next((finding.message for finding in self.findings if finding.name == "no_summer_time"), None)


@dataclass(frozen=True, repr=False)
class Load(Shown):
    """Every meter that was seen is in `meter_ids` (sorted) or in `excluded` (id to reason), never in both.

    `hourly` is float32, C-contiguous, (meters, days, 24): mean net kW (import minus export) in each hour of the
    local clock from `first_day` on. A gap is NaN. `intervals` is the same at the data's own interval,
    (meters, days, slots), and is kept only on request. With `start` and `end` both given the days are that period,
    and no meter's row depends on another meter.

    `metered` is for bills, and kept instead on request: (meters, days, slots, 3), the kWh imported and exported as
    they were read, spikes too, and how often the clock ran through the interval, which is 0 or NaN in a gap.

    `months` has the first day of each calendar month in which the customers at large have readings: over half as
    many usable meters as in the fullest month, each with 20 hours or more. A large site is judged on 2,048 meters.

    From `read` the three arrays are NumPy's. From `read_lean` they may be on disk.
    """

    _view = load_view

    meter_ids: list[str]
    first_day: date
    hourly: MeterRows
    excluded: dict[str, str]
    inspection: Inspection
    intervals: MeterRows | None = None
    months: tuple[date, ...] = ()
    metered: MeterRows | None = None

    @property
    def last_day(self) -> date:
        return self.first_day + timedelta(self.hourly.shape[1] - 1)
