"""A customer's shape and load indices, before the basis is applied.

Every value has a public bound, so that no customer can dominate a sum and fixed point cannot overflow.
Denominators use absolute load: a solar home's signed mean can be zero.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.threads import over_chunks
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profile_columns import CURVE_BOUND
from loadmesh.features.profiles import Profiles, mean_day
from loadmesh.features.seasons import SWING_BOUND

MAX_SHAPE_RMS = 0.6
INDEX_RANGES = {
    "load_factor": (0.0, 1.0),
    "peak_valley": (0.0, 2.0),
    **dict.fromkeys(("evening", "daytime", "night"), (-CURVE_BOUND, CURVE_BOUND)),
    "skewness": (-4.0, 4.0),
    "dispersion": (0.0, 3.0),
}
INDICES = len(INDEX_RANGES)
EXTRA_RANGES = {"size": (-5.0, 15.0), "swing": (-SWING_BOUND, SWING_BOUND)}
INDEX_LOW, INDEX_HIGH = np.array(list(INDEX_RANGES.values())).T


def plain_columns(settings: FeatureSettings) -> dict[str, tuple[float, float]]:
    """The columns after the shape, with their ranges."""
    return INDEX_RANGES | {name: EXTRA_RANGES[name] for name in settings.extras}


def vectors(profiles: Profiles, settings: FeatureSettings, raw: Floats | None = None) -> Floats:
    """(customers, shape values + 7 + extras). `raw` holds each customer's normalised intervals, for that profile.

    A swing that is not known is NaN, which the basis takes for the mean.
    """
    settings.require_known()

    def block(start: int, stop: int) -> None:
        part = Profiles(profiles.values[start:stop].astype(np.float64))
        day = mean_day(part.week)
        curves = raw[start:stop] if raw is not None else part.week if settings.profile == "week" else day
        out[start:stop, :width] = shapes(curves)
        out[start:stop, width : width + INDICES] = _indices(part, day, settings)
        for column, name in enumerate(settings.extras, width + INDICES):
            out[start:stop, column] = (part.swing if name == "swing" else log_daily_kwh(part.level)).clip(
                *EXTRA_RANGES[name]
            )

    width = raw.shape[1] if raw is not None else 48 if settings.profile == "week" else 24
    out = np.empty((len(profiles), width + len(plain_columns(settings))))
    over_chunks(block, len(profiles), 2048)
    return out


def shapes(curves: Floats) -> Floats:
    """The signed square root of normalised load as a departure from flat, pulled in if it is extreme."""
    departure = np.copysign(np.sqrt(np.abs(curves)), curves) - 1
    rms = np.sqrt(np.einsum("ij,ij->i", departure, departure) / curves.shape[1])
    return departure * (MAX_SHAPE_RMS / np.maximum(rms, MAX_SHAPE_RMS))[:, None]


def window_hours(settings: FeatureSettings) -> list[Ints]:
    windows = settings.evening, settings.daytime, settings.night
    return [np.arange(start, start + (stop - start) % 24) % 24 for start, stop in windows]


def log_daily_kwh(level: Floats) -> Floats:
    return np.clip(np.log(24 * level.astype(np.float64)), -32, 32)


def _indices(profiles: Profiles, day: Floats, settings: FeatureSettings) -> Floats:
    size = np.abs(day)
    peak = np.maximum(size.max(axis=1), 1e-9)
    windows = [day[:, hours].mean(axis=1) for hours in window_hours(settings)]
    columns = [
        size.mean(axis=1) / peak,
        np.ptp(day, axis=1) / peak,
        *windows,
        np.arcsinh(profiles.skewness),
        np.log1p(profiles.dispersion),
    ]
    return np.clip(np.column_stack(columns), INDEX_LOW, INDEX_HIGH)
