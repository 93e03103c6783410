"""A site as a node with no past would run it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, ValidationError

from loadmesh.analysis.labels import Labels, label_load
from loadmesh.analysis.local_segments import LocalSegments, local_segments
from loadmesh.analysis.points.site_points import require_enough
from loadmesh.analysis.run_readings import read_for_run
from loadmesh.analysis.year.calendars import site_calendar, winter_note
from loadmesh.errors import InputError
from loadmesh.features.profiles import PeriodProfiles, make_profiles
from loadmesh.features.seasons import is_year
from loadmesh.features.site_calendar import Calendar
from loadmesh.features.tca import Adapter
from loadmesh.features.vectors import vectors
from loadmesh.federation.checks import Check, check_summer_time
from loadmesh.federation.customers import Customers
from loadmesh.federation.newcomer.transfer import Newcomer
from loadmesh.model.fit_settings import FitSettings, SegmentCount, SolverName
from loadmesh.model.record import Model
from loadmesh.model.unseen_seasons import with_swings
from loadmesh.model.year import Year
from loadmesh.readings.options import ReadOptions
from loadmesh.stored import Record, explain


def _words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class OwnSettings(Record):
    model_config = ConfigDict(extra="forbid")

    solver: SolverName | None = None
    local_k: SegmentCount | None = None
    adapter: Literal["auto", "off"] = "auto"
    confirm: Annotated[tuple[Check, ...], BeforeValidator(_words)] = ()


class SimulatedSite:
    def __init__(self, data: Any, options: Mapping[str, Any]) -> None:
        fields = dict(options)
        days = {name: fields.pop(name, None) for name in ("weekend", "holidays", "hemisphere")}
        try:
            self.own = OwnSettings(**{name: fields.pop(name) for name in OwnSettings.model_fields if name in fields})
        except ValidationError as error:
            raise InputError(f"Bad option. {explain(error)}") from None
        self.reading = reading = ReadOptions.checked(fields)
        self.calendar = site_calendar(Calendar(), timezone=reading.timezone, **days)
        self.load, self.months = read_for_run(data, reading)
        require_enough(len(self.load.meter_ids))
        check_summer_time(self.load.inspection.clock_doubt, self.own.confirm)
        self.adapter: Adapter | None = None

    @cached_property
    def profiles(self) -> PeriodProfiles:
        return make_profiles(self.load.hourly, self.load.first_day, self.calendar)

    def local(self, settings: FitSettings) -> LocalSegments:
        own = vectors(self.profiles.whole, settings.features)
        return local_segments(own, settings, self.own.solver or settings.solver, self.own.local_k)

    def arrive(self, model: Model) -> None:
        """Raises if the data is more likely wrong than different."""
        (newcomer := Newcomer(self.profiles.whole, model)).check(self.own.confirm)
        self.adapter = newcomer.fit_adapter() if self.own.adapter == "auto" else None

    def customers(self, stage: str, settings: FitSettings, model: Model | None, is_founder: bool) -> Customers:
        if model is None:
            return Customers(self.profiles, settings.features)
        profiles = PeriodProfiles(*(with_swings(part, model) for part in self.profiles))
        site = Customers(profiles, model.settings.features)
        if stage == "profiles":
            return replace(site, year=Year(self.load.hourly, self.load.first_day, self.calendar))
        return site if is_founder or model.privacy else replace(site, carry=self.adapter or (lambda points: points))

    def labels(self, model: Model, is_founder: bool) -> Labels:
        own = {} if is_founder or not model.reach else {"adapter": self.adapter, "radius": model.reach.radius}
        labels = label_load(model.model_copy(update=dict(self.calendar) | own), self.load, self.profiles)
        notes = [*self.load.inspection.notes, *[winter_note(self.calendar)] * is_year([self.months])]
        return replace(labels, local=self.local(model.settings).labels, notes=notes)
