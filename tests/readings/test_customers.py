import numpy as np
import pandas as pd
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.customers import read_customers
from loadmesh.readings.formats.text_table import TextTable
from loadmesh.readings.options import ReadOptions
from tests.readings.samples import save


def test_ids_numbers_and_text_are_told_apart(tmp_path):
    lines = [
        "Kunden 2024",
        "",
        "Tarif;Kundennummer;Umsatz;Leistung;PLZ",
        "A;007;1.234,5;3;80331",
        "",
        "B;8;12,25;NA;10115",
        "A;9;1.200;6;20095",
        ";Total;2.446,75;9;",
    ]
    table = read_customers(save(tmp_path / "a.csv", lines))
    assert (table.ids, table.names) == (["007", "8", "9"], ["Umsatz", "Leistung"])
    np.testing.assert_array_equal(table.values, [[1234.5, 3], [12.25, np.nan], [1200, 6]])
    assert table.text == {"Tarif": ["A", "B", "A"], "PLZ": ["80331", "10115", "20095"]}


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_every_format_gives_the_same_table(tmp_path, name):
    frame = pd.DataFrame(
        {
            "customer_id": range(100, 700),
            "monthly_spend": np.arange(600) / 8,
            "household_size": np.arange(600) % 5,
            "group": ["x", "y"] * 300,
        }
    )
    getattr(frame, {"a.csv": "to_csv", "a.parquet": "to_parquet", "a.xlsx": "to_excel"}[name])(
        tmp_path / name, index=False
    )
    table = read_customers(tmp_path / name)
    assert (table.ids, table.text) == (frame.customer_id.astype(str).tolist(), {"group": frame.group.tolist()})
    np.testing.assert_array_equal(table.values, frame[["monthly_spend", "household_size"]])


def test_a_table_of_text_alone_is_read(tmp_path):
    table = read_customers(save(tmp_path / "a.csv", ["LCLid,Acorn", "MAC1,Affluent", "MAC2,Adversity"]))
    assert (table.ids, table.values.shape, table.text) == (
        ["MAC1", "MAC2"],
        (2, 0),
        {"Acorn": ["Affluent", "Adversity"]},
    )


def test_with_no_id_column_rows_are_numbered_unless_one_is_named(tmp_path):
    path = save(tmp_path / "a.csv", ["x,y", "11,0.5", "12,0.7", "13,0.1"])
    assert read_customers(path).ids == ["1", "2", "3"]
    assert read_customers(path, ReadOptions(columns={"meter": "x"})).ids == ["11", "12", "13"]


def test_a_spoilt_number_is_located_and_a_repeated_customer_refused(tmp_path):
    lines = ["meter_id,spend", *(f"c{n},{n}.5" for n in range(20))]
    table = read_customers(save(tmp_path / "a.csv", [*lines, "c20,#REF!"]))
    assert np.isnan(table.values[20, 0]) and "line 22" in table.findings[0].message
    with pytest.raises(InputError, match="'c3' has several rows"):
        read_customers(save(tmp_path / "a.csv", [*lines, "c3,1"]))


def test_repeated_ids_are_refused_before_the_rest_of_the_file_is_read(tmp_path, monkeypatch):
    taken, blocks = [], TextTable.blocks

    def counted(*arguments):
        for make in blocks(*arguments):
            taken.append(make)
            yield make

    monkeypatch.setattr(TextTable, "blocks", counted)
    path = tmp_path / "a.csv"
    path.write_text("meter_id,slot,kwh\n" + "A,1,0.25\nB,1,0.50\n" * 1_000_000)
    with pytest.raises(InputError, match="'A' has several rows"):
        read_customers(path)
    assert len(taken) == 1


def test_numbered_codes_with_a_few_lettered_ones_are_text(tmp_path):
    codes = ["NSP7", *["10", "20", "30"] * 20, "NSP7"]
    lines = ["meter_id,tariff,spend", *(f"c{n},{code},{n}.5" for n, code in enumerate(codes))]
    table = read_customers(save(tmp_path / "a.csv", lines))
    assert (table.names, table.text) == (["spend"], {"tariff": codes})


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
def test_a_column_that_begins_blank_is_told_by_its_later_cells(tmp_path, kind):
    frame = pd.DataFrame({"meter_id": [f"M{number}" for number in range(3003)], "feeder": "F", "notes": None})
    frame.loc[3000:, ["annual_kwh"]] = [[2500.5], [3100], [900]]
    frame.loc[3000:, ["area"]] = [["007"], ["008"], ["011"]]
    path = tmp_path / f"a.{kind}"
    if kind != "frame":
        getattr(frame, f"to_{kind}")(path, index=False)
    table = read_customers(frame if kind == "frame" else path)
    assert (table.names, list(table.text)) == (["annual_kwh"], ["feeder", "notes", "area"])
    np.testing.assert_array_equal(table.values[2999:, 0], [np.nan, 2500.5, 3100, 900])
