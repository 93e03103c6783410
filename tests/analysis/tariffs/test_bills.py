from datetime import UTC, date, datetime

import numpy as np
import pytest

import loadmesh
from tests.analysis.commands import run
from tests.analysis.tariffs.naive import TARIFF, as_table, half_hours, naive_bills
from tests.data import ROOT
from tests.report.browser import blank_charts, chromium, overflows, watched_page
from tests.services import rows

FLAT = {"name": "Flat", "price": 0.3, "standing_charge": 0.4}
STAMPS = {
    "offsets": (datetime.isoformat, {}),
    "local clock": (lambda start: f"{start:%Y-%m-%d %H:%M}", {}),
    "utc": (lambda start: f"{start.astimezone(UTC):%Y-%m-%d %H:%M}", {"utc": True, "timezone": "Europe/London"}),
}


@pytest.mark.parametrize("first", [date(2024, 3, 22), date(2024, 10, 21)], ids=["clocks skip", "clocks go back"])
@pytest.mark.parametrize("stamps", STAMPS)
@pytest.mark.parametrize("signed", [False, True], ids=["import and export", "net"])
def test_bills_agree_to_the_cent_with_a_loop_over_the_readings(model, first, stamps, signed):
    readings, (stamp, options) = half_hours(first), STAMPS[stamps]
    data = as_table(readings, stamp, signed)
    if signed:
        readings = [(meter, start, max(kwh - out, 0), max(out - kwh, 0)) for meter, start, kwh, out in readings]
    bills = model.bills(data, {"tariff": [TARIFF]}, holidays="GB-ENG", **options).by_customer
    assert dict(zip(bills.meter_id, bills.bill, strict=True)) == pytest.approx(naive_bills(readings), abs=0.00501)
    assert (bills.export > 3).sum() == 6


def test_weeks_of_zeros_still_pay_the_standing_charge(model):
    readings = [(m, t, kwh * (t.month == 7), 0.0) for m, t, kwh, _ in half_hours(date(2024, 6, 1), days=44, homes=1)]
    assert model.bills(as_table(readings), {"tariff": [FLAT]}).use.days.tolist() == [44]


def test_a_border_inside_an_interval_divides_its_energy(model, site):
    hourly = loadmesh.read(site).hourly.astype(float)
    night = {"name": "Night", "price": 0, "rates": [{"when": "00:30-02:15", "price": 1}]}
    expected = hourly[:, :, :3].sum(axis=1) @ [0.5, 1, 0.25]
    assert model.bills(site, {"tariff": [night]}).totals[0] == pytest.approx(expected, abs=0.00501)


def test_a_revenue_neutral_tariff_brings_in_the_same_at_the_prices_that_it_reports(model, site):
    bills = model.bills(site, {"tariff": [FLAT, TARIFF | {"revenue_neutral": True}]})
    assert bills.totals[1].sum() == pytest.approx(bills.totals[0].sum(), abs=0.2)
    assert abs(bills.factors[1] - 1) > 0.01
    reported = bills.tariffs[1].model_dump() | {"revenue_neutral": False}
    assert reported["standing_charge"] == TARIFF["standing_charge"]
    assert np.array_equal(model.bills(site, {"tariff": [reported]}).totals[0], bills.totals[1])


def test_night_heating_wins_under_a_night_rate_and_segments_add_up(model, site):
    night = FLAT | {"name": "Night", "rates": [{"when": "0-6", "price": 0.1}]}
    bills = model.bills(site, {"tariff": [FLAT, night]}, revenue_neutral=True)
    segments = bills.by_segment.query("tariff == 'Night'").set_index("segment_name")
    assert segments.winners["Night heating"] == segments.customers["Night heating"] > 0
    assert segments.losers["Daytime business"] == segments.customers["Daytime business"] > 0
    summed = bills.by_customer.query("tariff == 'Night'").groupby("segment_name").change.sum()
    assert segments.revenue_change.to_dict() == pytest.approx(summed.to_dict() | {"All customers": summed.sum()})


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"price": 0.1, "standing_charge": 1000, "revenue_neutral": True}, "standing charge alone"),
        ({"price": 0.1, "demand": [{"price": 1, "minutes": 15}]}, "readings every 60 minutes"),
    ],
)
def test_a_tariff_that_the_data_cannot_serve_is_refused(model, site, second, cause):
    with pytest.raises(loadmesh.InputError, match=cause):
        model.bills(site, {"tariff": [FLAT, {"name": "Other", **second}]})


def test_a_load_that_has_lost_its_half_hours_is_refused(model):
    with pytest.raises(loadmesh.InputError, match="keep_intervals"):
        model.bills(loadmesh.read(as_table(half_hours(date(2024, 5, 6), homes=2))), {"tariff": [FLAT]})


@pytest.mark.parametrize("example", ["tariffs.toml", "demand-tariffs.toml"])
def test_the_command_writes_what_python_gives(model, site, tmp_path, capsys, example):
    tariffs = ROOT / "examples" / example
    run(capsys, "tariff", site.with_name("model.json"), site, "--tariffs", tariffs, "--out", tmp_path)
    assert [float(row["bill"]) for row in rows(tmp_path / "bills.csv")] == list(model.bills(site, tariffs).totals.flat)
    assert len(rows(tmp_path / "segments.csv")) == 3 * (model.k + 1)


def test_the_page_draws_and_a_tariffs_name_stays_text(site, tmp_path, capsys):
    name = "=1+1<img src=x onerror=alert(1)>"
    (tariffs := tmp_path / "t.toml").write_text(
        (ROOT / "examples/tariffs.toml").read_text().replace("Night saver", name)
    )
    run(capsys, "tariff", site.with_name("model.json"), site, "--tariffs", tariffs, "--out", tmp_path)
    assert f"'{name}" in {row["tariff"] for row in rows(tmp_path / "bills.csv")}
    with chromium() as browser:
        page, faults = watched_page(browser, home := (tmp_path / "report.html").as_uri())
        page.goto(home)
        assert name in page.inner_text("nav")
        assert (blank_charts(page), faults, overflows(page)) == ([], [], False)


def test_a_models_own_report_is_never_replaced(site, capsys):
    arguments = site.with_name("model.json"), site, "--tariffs", ROOT / "examples/tariffs.toml", "--out", site.parent
    assert "holds a model" in run(capsys, "tariff", *arguments, status=2).err
