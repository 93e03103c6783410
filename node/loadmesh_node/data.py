"""The site's readings, read again only when they may have changed."""

import logging
from datetime import date
from typing import NamedTuple

from loadmesh.errors import InputError
from loadmesh.features.profiles import PeriodProfiles, make_profiles
from loadmesh.federation.snapshot import require_enough
from loadmesh.readings.load import Load
from loadmesh.readings.reader import read
from loadmesh.readings.sources.paths import fingerprint, redacted
from loadmesh_node.settings import NodeSettings

log = logging.getLogger(__name__)

Period = tuple[date | None, date | None]


class Readings(NamedTuple):
    load: Load
    profiles: PeriodProfiles
    period: Period
    fingerprint: str | None


class SiteData:
    def __init__(self, settings: NodeSettings) -> None:
        self._settings = settings
        self._readings: Readings | None = None

    def get(self, period: Period = (None, None)) -> Readings:
        """What was last read, if it is of this period."""
        return self._readings if self._readings and self._readings.period == period else self._read(period)

    def fresh(self, period: Period = (None, None)) -> Readings:
        """A database gives no sign of change, so it is read again."""
        known = self._readings.fingerprint if self._readings else None
        return self.get(period) if known and known == fingerprint(self._settings.data) else self._read(period)

    def _read(self, period: Period) -> Readings:
        settings, own = self._settings, self._settings.reading
        # A run's period narrows the site's own, and never widens it.
        start = max(filter(None, (period[0], own.start)), default=None)
        end = min(filter(None, (period[1], own.end)), default=None)
        self._readings = None
        mark = fingerprint(settings.data)
        cache = settings.state / "readings" if settings.cache_readings else None
        load = read(settings.data, own.model_copy(update={"start": start, "end": end}), cache=cache)
        for note in load.inspection.notes:
            log.warning("%s", note, extra={"note": note})
        try:
            require_enough(len(load.meter_ids), settings.min_cohort)
        except InputError as error:
            raise InputError(f"{redacted(settings.data)}: {error}", code=error.code) from None
        log.info("Read %s usable meters and set aside %s", f"{len(load.meter_ids):,}", f"{len(load.excluded):,}")
        self._readings = Readings(load, make_profiles(load.hourly, load.first_day, settings.weekend), period, mark)
        return self._readings
