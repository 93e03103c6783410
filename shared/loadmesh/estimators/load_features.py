"""PCA + load-index features as a scikit-learn transformer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from loadmesh.analysis.year.calendars import HolidaySource, site_calendar
from loadmesh.arrays import Floats
from loadmesh.errors import InputError
from loadmesh.features.definition import WEEKEND, FeatureSettings, Weekday
from loadmesh.features.extraction import HourlyLoad, load_vectors, own_basis
from loadmesh.features.profiles import make_profiles
from loadmesh.features.site_calendar import Calendar
from loadmesh.readings.formats.stamps import DAY, certain, date_of, parse_date, parse_time
from loadmesh.readings.load import Load


@dataclass(frozen=True)
class _Matrix:
    hourly: Floats
    intervals: Floats
    first_day: date


class LoadFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn each customer's load into `n_components` principal components and seven load indices.

    X is one of:

    - what `loadmesh.read` returns; the rows of the result follow its `meter_ids`;
    - a pandas, polars or pyarrow table of readings with a time column, which goes through `loadmesh.read`.
      After `set_output(transform="pandas")` the result is indexed by meter id;
    - a numeric matrix with one row per customer: whole days of readings from midnight, `interval_minutes`
      apart and starting on `first_day` (by default a Monday). NaN is a gap. The unit does not matter.
      If a data frame's columns are headed by stamps or times of day, those are used instead.

    Attributes: `basis_`.
    """

    def __init__(
        self,
        n_components: int = 5,
        *,
        profile: str = "week",
        shape_weight: float = 0.7,
        evening: tuple[int, int] = (17, 22),
        daytime: tuple[int, int] = (8, 17),
        night: tuple[int, int] = (23, 6),
        weekend: Sequence[Weekday] = WEEKEND,
        holidays: HolidaySource | None = None,
        interval_minutes: int = 60,
        first_day: date | None = None,
    ) -> None:
        self.n_components = n_components
        self.profile = profile
        self.shape_weight = shape_weight
        self.evening = evening
        self.daytime = daytime
        self.night = night
        self.weekend = weekend
        self.holidays = holidays
        self.interval_minutes = interval_minutes
        self.first_day = first_day

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(self._read(X) if _is_table_of_readings(X) else X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        if _is_table_of_readings(X):
            return self._by_meter(self.fit_transform, X)
        vectors = self._fit(X)
        return self.basis_.project(vectors)

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        if _is_table_of_readings(X):
            return self._by_meter(self.transform, X)
        return self.basis_.project(self._vectors(X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, readings: Any) -> Load:
        from loadmesh.readings.reader import read

        return read(readings, keep_intervals=self.profile == "raw")

    def _by_meter(self, method: Callable[[Load], Any], readings: Any) -> Any:
        """`set_output` gives an array the index of X, here one entry for each reading, but leaves a frame its own."""
        load = self._read(readings)
        features = method(load)
        if hasattr(features, "index"):
            features.index = load.meter_ids
            features.index.name = "meter_id"
        return features

    def _fit(self, X: Any) -> Floats:
        chosen = {name: value for name, value in self.get_params().items() if name in FeatureSettings.model_fields}
        self.settings_ = FeatureSettings(components=self.n_components, **chosen)
        vectors = self._vectors(X, reset=True)
        self.basis_ = own_basis(vectors, self.settings_)
        self._n_features_out = self.basis_.width
        return vectors

    def _vectors(self, X: Any, *, reset: bool) -> Floats:
        load = self._load(X, reset)
        calendar = site_calendar(Calendar(), self.holidays, weekend=self.weekend)
        profiles = make_profiles(load.hourly, load.first_day, calendar).whole
        if len(profiles) == 0:
            raise InputError("No meter is usable; `loadmesh.read(X).excluded` gives the reasons.")
        if not profiles.usable.all():
            raise InputError(
                f"Row {profiles.usable.argmin()} has no load, or no reading at some hour of the day. "
                "Drop such rows, or let `loadmesh.read` set them aside."
            )
        return load_vectors(load, profiles, self.settings_, calendar)

    def _load(self, X: Any, reset: bool) -> HourlyLoad:
        if isinstance(X, Load):
            return X
        matrix = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        step, first_day = _headed_clock(X) or (self.interval_minutes, None)
        if step not in range(1, 61) or 60 % step:
            raise InputError(f"interval_minutes must divide an hour; got {step!r}.")
        per_hour = 60 // step
        if matrix.shape[1] % (24 * per_hour):
            raise InputError(
                f"X has {matrix.shape[1]} feature(s), which is not whole days of {24 * per_hour} readings. "
                "Set interval_minutes, or pad the last day with NaN."
            )
        intervals = matrix.reshape(len(matrix), -1, 24, per_hour)
        with np.errstate(invalid="ignore"):
            hourly = np.nansum(intervals, axis=3) / np.isfinite(intervals).sum(axis=3)
        monday = date(2024, 1, 1)
        return _Matrix(hourly, intervals.reshape(len(matrix), -1, 24 * per_hour), first_day or self.first_day or monday)


def _headed_clock(X: Any) -> tuple[int, date | None] | None:
    """The interval and the first day of a frame whose headers are stamps or times of day."""
    minutes = []
    for name in map(str, getattr(X, "column_names", getattr(X, "columns", ()))):
        days, time = parse_date(name) or (certain(0), parse_time(name))
        if ":" not in name or not time or days != certain(days[0]):
            return None
        minutes.append(days[0] * DAY + time.minute)
    if len(minutes) < 2:
        return None
    # A clock that ends its intervals closes the day with 00:00.
    steps = np.diff(minutes) if minutes[0] >= DAY else np.diff(minutes) % DAY
    if (steps != steps[0]).any() or minutes[0] % DAY not in (0, steps[0]):
        raise InputError(
            "The columns of X are times, but do not run evenly from midnight. Give the table to `loadmesh.read`, "
            "and its result to LoadFeatures."
        )
    return int(steps[0]), date_of(minutes[0] // DAY) if minutes[0] >= DAY else None


def _is_table_of_readings(X: Any) -> bool:
    if not hasattr(X, "__arrow_c_stream__"):
        return False
    if getattr(X, "ndim", 2) == 1:
        return True
    import pyarrow as pa

    types = pa.table(X[:1]).schema.types
    return any(pa.types.is_temporal(kind) for kind in types) or (
        len(types) < 24 and not all(pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in types)
    )
