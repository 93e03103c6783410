from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from loadmesh.readings.reader import read
from tests.readings.samples import energy, findings, hourly, save, save_long, stamps


def test_weeks_of_zeros_at_either_end_are_gaps_but_a_holiday_or_shutdown_is_not(tmp_path):
    kwh = energy(5, 120)
    kwh[0, : 110 * 48] = kwh[1, -30 * 48 :] = kwh[2, : 21 * 48] = kwh[3, 40 * 48 : 80 * 48] = kwh[4] = 0
    load = read(save_long(tmp_path / "a.csv", kwh), keep_intervals=True)
    kwh[:2][kwh[:2] == 0] = np.nan
    np.testing.assert_allclose(load.hourly, hourly(kwh[:4]), rtol=1e-5)
    np.testing.assert_allclose(load.intervals.reshape(4, -1), 2 * kwh[:4], rtol=1e-5)
    assert ": 2 (M0, M1)" in findings(load)["not_connected"].message
    assert load.excluded["M4"].startswith("dead")


def test_weeks_of_zeros_stay_load_on_request(tmp_path):
    kwh = energy(2, 60)
    kwh[0, : 30 * 48] = kwh[1, -30 * 48 :] = 0
    load = read(save_long(tmp_path / "a.csv", kwh), keep_zeros=True)
    np.testing.assert_allclose(load.hourly, hourly(kwh), rtol=1e-5)
    assert "not_connected" not in findings(load)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M%z"])
@pytest.mark.parametrize("zone", ["Europe/Oslo", "Europe/London", "America/Chicago"])
@pytest.mark.parametrize("lost", [0, 3])
def test_the_hour_that_clocks_skip_is_not_missing(tmp_path, form, zone, lost):
    times = [t.astimezone(ZoneInfo(zone)) for t in stamps(35 * 24, 60, datetime(2024, 3, 1, tzinfo=UTC))]
    rows = [f"{meter},{time:{form}},0.{n % 7 + 1}" for meter in "AB" for n, time in enumerate(times)]
    del rows[100 : 100 + lost]
    gaps = findings(read(save(tmp_path / "a.csv", ["meter,start,kwh", *rows]))).get("gaps")
    assert (gaps.count if gaps else 0) == lost


def test_days_of_zeros_that_end_a_steady_meter_are_not_yet_published(tmp_path):
    kwh = energy(2, 14)
    kwh[:, -2 * 48 :] = kwh[1, :60] = kwh[1, 200:260] = 0
    load = read(save_long(tmp_path / "a.csv", kwh))
    kwh[0, -2 * 48 :] = np.nan
    np.testing.assert_allclose(load.hourly, hourly(kwh), rtol=1e-5)


@pytest.mark.parametrize("hours", [1, 5, 60])
def test_a_register_that_stalls_and_catches_up_leaves_a_gap_and_a_power_cut_does_not(tmp_path, hours):
    kwh = 0.5 + energy(1, 14, 60) / 4
    kwh[0, 200 : 200 + hours] = 0
    register = (5000 + np.cumsum([0, *kwh[0]])).round(3)
    register[51 : 51 + hours] = register[50]
    load = read(save_long(tmp_path / "a.csv", register[None], 60))
    assert (findings(load)["register_stalls"].count, load.inspection.total_kwh) == (
        hours,
        pytest.approx(kwh.sum(), abs=0.01),
    )
    kwh[0, 50 : 51 + hours] = np.nan
    np.testing.assert_allclose(load.hourly, hourly(kwh, 60), atol=2e-3)
