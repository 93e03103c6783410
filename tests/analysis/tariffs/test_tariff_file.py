from datetime import date

import numpy as np
import pytest

from loadmesh.analysis.tariffs.tariff_file import read_tariffs
from loadmesh.analysis.tariffs.windows import Window, laid_out
from loadmesh.errors import InputError
from loadmesh.features.site_calendar import Calendar
from tests.data import ROOT

FIRST = '[[tariff]]\nname = "A"\nprice = 0.2\n'


def hours_in_2024(text, **calendar):
    here = Calendar(**calendar)
    return laid_out(Window.parse(text, here).cells, here, date(2024, 1, 1), 366, 24)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("always", 8784),
        ("0-24", 8784),
        ("winter weekdays 16-19", 66 * 3),
        ("Winter, Weekdays, 16 – 19 h", 66 * 3),
        ("december to feb mon-fri 4pm-7pm", 66 * 3),
        ("feb 23:30-06:00", 29 * 6.5),
        ("sat-mon 7-9 17-24", (52 + 52 + 53) * 9),
    ],
)
def test_a_window_has_the_hours_that_its_words_say(text, hours):
    assert hours_in_2024(text).sum() == hours


def test_a_window_follows_the_sites_calendar():
    assert np.array_equal(hours_in_2024("winter", hemisphere="south"), hours_in_2024("jun-aug"))
    assert np.array_equal(hours_in_2024("weekends", weekend=("fri", "sat")), hours_in_2024("fri-sat"))
    assert hours_in_2024("weekdays", holidays="GB-ENG").sum() == 24 * (262 - 8)
    assert hours_in_2024("mon-fri", holidays="GB-ENG").sum() == 24 * 262


@pytest.mark.parametrize("text", ["", "wintr", "16", "16-16", "16-25", "4-7pm", "12:60-14", "ma"])
def test_a_doubtful_window_is_refused(text):
    with pytest.raises(ValueError, match="Write months, days and hours"):
        Window.parse(text, Calendar())


def test_the_narrower_rate_holds_in_any_order():
    rates = [{"when": "weekends", "price": 2}, {"when": "23-7", "price": 3}, {"when": "weekends 23-7", "price": 4}]
    for order in (rates, rates[::-1]):
        (tariff,) = read_tariffs({"tariff": [{"name": "A", "price": 1, "rates": order}]}, Calendar()).tariff
        friday_and_saturday = laid_out(tariff.prices("price", Calendar()), Calendar(), date(2024, 1, 5), 2, 24)
        assert friday_and_saturday[:, [3, 12]].tolist() == [[3, 1], [4, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"Start each tariff with a line \[\[tariff\]\]"),
        (FIRST.replace("0.2", "0,2"), "line 3.*decimal point"),
        (FIRST.replace("price", "prize"), "tariff 1: there is no key 'prize'. Did you mean price"),
        (FIRST.replace("0.2", "nan"), "tariff 1, price"),
        (FIRST.replace("0.2", "true"), "tariff 1, price: give a number"),
        (FIRST.replace("[[tariff]]", "[tariff]"), "two brackets"),
        (FIRST * 2, "an earlier tariff has that name"),
        (FIRST + "revenue_neutral = true", "it comes first"),
        (FIRST + 'rates = [{ when = "1-2" }]', "tariff 1, rates 1: give it a price"),
        (FIRST + 'demand = [{ when = "peak", price = 1 }]', "tariff 'A': 'peak'"),
        (FIRST + 'rates = [{ when = "weekends", price = 1 }, { when = "23-7", price = 2 }]', "overlap"),
        (FIRST + 'rates = [{ when = "1-2", price = 1 }, { when = "01:00-02:00", price = 2 }]', "overlap"),
    ],
)
def test_a_bad_file_gets_the_place_and_the_fix(tmp_path, text, message):
    (path := tmp_path / "t.toml").write_text(text)
    with pytest.raises(InputError, match=f"t.toml.*{message}"):
        read_tariffs(path, Calendar())


def test_a_file_saved_on_windows_is_the_same(tmp_path):
    example = ROOT / "examples" / "tariffs.toml"
    (path := tmp_path / "t.toml").write_text(example.read_text(), "utf-8-sig", newline="\r\n")
    assert read_tariffs(path, Calendar()) == read_tariffs(example, Calendar())
