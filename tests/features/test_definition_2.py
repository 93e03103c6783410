"""Definition 2 is definition 1 with columns added. Stored models label by these values: never edit them."""

import numpy as np

from loadmesh.features.definition import FeatureSettings
from loadmesh.features.profiles import make_profiles
from loadmesh.features.site_calendar import Calendar, months
from loadmesh.features.vectors import vectors
from tests.year import NEW_YEAR


def test_the_size_and_the_swing_follow_the_indices():
    month = months(NEW_YEAR, 365)
    winter, summer = np.isin(month, (11, 0, 1)), np.isin(month, (5, 6, 7))
    days = [1 + winter, 1 + 2 * summer, 1 + 99 * winter, np.where(summer, np.nan, 1), 1 - 2 * summer]
    kw = np.repeat(np.array(days)[:, :, None], 24, axis=2)
    no_days_off = Calendar(weekend=())
    profiles = make_profiles(kw, NEW_YEAR, no_days_off).whole
    settings = FeatureSettings(size_weight=0.2).settled(on_a_year=True)
    found = vectors(profiles, settings)

    assert np.array_equal(found[:, :-2], vectors(profiles, FeatureSettings()))
    np.testing.assert_allclose(found[:, -2], np.log(24 * np.nanmean(np.abs(days), axis=1)), atol=1e-6)
    # ln((2 + 0.05 × 455/365) / (1 + 0.05 × 455/365)), and so on. Only imports count, and 1.3 is the bound.
    np.testing.assert_allclose(found[:, -1], [0.663372, -1.050860, 1.3, np.nan, 1.3], atol=2e-6)
    southern = make_profiles(kw, NEW_YEAR, Calendar(weekend=(), hemisphere="south")).whole
    np.testing.assert_allclose(southern.swing, -found[:, -1], atol=1e-6)


def test_a_holiday_is_a_day_off():
    kw = np.ones((1, 14, 24))
    kw[:, [0, 1, 6, 7, 13]] = 3  # the weekends, and Monday 2 January
    week = make_profiles(kw, NEW_YEAR, Calendar(holidays="GB-ENG")).whole.week[0]
    np.testing.assert_allclose(week[24:] / week[:24], 3, rtol=1e-6)
