from datetime import date

import pytest

from loadmesh.analysis.year.calendars import site_calendar
from loadmesh.errors import InputError
from loadmesh.features.site_calendar import Calendar


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-02\n2024-12-25\n",
        '\ufeffHolidays 2024\r\n\r\nname;date\r\n"New year; observed";02.01.2024\r\nChristmas;25.12.2024\r\n;\r\n',
        "# ours\n12/25/2024 Christmas\n1/2/2024 New year\n",
        'date,name\n"Jan 2, 2024",a\n25 December 2024,b\n',
        "2024-01-02, 2024-12-25",
    ],
)
def test_a_file_of_dates_is_read_as_people_write_it(tmp_path, text):
    (path := tmp_path / "days.csv").write_text(text)
    assert site_calendar(Calendar(), str(path)).holidays == (date(2024, 1, 2), date(2024, 12, 25))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("01/02/2024", "which is the day"), ("2024-01-02\nEaster", "line 2"), ("2024-02-30", "line 1"), ("", "no dates")],
)
def test_a_doubtful_file_is_refused(tmp_path, text, cause):
    (path := tmp_path / "days.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        site_calendar(Calendar(), path)


@pytest.mark.parametrize(("region", "cause"), [("days.csv", "neither a file nor a region"), ("GB-XX", "It has ENG")])
def test_an_unknown_region_is_refused(region, cause):
    with pytest.raises(InputError, match=cause):
        site_calendar(Calendar(), region)


def test_a_region_gives_its_holidays_in_any_year():
    off = site_calendar(Calendar(), "gb_eng").is_off(date(2021, 12, 24), 12)
    assert off.nonzero()[0].tolist() == [1, 2, 3, 4, 8, 9, 10]


def test_the_hemisphere_follows_the_zone_or_the_region_unless_it_is_given():
    assert site_calendar(Calendar(), timezone="America/Santiago").hemisphere == "south"
    assert site_calendar(Calendar(), "AU-NSW").hemisphere == "south"
    assert site_calendar(Calendar(), "AU-NSW", "north").hemisphere == "north"
    assert site_calendar(Calendar(hemisphere="south"), timezone="UTC").hemisphere == "south"
