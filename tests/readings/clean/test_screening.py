import numpy as np
import pytest

from loadmesh.readings.reader import read
from tests.data import real
from tests.readings.samples import energy, findings, hourly, long_rows, save, save_long

HOUR = np.arange(28 * 48) % 48 // 2


def troubled():
    kwh = energy(10, 28)
    kwh[1] = 0
    kwh[2, 60:] = 0
    kwh[3, 200:] = np.nan
    kwh[4, HOUR == 3] = np.nan
    kwh[5, [100, 700]] = 400, -400
    kwh[6] -= np.where(abs(HOUR - 12) < 4, kwh[6].mean() * 24 / 7, 0)
    kwh[7] *= 1e5
    kwh[8, 500:504] = 12
    kwh[9, :600] = np.nan
    return kwh.round(3)


def test_each_meter_is_used_or_excluded_with_a_reason(tmp_path):
    path = save(tmp_path / "a.csv", ["meter,time,kwh", *long_rows(troubled()), "blank,2024-01-15 00:00,Null"])
    load = read(path)
    assert load.meter_ids == ["M0", "M5", "M6", "M7", "M8", "M9"]
    assert {meter: reason.partition(":")[0] for meter, reason in load.excluded.items()} == {
        "M1": "dead",
        "M2": "nearly vacant",
        "M3": "too little coverage",
        "M4": "too little coverage",
        "blank": "no readings",
    }
    counts = {name: finding.count for name, finding in findings(load).items()}
    assert (
        counts.items()
        >= {"dead_meters": 1, "nearly_vacant": 1, "low_coverage": 2, "spikes": 2, "gaps": 28, "uneven_days": 2}.items()
    )
    assert (load.inspection.meters, load.inspection.usable_meters) == (11, 6)
    assert "M3" in read(path, min_days=4).meter_ids


def test_a_spike_leaves_the_load_but_not_the_total_and_a_sauna_stays(tmp_path):
    kwh = troubled()
    load = read(save_long(tmp_path / "a.csv", kwh))
    assert load.hourly[1].ravel()[50] == pytest.approx(2 * kwh[5, 101])
    np.testing.assert_allclose(load.hourly[2:5], hourly(kwh[6:9]), rtol=1e-5, atol=1e-6)
    assert load.inspection.total_kwh == pytest.approx(np.nansum(kwh.clip(0)))


def test_cleaning_depends_on_neither_scale_nor_other_meters(tmp_path):
    kwh = troubled()
    load = read(save_long(tmp_path / "a.csv", kwh))
    scaled = read(save_long(tmp_path / "b.csv", 20 * kwh))
    assert scaled.excluded == load.excluded
    np.testing.assert_allclose(scaled.hourly, 20 * load.hourly, rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(read(save_long(tmp_path / "c.csv", kwh[5:6])).hourly[0], load.hourly[1])


def test_the_stricter_rule_on_zeros_drops_a_meter_with_three_hours_of_them(tmp_path):
    kwh = energy(2, 28)
    kwh[0, 11:16] = kwh[1, 11:17] = 0
    path = save_long(tmp_path / "a.csv", kwh)
    assert not read(path).excluded
    assert list(read(path, drop_zero_runs=True).excluded) == ["M1"]


def test_the_stricter_rule_on_peaks_replaces_them_by_their_neighbours_mean(tmp_path):
    kwh = energy(1, 28)
    kwh[0, 100:800:100] += 1
    peaks = np.flatnonzero(kwh[0] > np.percentile(kwh, 99.5))
    load = read(save_long(tmp_path / "a.csv", kwh), trim_peaks=True)
    kwh[0, peaks] = (kwh[0, peaks - 1] + kwh[0, peaks + 1]) / 2
    np.testing.assert_allclose(load.hourly, hourly(kwh), rtol=1e-5)
    assert findings(load)["peaks_trimmed"].count == len(peaks) == 7


@pytest.mark.parametrize(
    ("count", "step", "reason"), [(1, 60, "coverage"), (5, 30, "coverage"), (40, 1440, "less often")]
)
def test_a_site_with_no_usable_meter_can_still_be_inspected(tmp_path, count, step, reason):
    kwh = energy()[:, :count]
    load = read(save_long(tmp_path / "a.csv", kwh, step), keep_intervals=True)
    assert (load.meter_ids, len(load.hourly), load.inspection.interval_minutes) == ([], 0, step)
    assert reason in load.excluded["M0"]
    assert load.inspection.total_kwh == pytest.approx(kwh.sum())


@pytest.mark.parametrize("pattern", ["london/london-1.parquet", "swiss/swiss-2.parquet"])
def test_real_load_is_what_pandas_makes_of_it(pattern):
    import pandas as pd

    path = real(pattern)[0]
    load, rows = read(path), pd.read_parquet(path)
    assert sorted([*load.meter_ids, *load.excluded]) == sorted(rows.meter_id.unique())
    means = rows.groupby(["meter_id", rows.timestamp.dt.floor("h")]).kwh.mean().unstack().loc[load.meter_ids]
    expected = means.to_numpy() * 60 / load.inspection.interval_minutes
    np.testing.assert_allclose(load.hourly.reshape(expected.shape), expected, rtol=1e-5, atol=1e-6)
    assert load.hourly.flags.c_contiguous and load.hourly.dtype == np.float32
