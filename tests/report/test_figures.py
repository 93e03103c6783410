"""No table, chart or headline figure of a report goes without being worked out again."""

from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import loadmesh
from loadmesh.analysis.clustering import cluster
from loadmesh.analysis.labels import label_load
from loadmesh.analysis.points.customer_points import customer_points
from loadmesh.analysis.points.days import day_points
from loadmesh.analysis.points.reading import PointSettings, read_points
from loadmesh.features.site_calendar import Calendar
from loadmesh.model.fit_settings import FitSettings
from loadmesh.readings.options import ReadOptions
from loadmesh.report.federation import federation_report
from loadmesh.report.site import site_report
from tests import data
from tests.analysis.samples import COLUMNS, customer_rows, write_rows
from tests.in_memory import Federation, profiles_of
from tests.report.made import ALONE, SUMMARY, charts, load_of, saved_tables
from tests.report.recomputed import Audit, close, weeks_of
from tests.synthetic import hourly_load


def sunny(seed=0, count=300):
    hourly, rng = hourly_load(count, seed)[0], np.random.default_rng(seed)
    sun = np.exp(-0.5 * ((np.arange(24) - 12) / 2.4) ** 2) * rng.uniform(0.3, 1, (14, 1))
    hourly[:200] -= rng.uniform(3, 12, (200, 1, 1)) * hourly[:200].mean(axis=(1, 2), keepdims=True) * sun
    return load_of(hourly)


def halves(model, load):
    days = load.hourly.shape[1] // 2
    parts = load.hourly[:, :days], load.hourly[:, days:]
    both = np.all([(~np.isnan(part)).any(axis=1).all(axis=1) & (np.nansum(abs(part), (1, 2)) > 0) for part in parts], 0)
    firsts, ids = (load.first_day, load.first_day + timedelta(days)), np.array(load.meter_ids)[both].tolist()
    loads = (
        replace(load, meter_ids=ids, hourly=part[both], first_day=first)
        for part, first in zip(parts, firsts, strict=True)
    )
    return [label_load(model, half).segments for half in loads]


@pytest.mark.parametrize(("city", "k"), [("london", 4), ("swiss", 12), ("sunny", 6)])
def test_one_sites_customers(city, k):
    load = sunny() if city == "sunny" else loadmesh.read(data.real(city)[0])
    settings = FitSettings(k=k)
    labels = cluster(customer_points([load], settings.features, Calendar()), settings)
    audit = Audit(site_report(city, labels, load, ALONE, None), labels)
    audit.indices(load, audit.customers(load))
    audit.evidence(audit.geometry("customers"), halves(labels.model, load))
    assert audit.unchecked() == []
    assert (min(map(float, audit.glance.get("Net kWh a day", [0]))) < 0) == (city == "sunny")


