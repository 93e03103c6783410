"""The site's readings, read again only when they may have changed."""

import logging
from datetime import date
from typing import NamedTuple

from loadmesh.analysis.points.site_points import require_enough
from loadmesh.analysis.run_readings import read_for_run
from loadmesh.analysis.year.calendars import winter_note, within_season
from loadmesh.errors import InputError
from loadmesh.features.profiles import PeriodProfiles, make_profiles
from loadmesh.features.seasons import is_year
from loadmesh.model.fit_settings import FitSettings
from loadmesh.readings.load import Load
from loadmesh.readings.sources.paths import fingerprint, redacted
from loadmesh_node.erasure import Erased
from loadmesh_node.settings import NodeSettings

log = logging.getLogger(__name__)

Bounds = tuple[date | None, date | None, str | None]


class Readings(NamedTuple):
    load: Load
    profiles: PeriodProfiles
    months: list[int]
    bounds: Bounds
    erased: Erased
    fingerprint: str | None


class SiteData:
    def __init__(self, settings: NodeSettings) -> None:
        self._settings, self.calendar = settings, settings.calendar
        self.last: Readings | None = None
        self.months: list[int] = []  # that a run with no period would take in, as far as they have been read

    def get(self, wanted: FitSettings) -> Readings:
        """What was last read, if it is of this period."""
        last, asked = self.last, ((wanted.start, wanted.end, wanted.season), Erased.read(self._settings.state))
        return last if last and (last.bounds, last.erased) == asked else self._read(wanted)

    def fresh(self, wanted: FitSettings) -> Readings:
        """A database gives no sign of change, so it is read again."""
        known = self.last.fingerprint if self.last else None
        return self.get(wanted) if known and known == fingerprint(self._settings.data) else self._read(wanted)

    def _read(self, wanted: FitSettings) -> Readings:
        settings, own = self._settings, self._settings.reading
        # A run's period narrows the site's own, and never widens it.
        start = max(filter(None, (wanted.start, own.start)), default=None)
        end = min(filter(None, (wanted.end, own.end)), default=None)
        self.last, own = None, within_season(own, wanted.season)
        mark, erased = fingerprint(settings.data), Erased.read(settings.state)
        cache = settings.state / "readings" if settings.cache_readings else None
        own = own.model_copy(update={"start": start, "end": end})
        load, months = read_for_run(settings.data, own, cache, erased.has if erased.marks else None)
        self.months = sorted({*months, *(self.months if wanted.start or wanted.end or wanted.season else ())})
        for note in [*load.inspection.notes, *[winter_note(self.calendar)] * is_year([months])]:
            log.warning("%s", note, extra={"note": note})
        try:
            require_enough(len(load.meter_ids))
        except InputError as error:
            raise InputError(f"{redacted(settings.data)}: {error}", code=error.code) from None
        log.info("Read %s usable meters and set aside %s", f"{len(load.meter_ids):,}", f"{len(load.excluded):,}")
        profiles = make_profiles(load.hourly, load.first_day, self.calendar)
        self.last = Readings(load, profiles, months, (wanted.start, wanted.end, wanted.season), erased, mark)
        return self.last
