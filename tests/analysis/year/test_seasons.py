from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import loadmesh
from loadmesh.analysis.year.calendars import within_season
from loadmesh.readings.options import ReadOptions
from tests.analysis.commands import run
from tests.data import real
from tests.report.made import saved_tables
from tests.year import HEATED, NEW_YEAR, OFFICE, as_readings, write_year, year_of_load


def test_heated_homes_of_both_hemispheres_share_a_segment_named_for_winter(hemispheres, numbers):
    assert len(set(numbers)) == 3
    for labels in hemispheres.labels.values():
        assert labels.segments.tolist() == numbers.tolist() * 20
    assert ["high in winter" in hemispheres.model.segments[i].name for i in numbers] == [False, True, False]


def test_a_few_weeks_get_labels_that_are_sure_only_where_the_week_tells(hemispheres, numbers):
    kw, kinds = year_of_load(60, seed=1)
    year, weeks = (hemispheres.model.classify(as_readings("new", part)) for part in (kw, kw[:, :28]))
    assert year.confidence.min() > 0.9
    assert set(weeks.segments[kinds == OFFICE]) == {numbers[OFFICE]}
    assert weeks.confidence[kinds == OFFICE].min() > 0.9
    assert weeks.confidence[kinds != OFFICE].max() < 0.8


def test_a_swing_is_remembered_and_renewed_from_months_that_come_one_at_a_time(hemispheres, numbers, tmp_path):
    kw, kinds = year_of_load(30, seed=2, days=790)
    load = loadmesh.read(as_readings("own", kw))
    for first, until in [(0, 365), *((day, day + 28) for day in range(365, 760, 28))]:
        part = replace(load, first_day=NEW_YEAR + timedelta(first), hourly=load.hourly[:, first:until])
        assert hemispheres.model.classify(part, tmp_path).segments.tolist() == numbers[kinds].tolist(), first


def test_one_site_gets_the_swing_from_ten_months_and_the_size_on_request(tmp_path, capsys):
    path = write_year(tmp_path, "site", customers=60)
    for last, more, extras in [("09-30", ["--feature", "size_weight=0.2"], ["size"]), ("10-31", [], ["swing"])]:
        run(capsys, "cluster", path, "--to", f"2023-{last}", "--k", 3, "--holidays", "DE", *more, "--out", tmp_path)
        model = loadmesh.Model.load(tmp_path / "model.json")
        assert (list(model.segments[0].indices)[7:], model.settings.features.definition) == (extras, 2)
        assert (model.class_profiles is not None, model.holidays) == (extras == ["swing"], "DE")
    assert set(model.profiles(2030).timestamp.dt.month) == set(range(1, 11))
    assert "Use by season" in saved_tables((tmp_path / "report.html").read_text("utf-8"))
    assert "high in winter" in model.segments[model.classify(path).segments[HEATED]].name


@pytest.mark.parametrize(("own", "asked", "months"), [(None, "winter", [12, 1, 2]), ("1-6", "winter", [1, 2])])
def test_a_runs_season_narrows_the_sites_own(own, asked, months):
    assert within_season(ReadOptions(season=own), asked).months == months
    with pytest.raises(loadmesh.InputError, match="asks for winter"):
        within_season(ReadOptions(season="summer"), asked)


def test_londons_largest_swings_are_in_segments_named_for_it_and_profiles_predict_other_homes():
    from benchmarks.year import CLOCK, errors, part, swings

    homes = loadmesh.read(real("london-2013/*"), **CLOCK)
    order = np.random.default_rng(0).permutation(len(homes.meter_ids))
    sites = {f"site-{i}": part(homes, np.sort(rows)) for i, rows in enumerate(np.array_split(order[900:], 4))}
    model = loadmesh.simulate(sites, holidays="GB-ENG").model.at_site("GB-ENG")
    assert errors(model, part(homes, order[:900]))[0] < 0.06
    names, swing = np.array(model.classify(homes).columns()["segment_name"]), swings(homes)
    assert np.mean(["high in winter" in name for name in names[swing >= np.nanquantile(swing, 0.9)]]) > 0.8
