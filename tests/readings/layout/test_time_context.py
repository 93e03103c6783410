from datetime import datetime, timedelta

import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from tests.readings.samples import MONDAY, assert_holds, energy, long_rows, save, stamps

KWH = energy(2, 4)


@pytest.mark.parametrize(
    ("title", "late"),
    [
        ("Stamps mark the END of each interval", 1),
        ("Zeitstempel = Ende der Viertelstunde", 1),
        ("Horodatage en fin de pas", 1),
        ("Times are interval ends and not starts", 1),
        ("Times mark the start of each interval", 0),
        ("Period end: 2024-01-19", 0),
        ("West End branch", 0),
    ],
)
def test_a_title_may_say_which_end_a_stamp_marks(tmp_path, title, late):
    start = MONDAY + timedelta(hours=9)
    rows = long_rows(KWH, start=start, form="{id},{e},{v}" if late else "{id},{s},{v}")
    assert read(save(tmp_path / "a.csv", [title, "meter,time,kwh", *rows])).inspection.first == start


def test_starts_over_whole_utc_days_stay_starts_an_hour_east(tmp_path):
    path = save(tmp_path / "a.csv", ["meter,time,kwh", *long_rows(KWH, 60)])
    assert read(path, utc=True, timezone="Europe/Oslo").inspection.first == MONDAY + timedelta(hours=1)


@pytest.mark.parametrize(
    ("header", "cell", "hours"),
    [
        ("timezone", "-8", -8),
        ("utc_offset_minutes", "330", 5.5),
        ("Poikkeama", "+02:00", 2),
        ("tz", "Asia/Tokyo", 9),
        ("Zeitzone", "UTC+1", 1),
    ],
)
@pytest.mark.parametrize("in_utc", [True, False])
def test_a_column_of_offsets_moves_the_stamps_that_are_in_utc(tmp_path, header, cell, hours, in_utc):
    rows = long_rows(KWH, start=MONDAY - timedelta(hours=hours * in_utc), form="{id},{s},{v}," + cell)
    assert_holds(read(save(tmp_path / "a.csv", [f"meter,time,kwh,{header}", *rows])), KWH)


def test_offsets_that_the_stamps_may_include_are_asked_about(tmp_path):
    start = MONDAY + timedelta(hours=13)
    path = save(tmp_path / "a.csv", ["meter,time,kwh,offset", *long_rows(KWH, start=start, form="{id},{s},{v},-5")])
    with pytest.raises(InputError, match="UTC offsets in 'offset'"):
        read(path)
    assert read(path, utc=True).inspection.first.hour == 8
    assert read(path, columns={"offset": "none"}).inspection.first.hour == 13


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("start,end,kW", "{s},{e},{kw}"),
        ("Datum,von,bis,kWh", "{s:%d.%m.%Y,%H:%M},{e:%H:%M},{v}"),
        ("date,time,kW", "{s:%F,%H:%M}-{e:%H:%M},{kw}"),
        ("start,duration,kW", "{s},{seconds},{kw}"),
        ("Horodate fin,Pas,kW", "{e},PT{minutes}M,{kw}"),
    ],
)
def test_rows_of_mixed_length_each_count_for_their_own(tmp_path, header, form):
    kw, rows = energy(1, 4, 60)[0], []
    for hour, power in zip(stamps(96, 60), kw, strict=True):
        minutes = 60 if hour.hour % 5 in (1, 2) else 15 if hour.hour % 7 == 0 else 30
        for s in stamps(60 // minutes, minutes, hour):
            e, v = s + timedelta(minutes=minutes), power * minutes / 60
            rows.append(form.format(s=s, e=e, kw=power, v=v, minutes=minutes, seconds=60 * minutes))
    load = read(save(tmp_path / "a.csv", [header, *rows]))
    np.testing.assert_allclose(load.hourly.ravel(), kw, rtol=1e-5)
    assert load.inspection.total_kwh == pytest.approx(kw.sum())


@pytest.mark.parametrize("zone", ["Europe/Berlin", None])
@pytest.mark.parametrize("form", ["{id},{s},{v}", "{id},{e},{v}"])
def test_zeros_in_the_hour_that_clocks_skip_are_not_load(tmp_path, zone, form):
    kwh, start = KWH.copy(), datetime(2024, 3, 29)
    kwh[:, 100:102] = 0
    load = read(save(tmp_path / "a.csv", ["meter,time,kwh", *long_rows(kwh, start=start, form=form)]), timezone=zone)
    assert_holds(load, np.where(kwh == 0, np.nan, kwh), start=start)
    assert load.inspection.readings == kwh.size - 4
