import re
from dataclasses import replace

import numpy as np
import pytest

from loadmesh.analysis.labels import label_load
from loadmesh.privacy.accounting import DELTA, rho_for
from loadmesh.privacy.ledger import Charge, Ledger, Limits
from loadmesh.report.page.blocks import SAVED_ROWS
from tests.report.made import load_of, report_of, saved_tables, shared_model, words
from tests.synthetic import hourly_load


@pytest.fixture
def hourly():
    return hourly_load(120, seed=7)[0]


def column(rows, name, kind=str):
    return [kind(row[name]) for row in rows]


def test_energy_and_peak_are_exact_despite_gaps_and_export(hourly):
    hourly[3, 2:4] = np.nan
    hourly[5, :, 10:15] -= 30
    labels = label_load(shared_model(), load := load_of(hourly))
    tables = saved_tables(report_of(load, labels))
    hours = np.nan_to_num(hourly).reshape(len(hourly), -1).astype(float)
    peak = hours[:, hours.sum(axis=0).argmax()]
    rows = tables["Energy and peak by segment"]
    assert column(rows, "Net, kWh", float) == pytest.approx(np.bincount(labels.segments, hours.sum(axis=1)))
    assert column(rows, "kW at the peak", float) == pytest.approx(np.bincount(labels.segments, peak), abs=1e-3)
    assert column(tables["Largest loads at the peak"], "Meter")[:20] == [f"meter-{i}" for i in np.argsort(-peak)[:20]]
    assert np.isnan(load.hourly[3, 2:4]).all()


def test_vacancies_are_those_that_use_next_to_nothing_or_have_stopped(hourly):
    hourly[10] *= 0.01
    hourly[20, 7:] *= 0.1
    hourly[30, 7:] = np.nan
    assert column(saved_tables(report_of(load_of(hourly)))["Likely vacancies"], "Meter") == ["meter-10", "meter-20"]


def test_an_odd_customer_fits_no_segment(hourly):
    hourly[40, :, 14] *= 60
    load = load_of(hourly)
    assert column(saved_tables(report_of(load))["Those that fit no segment"], "Meter") == ["meter-40"]
    labels = label_load(shared_model().model_copy(update={"radius": 0.2, "reach": None}), load)
    listed = saved_tables(report_of(load, labels))["Those that fit no segment"]
    assert len(listed) == labels.columns()["unmatched"].sum() > 1


def test_only_those_who_moved_by_a_real_margin_are_listed(hourly):
    labels = label_load(model := shared_model(), load := load_of(hourly))
    previous, features, distance = labels.segments.copy(), labels.features.copy(), labels.distance.copy()
    previous[:2] = (previous[:2] + 1) % model.k
    previous[2:4] = -1, model.k
    features[1] = 0.52 * model.centres[labels.segments[1]] + 0.48 * model.centres[previous[1]]
    distance[1] = np.linalg.norm(features[1] - model.centres[labels.segments[1]])
    report = report_of(load, replace(labels, previous=previous, features=features, distance=distance))
    (moved,) = saved_tables(report)["Who clearly moved"]
    assert (moved["Meter"], moved["From"]) == ("meter-0", model.segments[previous[0]].name)
    assert "3 of 119 customers here (3%) are now in another segment. Another 1 had none." in words(report)


def test_a_segment_may_have_no_customer_here(hourly):
    own = label_load(shared_model(), load_of(hourly)).segments == 1
    rows = saved_tables(report_of(load_of(hourly[own])))["The segments at a glance"]
    assert column(rows, "Customers", int) == [0, own.sum(), 0, 0, 0]


def test_saved_tables_hold_no_formula(hourly):
    ids = [f"=SUM({i})" for i in range(len(hourly))]
    tables = saved_tables(report_of(load_of(hourly, ids, {"@cmd": "no readings"})))
    assert set(column(tables["Largest loads at the peak"], "Meter")) == {f"'{meter}" for meter in ids}
    assert column(tables["Set aside"], "Id") == ["'@cmd"]


def test_attributes_are_crossed_with_segments(hourly, tmp_path):
    labels = label_load(model := shared_model(), load := load_of(hourly))
    lines = [f"meter-{i},{'night' if s == 1 else 'flat'},{i},Street {i}" for i, s in enumerate(labels.segments[:100])]
    (path := tmp_path / "crm.csv").write_text("\n".join(["meter_id,tariff,area,address", *lines[::-1], "x,flat,1,y"]))
    report = report_of(load, labels, path)
    tables = saved_tables(report)
    shares = {row["tariff"]: float(row[model.segments[1].name]) for row in tables["Segments by tariff"]}
    assert (shares["night"], shares["flat"]) == (1, 0)
    assert column(tables["Segments by area"], "Customers", int) == [25, 25, 25, 25, 100]
    assert "covers 100 of 120" in words(report) and "Not shown: address" in words(report)


@pytest.mark.parametrize("content", [None, b"", b"\x00\xff\x13" * 50, b"meter_id,tariff\nother,flat\nmore,flat\n"])
def test_a_bad_attributes_file_costs_only_its_section(hourly, tmp_path, content):
    path = tmp_path / "crm.csv"
    if content is not None:
        path.write_bytes(content)
    said = words(report_of(load_of(hourly), attributes=path))
    assert "could not be used" in said and "crm.csv" in said and "Likely vacancies" in said


def test_a_million_customers_take_under_5_mb(hourly):
    labels = label_load(shared_model(), load_of(hourly))
    rng = np.random.default_rng(0)
    rows = rng.integers(len(hourly), size=1_000_000)
    ids = [f"CH10049012345{row:020d}" for row in range(len(rows))]
    one_day = hourly[rows, :1]
    one_day[:5000] *= 0.001
    many = replace(
        labels,
        meter_ids=ids,
        features=labels.features.astype(np.float32)[rows],
        segments=labels.segments[rows],
        distance=rng.lognormal(-2, 1, len(rows)),
        margin=labels.margin[rows],
        weeks=labels.weeks[rows],
        previous=rng.integers(5, size=len(rows)),
        excluded=dict.fromkeys(ids[:5000], "no readings"),
    )
    report = report_of(load_of(one_day, ids), many)
    assert sum(len(table) == SAVED_ROWS for table in saved_tables(report).values()) == 6
    assert len(report.encode()) < 5_000_000


def test_it_gives_the_budget_that_is_spent_and_left(hourly):
    ledger = Ledger().charged(b"key", Charge(run=1, time=0, rho=rho_for(4, DELTA)))
    labels = replace(label_load(shared_model(), load := load_of(hourly)), standing=ledger.standing(Limits(), 1))
    said = words(report_of(load, labels))
    assert re.search(r"ε = 4 had been spent in 365 days, which is 20% of the budget of ε = 10 .* at ε = 8.7", said)


def test_small_values_are_saved_and_shown(hourly):
    report = report_of(load_of(hourly * 1e-7))
    saved = column(saved_tables(report)["Largest loads at the peak"], "kW", float)
    hours = hourly.reshape(len(hourly), -1) * 1e-7
    assert saved == pytest.approx(np.sort(hours[:, hours.sum(axis=0).argmax()])[::-1], rel=1e-6, abs=0)
    assert not re.search(r" 0\.0+ ", words(report))
