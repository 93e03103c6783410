import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from tests.readings.samples import assert_holds, energy, findings, hourly, long_rows, save, save_long, stamps

KWH = energy(2)
HEADER = "meter,time,kwh"


@pytest.mark.parametrize(
    "form",
    [
        "{s:%Y-%m-%dT%H:%M:%S}.000", "{s:%Y/%m/%d %H:%M}", "{s:%d.%m.%Y %H.%M}", "{s:%d/%m/%y %H:%M}", "{s:%Y%m%d%H%M}",
        "{s.month}/{s.day}/{s:%Y %I:%M:%S %p}", "{s:%d-%b-%Y %H:%M}", "{s:%b %d %Y %I:%M%p}", "{s:%Y%m%dT%H%M%S}",
        "{s:%d%b%Y:%H:%M:%S}", "{s.day} janvier 2024 {s:%Hh%M}", "{s:%F %T}-05:00", "{s:%F %T} +0530", "{s:%F %T} CET",
        "{s:%d.%m.%Y %H:%M} - {e:%d.%m.%Y %H:%M}", "{s:%y-%m-%d %H:%M}", "{s:%Y年%m月%d日%H时%M分}", "{e:%F %T}",
        "{s:%d/%m/%Y %H:%M}-{e:%H:%M}", "{s:%F %T} CST", "{s:%FT%H:%M}-06:00", "{s:%Y. %m. %d. %H:%M}",
    ],
)  # fmt: skip
def test_a_stamp_is_read_in_any_usual_spelling(tmp_path, form):
    assert_holds(read(save(tmp_path / "a.csv", [HEADER, *long_rows(KWH, form=f"{{id}},{form},{{v}}")])), KWH)


def test_stamps_a_second_off_are_rounded(tmp_path):
    rows = [
        f"M0,{s + timedelta(seconds=n % 7 - 3)},{v}" for n, (s, v) in enumerate(zip(stamps(144), KWH[0], strict=True))
    ]
    assert_holds(read(save(tmp_path / "a.csv", [HEADER, *rows])), KWH[:1])


def test_the_user_can_say_that_stamps_are_ends(tmp_path):
    load = read(save_long(tmp_path / "a.csv", KWH), stamps="end")
    assert load.inspection.first == datetime(2024, 1, 14, 23, 30)
    assert load.hourly[0, 1, 0] == pytest.approx(KWH[0, 1:3].sum())


def test_ends_are_seen_despite_a_blank_first_value_or_a_chosen_period(tmp_path):
    kwh = energy(1, 20)
    rows = long_rows(kwh, form="{id},{e},{v}")
    path = save(tmp_path / "a.csv", [HEADER, "M0,2024-01-15 00:30:00,", *rows[1:]])
    assert read(path).inspection.first == datetime(2024, 1, 15, 0, 30)
    assert_holds(
        read(path, start="2024-01-24", end="2024-01-25"), kwh[:, 9 * 48 : 11 * 48], start=datetime(2024, 1, 24)
    )


@pytest.mark.parametrize("order", ["%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize("days", [3, 13])
def test_the_whole_file_settles_the_order_of_dates(tmp_path, order, days):
    kwh, start = energy(1, days), datetime(2024, 2, 1)
    rows = long_rows(kwh, start=start, form=f"{{id}},{{s:{order} %H:%M}},{{v}}")
    assert_holds(read(save(tmp_path / "a.csv", [HEADER, *rows])), kwh, start=start)


def test_other_files_or_the_user_settle_a_date_that_one_file_cannot(tmp_path):
    def day_file(day):
        rows = long_rows(energy(1, 1), start=datetime(2024, 2, day), form="{id},{s:%m/%d/%Y %H:%M},{v}")
        return save(tmp_path / f"{day}.csv", [HEADER, *rows])

    with pytest.raises(InputError, match=r"2024-05-02 or 2024-02-05.*date_order="):
        read(day_file(5))
    assert read(day_file(5), date_order="mdy").first_day == date(2024, 2, 5)
    with pytest.raises(InputError, match="do not exist day first"):
        read(day_file(20), date_order="dmy")
    assert read(tmp_path).first_day == date(2024, 2, 5)


def around_change(zone, day, step):
    """Starts and ends, as aware times, of three local days with `day` in the middle; and kWh for each."""
    first, last = (datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)) + timedelta(n) for n in (-1, 2))
    count = round((last.timestamp() - first.timestamp()) / 60 / step)
    edges = [edge.astimezone(ZoneInfo(zone)) for edge in stamps(count + 1, step, first.astimezone(UTC))]
    return edges[:-1], edges[1:], energy(1, 4, step)[0, :count]