@pytest.mark.parametrize("city", ["london", "sunny"])
def test_meter_days(city):
    load = sunny() if city == "sunny" else data.loads("london")["london-1"]
    load = load_of(load.hourly[160:240])
    settings = FitSettings(k=5)
    labels = cluster(day_points(load, settings.features, "relative"), settings)
    audit = Audit(site_report(city, labels, load, ALONE, None), labels)
    days, meters = [date.fromisoformat(day) for day in labels.days], np.array(labels.meter_ids)
    kw = load.hourly[[load.meter_ids.index(meter) for meter in meters], [(day - load.first_day).days for day in days]]
    sizes = np.abs(kw).mean(axis=1)
    ranked = {meter: np.sort(sizes[(meters == meter) & (sizes > 0)]) for meter in set(meters)}
    full = np.array([ranked[meter][3 * len(ranked[meter]) // 4] for meter in meters])
    audit.sizes("meter-days")
    audit.curves((kw / full[:, None]).clip(-24, 24), kw, "peak")
    audit.crossed("Segments by Weekday", "Weekday", [f"{day:%A}" for day in days])
    audit.crossed("Segments by Month", "Month", [f"{day:%Y-%m}" for day in days])
    audit.evidence(audit.geometry("meter-days"))
    audit.figure(-1, "days set aside", len(labels.excluded_days))
    audit.reading(load)
    assert audit.unchecked() == []


def test_a_table(tmp_path):
    rows, _ = customer_rows()
    points = read_points([str(write_rows(tmp_path / "table.csv", rows))], ReadOptions(), PointSettings())
    labels = cluster(points, FitSettings(k=3, solver="minmax"))
    audit = Audit(site_report("table", labels, None, ALONE, None), labels)
    values = np.array([row[2:] for row in rows[1:]], float)
    means, table = audit.by_segment(values), audit.table("Column means")
    close([table[name] for name in COLUMNS], means.T, 0)
    audit.sizes("rows")
    for i, name in enumerate(audit.names):
        bars = audit.charts.pop(f"{name}: against the average row")["series"][0]["values"]
        close(bars, (means[i] - values.mean(axis=0)) / values.std(axis=0), 0.006)
        for column, mean in zip(COLUMNS, means[i], strict=True):
            audit.figure(i + 1, f"mean {column}", mean)
    audit.evidence(audit.geometry("rows"))
    assert "Not used: 'region'" in " ".join(audit.table("Findings")["Finding"])
    assert audit.unchecked() == []


@cache
def london(**options):
    """A federation's model, with the readings and labels of all its sites together."""
    model = Federation(map(profiles_of, data.loads("london").values())).fit(k=4, **options)
    model, load = model.model_copy(update={"version": 3}), loadmesh.read(data.real("london")[0])
    return model, load, label_load(model, load)


@pytest.mark.parametrize("site", ["swiss-1", "swiss-2", "swiss-3", "swiss-4"])
def test_a_site_from_another_country_under_a_private_model(site):
    (model, *_), load, rng = london(), data.loads("swiss")[site], np.random.default_rng(0)
    labels = label_load(model, load)
    previous = np.where(rng.random(len(load.meter_ids)) < 0.2, (labels.segments + 1) % 4, labels.segments)
    labels = replace(labels, previous=previous, local=rng.integers(3, size=len(previous)))
    audit = Audit(site_report(site, labels, load, SUMMARY, None), labels)
    audit.figures.pop()  # the federation's traffic
    audit.customers(load)
    close(audit.glance["Share in the federation"], [s.customers / model.customers for s in model.segments])
    distances, moved = audit.geometry("customers"), np.flatnonzero(previous != labels.segments)
    audit.crossed("From where to where", "Earlier segment", [f"{i} {audit.names[i]}" for i in previous])
    audit.quoted(r"(\d+) of (\d+) customers here", len(moved), len(previous))
    closer = np.sort(1 - distances.min(axis=1)[moved] / distances[moved, previous[moved]])[::-1]
    close(audit.table("Who clearly moved")["Closer by"], closer[closer >= 0.2])
    audit.crossed("This site's own clusters against the shared segments", "Own cluster", labels.local.astype(str))
    audit.quoted(r"Rand index is (\S+), where 1", adjusted_rand_score(labels.local, labels.segments))
    audit.quoted(r"a label has a (\S+) chance", labels.confidence.mean())
    federations = {*charts(page := federation_report(model, SUMMARY)), *saved_tables(page)}
    assert set(audit.unchecked()) <= federations - {"The segments at a glance"}


def test_a_federation_with_no_noise():
    model, load, labels = london(epsilon="off")
    audit, weeks = Audit(federation_report(model, SUMMARY), labels), weeks_of(load)
    glance, level = audit.table("The segments at a glance"), np.nanmean(np.abs(load.hourly), axis=(1, 2))
    close(glance["Customers"], audit.counts)
    np.testing.assert_allclose(np.array(glance["kWh a day"], float), np.exp(audit.by_segment(np.log(24 * level))), 0.01)
    drawn = [one["values"] for one in audit.charts["When each segment uses power"]["series"]]
    close(drawn, 100 * audit.by_segment(weeks), 0.1)
    audit.indices(load, weeks)
    audit.evidence(np.linalg.norm(labels.features[:, None] - model.centres, axis=2), halves(model, load))


def test_a_private_federation_is_within_the_errors_that_it_states():
    model, load, labels = london()
    audit = Audit(federation_report(model, SUMMARY), labels)
    stated = {
        name: np.array(column, float) for name, column in [*audit.table("The errors that the noise leaves").items()][1:]
    }
    drawn = np.array([one["values"] for one in audit.charts["When each segment uses power"]["series"]]) / 100
    # Twice what is stated is four standard deviations, which no seed should pass.
    assert (np.abs(stated["Customers"] - audit.counts) < 2 * stated["±"]).all()
    off = np.abs(drawn - audit.by_segment(weeks_of(load))) / stated["An hour of the curve, ±"][:, None]
    assert 0.1 < np.median(off) < 0.7
    assert "Export, kWh a day" not in audit.table("The segments at a glance")


@pytest.mark.parametrize("epsilon", ["off", 4])
def test_a_federations_exporters_show_a_net_below_zero(epsilon):
    loads = [sunny(seed, 900) for seed in range(3)]
    model = Federation(map(profiles_of, loads)).fit(k=4, epsilon=epsilon).model_copy(update={"version": 1})
    load = load_of(np.concatenate([each.hourly for each in loads]))
    audit = Audit(federation_report(model, SUMMARY), label_load(model, load))
    glance = audit.table("The segments at a glance")
    imported, exported = (24 * (sign * load.hourly).clip(min=0).mean(axis=(1, 2)) for sign in (1, -1))
    typical = np.exp(audit.by_segment(np.log(imported + exported)))
    share = audit.by_segment(exported / (imported + exported))
    shown = np.array([glance[f"{name} kWh a day"] for name in ("Import,", "Export,", "Net")], float)
    close(shown / typical, [1 - share, share, 1 - 2 * share], 0.02 if epsilon == "off" else 0.15)
    assert shown[2].min() < 0
    assert glance["Segment"][shown[2].argmin()] == "Solar export"
