from datetime import date

import numpy as np
import pytest

from loadmesh.federation.period import is_out_of_season, month_number, months_used, period_of
from tests.in_memory import Federation, labels_of
from tests.synthetic import hourly_load, profiles

LOADS = [hourly_load(500, seed)[0] for seed in range(4)]


def next_month(noise, cars):
    rng, charging = np.random.default_rng(noise), (np.arange(500) < cars * 500)[:, None, None] & (np.arange(24) < 4)
    return [profiles(load * rng.lognormal(0, 0.1, load.shape) + 7 * charging) for load in LOADS]


@pytest.mark.parametrize("noise", range(3))
@pytest.mark.parametrize(("cars", "advised"), [(0, False), (1 / 3, True)])
def test_an_update_keeps_the_segments_counts_who_moved_and_advises_a_refit_when_due(noise, cars, advised):
    before = Federation(map(profiles, LOADS), noise).fit(k=5)
    was, sites = [labels_of(before, profiles(load)) for load in LOADS], next_month(noise, cars)
    after = Federation(sites, noise + 10).stage("update", before, lambda index: {"baseline": was[index]})
    now = np.concatenate([labels_of(after, site) for site in sites])
    assert [segment.name for segment in after.segments] == [segment.name for segment in before.segments]
    assert after.lineage == before.lineage and not np.array_equal(after.centres, before.centres)
    for segment, count in zip(after.segments, np.bincount(now), strict=True):
        assert abs(segment.customers - count) < 4 * segment.customers_error
    assert abs(after.changes.moved - np.mean(now != np.concatenate(was))) < 4 * after.changes.moved_error
    assert after.changes.refit_advised == advised


def test_the_default_period_is_the_latest_twelve_months():
    months = [month_number(date(year, month, 1)) for year in (2023, 2024) for month in range(1, 13)][:-3]
    assert str(period_of(months_used(months, None, None), None, None)) == "October 2023 to September 2024"
    start, end = date(2023, 2, 10), date(2024, 5, 20)
    assert str(period_of(months_used(months, start, end), start, end)) == "2023-02-10 to 2024-05-20"
    assert months_used(months, date(2030, 1, 1), None) == []


def test_a_season_is_judged_by_the_calendar_month_whatever_the_year():
    winter, summer, year = [0, 1], [6, 7], range(12)
    assert is_out_of_season(summer, [winter, winter]) and not is_out_of_season(winter, [winter, summer])
    assert not any(is_out_of_season(own, [winter] * 3) for own in (year, [11], [24, 25]))
