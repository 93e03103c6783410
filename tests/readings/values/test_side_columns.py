import numpy as np
import pyarrow as pa
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from tests.readings.samples import assert_holds, energy, findings, hourly, long_rows, save, stamps


def two_points(path, header, first, second):
    """Each has its own id, and the second starts well after the rows that the layout is told from."""
    kwh = energy(2, 14)
    rows = [f"{row},{first if row.startswith('M0') else second}" for row in long_rows(kwh)]
    return save(path / "a.csv", [f"meter,time,kwh,{header}", *rows]), kwh


@pytest.mark.parametrize("header", ["Målepunktstype", "Type of metering point", "MeteringPointType", "x"])
def test_a_production_point_is_set_aside_and_not_counted_as_consumption(tmp_path, header):
    path, kwh = two_points(tmp_path, header, "E17", "E18")
    load = read(path)
    assert load.excluded == {"M1": "export channel only"}
    assert load.inspection.total_kwh == pytest.approx(kwh[0].sum())


def test_labels_that_were_not_read_are_named_and_the_advice_leads_to_the_right_load(tmp_path):
    path, _ = two_points(tmp_path, "Art", "X7", "Y9")
    assert "'Art' ('X7', 'Y9')" in findings(read(path))["unread_labels"].message
    assert "'Y9'" in findings(read(path, columns={"channel": "Art"}))["unknown_channels"].message
    load = read(path, columns={"channel": "Art"}, channels={"X7": "import", "Y9": "export"})
    assert load.meter_ids == ["M0"]
    assert not {"unread_labels", "unknown_channels"} & findings(load).keys()


def test_a_constant_label_is_not_worth_a_finding(tmp_path):
    assert "unread_labels" not in findings(read(two_points(tmp_path, "Art", "X7", "X7")[0]))


@pytest.mark.parametrize(
    ("header", "good", "flag", "is_gap"),
    [
        ("Status", "Wahrer Wert", "Fehlend", True),
        ("quality", "", "Missing", True),
        ("Qualité", "Valide", "Non valide", True),
        ("数据状态", "正常", "缺失", True),
        ("quality", "Valid", "Missing - estimated", False),
        ("Account status", "Open", "Invalid", False),
    ],
)
def test_a_value_whose_status_says_missing_is_a_gap(tmp_path, header, good, flag, is_gap):
    kwh = energy(1, 14)
    kwh[0, 500:548] = 0
    rows = [f"{row},{flag if value == 0 else good}" for row, value in zip(long_rows(kwh), kwh[0], strict=True)]
    load = read(save(tmp_path / "a.csv", [f"meter,time,kwh,{header}", *rows]))
    assert_holds(load, np.where(is_gap & (kwh == 0), np.nan, kwh))
    assert [f.count for f in load.inspection.findings if f.name == "flagged_missing"] == [48] * is_gap


def test_side_columns_work_in_a_typed_table():
    kwh = energy(1, 14)
    status = np.where(np.arange(672) // 2 == 300, "invalid", "ok")
    table = pa.table({"time": stamps(672), "kwh": kwh[0], "status": status, "CT ratio": [40] * 672})
    assert_holds(read(table, columns={"multiplier": "CT ratio"}), np.where(status == "ok", 40 * kwh, np.nan))


@pytest.mark.parametrize("header", ["综合倍率", "Meter multiplier", "Wandlerfaktor", "Constante"])
def test_a_multiplier_is_pointed_out_and_applied_on_request(tmp_path, header):
    kwh, factors = energy(2, 8, 60), np.array([[1], [40]])
    rows = [
        f"M{meter},2024-01-{15 + day},{factors[meter, 0]},{','.join(map(str, values))}"
        for meter in range(2)
        for day, values in enumerate(kwh[meter].reshape(-1, 24))
    ]
    path = save(tmp_path / "a.csv", [f"id,date,{header},{','.join(f'{h:02}:00' for h in range(24))}", *rows])
    load = read(path)
    assert_holds(load, kwh, 60)
    assert header in findings(load)["multiplier_unused"].message
    assert f"not read: {header!r}" in findings(load)["columns"].message
    load = read(path, columns={"multiplier": header})
    assert_holds(load, kwh * factors, 60)
    assert "multiplier_unused" not in findings(load)


def test_a_placeholder_is_not_multiplied_and_a_lacking_multiplier_is_located(tmp_path):
    kwh = energy(1, 14)
    kwh[0, 10:12] = -9999
    rows = [f"{row},{'' if n in (20, 21) else 40}" for n, row in enumerate(long_rows(kwh))]
    load = read(save(tmp_path / "a.csv", ["meter,time,kwh,k", *rows]), columns={"multiplier": "k"})
    kwh[0, [10, 11, 20, 21]] = np.nan
    np.testing.assert_allclose(load.hourly, 40 * hourly(kwh), rtol=1e-5)
    assert "positive multiplier" in findings(load)["bad_rows"].message


def test_a_named_time_column_of_codes_is_refused_with_a_value_and_the_fix(tmp_path):
    rows = [f"1000 {day}{slot:02} 0.{slot}" for day in (195, 196) for slot in range(1, 49)]
    with pytest.raises(InputError, match=r"'19501', which are not dates or times.*Convert them"):
        read(save(tmp_path / "a.txt", rows), columns={"time": "2"})