def mean_by_clock(starts, kwh, step):
    places = [(s.date() - starts[0].date()).days * 24 + s.hour for s in starts]
    with np.errstate(invalid="ignore"):
        return (np.bincount(places, kwh) / np.bincount(places) * 60 / step).reshape(1, 3, 24)


CHANGES = [
    ("Europe/Madrid", "2023-10-29"), ("Europe/Madrid", "2023-03-26"), ("Europe/London", "2023-10-29"),
    ("Europe/Helsinki", "2023-10-29"), ("America/Chicago", "2023-11-05"), ("Australia/Sydney", "2024-04-07"),
]  # fmt: skip


@pytest.mark.parametrize(("zone", "day"), CHANGES)
@pytest.mark.parametrize("step", [15, 60])
@pytest.mark.parametrize("way", ["clock", "twice", "constant", "offsets", "ends", "utc", "numbered", "day a row"])
def test_a_day_of_23_or_25_hours_keeps_all_its_energy_on_the_local_clock(tmp_path, zone, day, step, way):
    starts, ends, kwh = around_change(zone, day, step)
    kwh = np.where([s.hour < 12 for s in starts], 1, kwh) if way == "constant" else kwh
    by_day = [
        [v for s, v in zip(starts, kwh, strict=True) if s.date() == d] for d in sorted({s.date() for s in starts})
    ]
    dates = [starts[0].date() + timedelta(n) for n in range(3)]
    if way == "numbered":
        lines = [
            "date,period,kwh",
            *(f"{d},{n},{v}" for d, row in zip(dates, by_day, strict=True) for n, v in enumerate(row, 1)),
        ]
    elif way == "day a row":
        lines = ["date," + ",".join(f"{s:%H:%M}" for s in stamps(1440 // step, step))]
        lines += [f"{d}," + ",".join(map(str, row)) for d, row in zip(dates, by_day, strict=True)]
    else:
        times = {"offsets": starts, "ends": ends, "utc": [s.astimezone(UTC) for s in starts]}.get(way)
        rows = [f"{t},{v}" for t, v in zip(times or [s.replace(tzinfo=None) for s in starts], kwh, strict=True)]
        rows *= 1 + (way == "twice")
        lines = ["time,kwh", *random.Random(0).sample(rows, len(rows))]
    needs_zone = way == "utc" or (way in ("numbered", "day a row") and zone in ("Europe/London", "Europe/Helsinki"))
    load = read(save(tmp_path / "a.csv", lines), timezone=zone if needs_zone else None)
    assert load.inspection.total_kwh == pytest.approx(kwh.sum())
    np.testing.assert_allclose(load.hourly, mean_by_clock(starts, kwh, step), rtol=1e-5)
    assert not {"conflicts", "bad_rows"} & set(findings(load))


def test_a_repeated_hour_in_two_overlapping_files_counts_once(tmp_path):
    starts, _, kwh = around_change("Europe/Paris", "2023-10-29", 30)
    rows = [f"7,{s:%F %T},{v}" for s, v in zip(starts, kwh, strict=True)]
    save(tmp_path / "a.csv", [HEADER, *rows[:100]])
    save(tmp_path / "b.csv", [HEADER, *rows[:20:-1]])
    assert read(tmp_path).inspection.total_kwh == pytest.approx(kwh.sum())


def test_duplicates_on_the_day_that_clocks_go_back_are_still_duplicates(tmp_path):
    rows = long_rows(KWH, start=datetime(2023, 10, 28))
    for repeated in (rows, rows[70:72], rows[52:53]):
        load = read(save(tmp_path / "a.csv", [HEADER, *rows, *repeated]))
        assert load.inspection.total_kwh == pytest.approx(KWH.sum())
        assert findings(load)["duplicates"].count == len(repeated)


def test_utc_stamps_name_the_option_that_gives_the_local_clock(tmp_path):
    path = save(tmp_path / "a.csv", [HEADER, *long_rows(KWH, form="{id},{s:%FT%T}Z,{v}")])
    assert "`timezone`" in findings(read(path))["utc"].message
    assert read(path, timezone="Asia/Kolkata").inspection.first == datetime(2024, 1, 15, 5, 30)
    unmarked = save_long(tmp_path / "b.csv", KWH)
    assert read(unmarked, utc=True, timezone="Europe/Rome").inspection.first == datetime(2024, 1, 15, 1)


def test_each_meter_is_read_at_its_own_interval_even_if_that_changes(tmp_path):
    fine = energy(3, 4, 15)
    coarse = hourly(fine, 15).reshape(3, -1).round(3)
    changing = long_rows(coarse[:, :39], 60)[-39:] + long_rows(fine[:, 156:], 15, datetime(2024, 1, 16, 15))[-228:]
    rows = long_rows(fine[:1], 15) + long_rows(coarse[:2], 60)[96:] + changing
    load = read(save(tmp_path / "a.csv", [HEADER, *rows]), keep_intervals=True)
    assert_holds(load, fine, 15)
    assert {"mixed_intervals", "interval_changes"} <= set(findings(load))
    np.testing.assert_allclose(load.intervals[0].ravel(), fine[0] * 4, rtol=1e-6)
    np.testing.assert_allclose(load.intervals[1].ravel(), coarse[1].repeat(4), rtol=1e-6)


def test_missing_quarter_hours_do_not_bias_an_hour(tmp_path):
    kwh = energy(5, 14, 15)
    kwh[np.random.default_rng(1).random(kwh.shape) < 0.2] = np.nan
    kwh[:, ::4] = 0.3
    load = read(save_long(tmp_path / "a.csv", kwh, 15))
    np.testing.assert_allclose(load.hourly, 4 * np.nanmean(kwh.reshape(5, 14, 24, 4), axis=3), rtol=1e-5)


@pytest.mark.parametrize("stamp", ["1970-01-01 00:00", "9999-12-31 00:00", "2000-01-01 00:00", "2024-11-15 00:00"])
def test_a_stray_stamp_is_reported_and_does_not_stretch_the_period(tmp_path, stamp):
    load = read(save(tmp_path / "a.csv", [HEADER, *long_rows(KWH), f"M0,{stamp},0.5"]))
    assert_holds(load, KWH)
    assert stamp[:10] in "".join(finding.message for finding in load.inspection.findings if finding.effect == "warning")


def test_a_period_or_a_season_can_be_chosen(tmp_path):
    kwh = energy(1, 60, 60)
    path = save_long(tmp_path / "a.csv", kwh, 60)
    load = read(path, start="2024-02-01", end="2024-02-10")
    assert_holds(load, kwh[:, 17 * 24 : 27 * 24], 60, datetime(2024, 2, 1))
    assert load.inspection.total_kwh == pytest.approx(kwh[:, 17 * 24 : 27 * 24].sum())
    assert_holds(read(path, season="spring"), kwh[:, 46 * 24 :], 60, datetime(2024, 3, 1))
    assert read(path, season="12-1").hourly.shape == (1, 17, 24)
    for choice in ({"season": "summer"}, {"start": "2025-01-01"}):
        with pytest.raises(InputError, match="from 2024-01-15 to 2024-03-14, but none in the chosen period"):
            read(path, **choice)


def test_files_of_two_kinds_may_differ_in_which_end_they_stamp(tmp_path):
    save_long(tmp_path / "a.csv", KWH[:1])
    save(tmp_path / "b.csv", ["Zähler;Zeit;kWh", *long_rows(KWH[1:], form="N;{e};{v}")])
    assert_holds(read(tmp_path), KWH)
    save(tmp_path / "b.csv", ["meter_id,timestamp,kwh", *long_rows(KWH[1:], form="N,{e},{v}")])
    assert "mixed_stamps" in findings(read(tmp_path))


@pytest.mark.parametrize(
    ("code", "cause"), [("3{s:%d}{n:02}", "'31501', which look like a day's number"), ("{s:%y%m%d%H%M}", "no century")]
)
def test_codes_are_not_taken_for_spreadsheet_days_or_unix_seconds(tmp_path, code, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "a.csv", ["meter,time,kwh", *long_rows(energy(2), form=f"{{id}},{code},{{v}}")]))
