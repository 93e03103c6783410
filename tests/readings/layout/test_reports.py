"""Tables laid out for the eye: subtotals, cells written once, and one table below another."""

import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.formats import text_table
from loadmesh.readings.reader import read
from tests.readings.samples import assert_holds, energy, findings, long_rows, save, stamps

KWH = energy(2, 10)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_table, "BLOCK_BYTES", 5000)


@pytest.mark.parametrize(
    "footer",
    [
        "{id},{d:%F},{v}",
        "{id},{d:%F} 00:00:00,{v}",
        "{id},{d:%F} 23:59,{v}",
        "{id},Summe {d:%F},{v}",
        "{id},Kokku,{v}",
        ",{d:%F} 00:00,{v}",
        "Kokku,,{v}",
    ],
)
def test_a_days_total_below_its_readings_is_left_out(tmp_path, footer):
    rows, lines = long_rows(KWH), ["meter,time,kwh"]
    for n, day in enumerate(KWH.reshape(-1, 48)):
        total = footer.format(id=f"M{n // 10}", d=stamps(10, 1440)[n % 10], v=round(day.sum(), 3))
        lines += [*rows[48 * n : 48 * n + 48], total]
    load = read(save(tmp_path / "a.csv", lines))
    assert_holds(load, KWH)
    assert (load.inspection.total_kwh, findings(load)["summary_rows"].count) == (pytest.approx(KWH.sum()), 20)


@pytest.mark.parametrize("total", ["2024-01-15,,{}", "2024-01-15,Total,{}", "Total,,{}"])
def test_a_total_above_the_readings_or_at_the_very_end_is_left_out(tmp_path, total):
    rows, total = long_rows(KWH[:1], form="{s:%F,%H:%M},{v}"), total.format(KWH[0].sum())
    for lines in ([total, *rows], [*rows, total]):
        load = read(save(tmp_path / "a.csv", ["date,time,kwh", *lines]))
        assert load.inspection.total_kwh == pytest.approx(KWH[0].sum())


def test_a_date_alone_is_midnight_where_midnight_is_never_written(tmp_path):
    rows = [row.replace(" 00:00:00", "") for row in long_rows(KWH)]
    assert_holds(read(save(tmp_path / "a.csv", ["meter,time,kwh", *rows])), KWH)


def once(rows, places):
    """As a pivot table shows them."""
    above = [""] * 9
    for cells in (row.split(",") for row in rows):
        yield ",".join("" if n in places and cell == above[n] else cell for n, cell in enumerate(cells))
        above = cells


@pytest.mark.parametrize("places", [[0], [1], [4], [0, 1, 4]], ids=str)
def test_an_id_date_or_unit_that_is_written_once_holds_for_the_rows_below(tmp_path, places):
    rows = long_rows(KWH[:1], form="M0,{s:%F,%H:%M},{wh},Wh") + long_rows(KWH[1:], form="M1,{s:%F,%H:%M},{v},kWh")
    assert_holds(read(save(tmp_path / "a.csv", ["meter,date,time,value,unit", *once(rows, places)])), KWH)


def test_a_label_that_marks_the_exceptions_is_not_carried_down(tmp_path):
    rows = long_rows(KWH, form="{id},{s},Generation,0.01\n{id},{s},,{v}")
    assert_holds(read(save(tmp_path / "a.csv", ["meter,time,channel,kwh", *rows])), KWH - 0.01)


def test_a_few_blank_units_are_those_of_the_other_rows(tmp_path):
    rows = [row + "Wh" * (n % 9 > 0) for n, row in enumerate(long_rows(KWH, form="{id},{s},{wh},"))]
    assert_holds(read(save(tmp_path / "a.csv", ["meter,time,value,unit", *rows])), KWH)


@pytest.mark.parametrize("heading", ["{:%d/%m/%Y},", "Datum: {:%d.%m.%Y}", "{:%A %d %B %Y},", ""])
@pytest.mark.parametrize("form", ["{s:%H:%M},{v}", "{e:%T},{v}"])
def test_a_date_above_its_times_dates_them(tmp_path, heading, form):
    rows, lines = long_rows(KWH[:1], form=form), ["time,kwh"]
    for n, day in enumerate(stamps(10, 1440)):
        first, *rest = rows[48 * n : 48 * n + 48]
        lines += [heading.format(day), first, *rest] if heading else [f"{day:%F} {first}", *rest]
    assert_holds(read(save(tmp_path / "a.csv", lines)), KWH[:1])


@pytest.mark.parametrize(
    "heading",
    [
        ["", "Meter: {}", "time,kwh"],
        ["Zählpunkt,{}", "Zeitraum,15.01.2024 - 24.01.2024", "", "time,kwh"],
        ["{}", "time,kwh"],
        ["Data export", "Meter no.:\xa0{},checked", "Exported: 2024-02-01", "time,kwh"],
        ["time,kwh", "Compteur {}"],
    ],
    ids=str,
)
def test_stacked_tables_are_read_under_their_headings(tmp_path, heading):
    lines = []
    for name, kwh in zip(("A77", "B88"), KWH, strict=True):
        lines += [line.format(name) for line in heading] + long_rows([kwh], form="{s},{v}") + [f"Total,{kwh.sum()}"]
    load = read(save(tmp_path / "a.csv", lines))
    assert load.meter_ids == ["A77", "B88"]
    assert_holds(load, KWH)


def test_stacked_tables_may_be_directions_or_pages(tmp_path):
    into, out = (long_rows([kwh], form="{s},{v}") for kwh in KWH)
    lines = ["Import", "time,kwh", *into, "", "Export", "time,kwh", *out]
    assert_holds(read(save(tmp_path / "a.csv", lines)), KWH[:1] - KWH[1:])
    lines = ["Meter: 7", "Page 1", "time,kwh", *into[:200], "Meter: 7", "Page 2", "time,kwh", *into[200:]]
    assert read(save(tmp_path / "a.csv", lines)).meter_ids == ["a"]
    lines = [
        "time,kwh",
        *into[:450],
        "time,Wh",
        *long_rows(np.where(np.arange(480) < 450, np.nan, KWH[:1]), form="{s},{wh}"),
    ]
    with pytest.raises(InputError, match="several tables with different headers"):
        read(save(tmp_path / "a.csv", lines))


def test_a_bad_row_of_a_report_is_located_in_the_file(tmp_path):
    rows = list(once(long_rows(KWH, form="{id},{s},{v}"), [0]))
    rows[700] = ",2024-01-19 14:00,oops"
    assert "line 703" in findings(read(save(tmp_path / "a.csv", ["", "meter,time,kwh", *rows])))["bad_rows"].message
