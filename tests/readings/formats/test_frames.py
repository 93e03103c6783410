"""Data frames of readings, given straight to LoadFeatures."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from loadmesh import InputError, LoadFeatures, read
from tests.readings.samples import MONDAY, energy, stamps

KWH = energy(20, 14)
WIDE = pd.DataFrame(KWH, [f"M{n:02}" for n in range(20)], stamps(KWH.shape[1], start=MONDAY + timedelta(days=3)))
SERIES = WIDE.rename_axis(index="meter", columns="time").stack().rename("kwh")


@pytest.mark.parametrize(
    "frame",
    [WIDE, pl.DataFrame(KWH, list(map(str, WIDE.columns)), orient="row"), SERIES],
    ids=["pandas", "polars", "series"],
)
def test_a_frame_is_read_on_the_clock_of_its_own_stamps(frame):
    expected = LoadFeatures().fit_transform(read(SERIES.reset_index()))
    np.testing.assert_allclose(LoadFeatures().fit_transform(frame), expected, atol=1e-4)


@pytest.mark.parametrize("late", [0, 30])
def test_times_of_day_as_headers_give_the_interval(late):
    day = pd.DataFrame(KWH[:, :48], columns=[f"{s:%H:%M}" for s in stamps(48, start=MONDAY + timedelta(minutes=late))])
    expected = LoadFeatures(interval_minutes=30).fit_transform(KWH[:, :48])
    np.testing.assert_allclose(LoadFeatures().fit_transform(day), expected)


@pytest.mark.parametrize("kept", [np.r_[24:648], np.r_[:48, 96:672]])
def test_headers_that_start_at_noon_or_skip_a_day_are_refused(kept):
    with pytest.raises(InputError, match="evenly from midnight"):
        LoadFeatures().fit(WIDE.iloc[:, kept])
