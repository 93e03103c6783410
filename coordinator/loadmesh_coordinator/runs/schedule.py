"""Runs by a cron line. One that fell due while the coordinator was down is made once, when it is back."""

from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field, model_validator

from loadmesh.stored import Record
from loadmesh_coordinator.records import REQUEST


class Timetable(Record):
    model_config = REQUEST

    cron: str = Field(max_length=200, description="Minute, hour, day of the month, month and day of the week")
    timezone: str = "UTC"
    draft: bool = Field(False, description="Hold each result for approval")

    @model_validator(mode="after")
    def _can_be_kept(self) -> Self:
        if self.timezone != "UTC" and self.timezone not in available_timezones():
            raise ValueError(f"{self.timezone!r} is not a time zone, such as Europe/Zurich")
        try:
            if len(self.cron.split()) != 5:
                raise CronSimError("It needs five fields")
            self.after(datetime(2000, 1, 1, tzinfo=ZoneInfo("UTC")))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"{self.cron!r} is not a cron line, such as '0 3 5 * *'. {error}") from None
        return self

    def after(self, moment: datetime) -> datetime:
        return next(CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone))))


class Schedule(Timetable):
    next_run: datetime

    @classmethod
    def of(cls, timetable: Timetable, now: datetime) -> Self:
        return cls(**timetable.model_dump(exclude={"next_run"}), next_run=timetable.after(now))
