"""The model as users hold it: the stored record, which can also open, save and apply itself."""

from pathlib import Path
from typing import Any, Self

from loadmesh.analysis.frames import frame
from loadmesh.analysis.labels import Labels, classify
from loadmesh.analysis.tariffs.bills import Bills, bills
from loadmesh.analysis.tariffs.targets import targets
from loadmesh.analysis.tariffs.tariff_file import TariffSource
from loadmesh.analysis.year.calendars import HolidaySource, site_calendar
from loadmesh.analysis.year.feeders import feeders
from loadmesh.analysis.year.year_hours import year_hours
from loadmesh.display import Shown, model_view
from loadmesh.errors import InputError
from loadmesh.model import record
from loadmesh.model.saving import save_model
from loadmesh.readings.options import ReadOptions


class Model(Shown, record.Model):
    _view = model_view

    @classmethod
    def load(cls, path: str | Path) -> Self:
        advice = "Give the path of a model.json."
        try:
            return cls.parse(Path(path).read_bytes(), path, advice)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. {advice}") from None

    def save(self, path: str | Path) -> None:
        save_model(self, Path(path))

    def classify(self, data: Any, state: str | Path | None = None, **options: Any) -> Labels:
        """Label the customers in `data`: a `Load`, or whatever `loadmesh.read` takes, with its options.

        With a `state` folder the labels are steady from one call to the next.
        """
        here, reading = self._with(**options)
        return classify(here, data, state, options=reading)

    def profiles(self, year: int, **options: Any) -> Any:
        """A pandas frame of each segment's kWh in every hour of a year, for a customer of 1,000 kWh."""
        here, reading = self._with(**options)
        hours = year_hours(here, year, reading.timezone)
        return frame(hours.columns(), hours.notes)

    def feeders(self, data: Any, customers: Any, year: int, **options: Any) -> tuple[Any, Any]:
        """Two pandas frames: each feeder's kWh in every hour of a year, and its peak."""
        here, reading = self._with(**options)
        hourly, peaks, notes = feeders(here, data, customers, year, reading)
        return frame(hourly, notes), frame(peaks, notes)

    def bills(self, data: Any, tariffs: TariffSource, *, revenue_neutral: bool = False, **options: Any) -> Bills:
        """Each customer's bill under each tariff of a TOML file, or of the same as a dict."""
        here, reading = self._with(**options)
        return bills(here, data, tariffs, reading, revenue_neutral)

    def targets(self, data: Any, window: str, **options: Any) -> Any:
        """A pandas frame of all customers, ranked by their load above base in, say, `winter weekdays 16-19`."""
        here, reading = self._with(**options)
        columns, _, notes = targets(here, data, window, reading)
        return frame(columns, notes)

    def at_site(
        self,
        holidays: HolidaySource | None = None,
        hemisphere: str | None = None,
        timezone: str | None = None,
        weekend: str | None = None,
    ) -> Self:
        """A copy with another site's calendar. What is not given stays."""
        return self.model_copy(update=dict(site_calendar(self.calendar, holidays, hemisphere, timezone, weekend)))

    def _with(
        self,
        holidays: HolidaySource | None = None,
        hemisphere: str | None = None,
        weekend: str | None = None,
        options: ReadOptions | None = None,
        **fields: Any,
    ) -> tuple[Self, ReadOptions]:
        reading = ReadOptions.checked((options.model_dump(exclude_unset=True) if options else {}) | fields)
        return self.at_site(holidays, hemisphere, reading.timezone, weekend), reading
