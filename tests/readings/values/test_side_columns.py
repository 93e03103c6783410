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


@pytest.mark.parametrize(
    "header", ["综合倍率", "Meter multiplier", "Wandlerfaktor", "Constante", "CT factor", "Szorzó"]
)
def test_a_multiplier_is_applied_to_the_meters_whose_values_cannot_include_it(tmp_path, header):
    factors = np.array([[1], [40], [200]])
    kwh = (energy(3, 8, 60) * [[1], [1], [200]]).round(3)
    rows = [
        f"M{meter},2024-01-{15 + day},{factors[meter, 0]},{','.join(map(str, values))}"
        for meter in range(3)
        for day, values in enumerate(kwh[meter].reshape(-1, 24))
    ]
    path = save(tmp_path / "a.csv", [f"id,date,{header},{','.join(f'{h:02}:00' for h in range(24))}", *rows])
    load = read(path)
    assert_holds(load, kwh * [[1], [40], [1]], 60)
    assert "M1" in findings(load)["multiplied"].message and "M2" in findings(load)["multiplier_unused"].message
    assert_holds(read(path, columns={"multiplier": "none"}), kwh, 60)
    load = read(path, columns={"multiplier": header})
    assert_holds(load, kwh * factors, 60)
    assert "multiplier_unused" not in findings(load)


def test_two_transformer_ratios_multiply_and_a_power_factor_does_not(tmp_path):
    rows = long_rows(energy(), form="{id},20,{s},{v},0.9,100")
    assert_holds(read(save(tmp_path / "a.csv", ["id,CT ratio,time,kWh,Power factor,VT ratio", *rows])), 2000 * energy())


@pytest.mark.parametrize(("header", "cell"), [("Scale factor", "0.001"), ("powerOfTenMultiplier", "-3")])
def test_a_multiplier_that_the_values_do_not_speak_for_is_asked_about(tmp_path, header, cell):
    with pytest.raises(InputError, match="has a multiplier in"):
        read(save(tmp_path / "a.csv", [f"id,time,value,{header}", *long_rows(energy(), form="{id},{s},{wh}," + cell)]))


@pytest.mark.parametrize(
    ("header", "good", "flag", "zeros", "is_gap"),
    [
        ("has_data", "true", "false", 2, True),
        ("is_missing", "0", "1", 2, True),
        ("Julkaistu", "1", "0", 96, True),
        ("Közzétéve", "igen", "nem", 96, True),
        ("Quality", "A", "N", 96, True),
        ("Status", "1", "8", 96, True),
        ("Quality", "A", "P", 2, False),
        ("is_weekend", "false", "true", 96, False),
    ],
)
def test_zeros_under_a_flag_that_never_has_load_are_gaps(tmp_path, header, good, flag, zeros, is_gap):
    kwh = energy(2, 14)
    kwh[0, 500 : 500 + zeros] = 0
    rows = [f"{flag if value == 0 else good},{row}" for row, value in zip(long_rows(kwh), kwh.ravel(), strict=True)]
    rows[-1] = f"{flag},{rows[-1].partition(',')[2]}"
    load = read(save(tmp_path / "a.csv", [f"{header},meter,time,kwh", *rows]))
    assert_holds(load, np.where(is_gap & (kwh == 0), np.nan, kwh))


@pytest.mark.parametrize(
    ("header", "power", "other"),
    [
        ("Meter kind", "Electric", "Gas"),
        ("Sparte", "Strom", "Wasser"),
        ("Komodita", "Elektřina", "Plyn"),
        ("fuel", "E", "G"),
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_gas_and_water_among_electricity_are_left_out(tmp_path, header, power, other, is_first):
    path, kwh = two_points(tmp_path, header, *([other, power] if is_first else [power, other]))
    load = read(path)
    assert (load.inspection.meters, repr(other) in findings(load)["other_channels"].message) == (1, True)
    assert_holds(load, kwh[[int(is_first)]])


def test_a_home_that_heats_with_gas_still_uses_electricity(tmp_path):
    path, kwh = two_points(tmp_path, "heating", "Electric", "Gas")
    assert_holds(read(path), kwh)


@pytest.mark.parametrize("header", ["Ersatzwert", "Estimated kWh", "Valeur estimée", "Korvaava"])
@pytest.mark.parametrize("at", [100, 600])
def test_a_blank_value_is_taken_from_the_column_of_substitutes(tmp_path, header, at):
    kwh = energy(1, 14)
    rows = [f"{s},{',' * (at <= n < at + 50)}{v}" for n, (s, v) in enumerate(zip(stamps(672), kwh[0], strict=True))]
    load = read(save(tmp_path / "a.csv", [f"time,kWh,{header}", *(row + "," * (",," not in row) for row in rows)]))
    assert_holds(load, kwh)
    assert findings(load)["substitutes"].count == 50


def test_a_column_of_a_few_numbers_that_is_not_understood_is_named(tmp_path):
    assert "'k' ('1', '40')" in findings(read(two_points(tmp_path, "k", 1, 40)[0]))["unread_labels"].message


@pytest.mark.parametrize("header", ["wind_direction", "Windrichtung", "Direction du vent"])
def test_the_direction_of_the_wind_is_no_channel(tmp_path, header):
    rows = [f"{row},{['N', 'SW', 'E', 'NW'][n % 4]}" for n, row in enumerate(long_rows(energy()))]
    assert_holds(read(save(tmp_path / "a.csv", [f"meter,time,kwh,{header}", *rows])), energy())


@pytest.mark.parametrize("columns", [{"channel": "none"}, {"ignore": "flow"}])
def test_a_column_can_be_denied_its_role(tmp_path, columns):
    rows = [f"{row},{['up', 'down'][n % 2]}" for n, row in enumerate(long_rows(energy()))]
    path = save(tmp_path / "a.csv", ["meter,time,kwh,flow", *rows])
    with pytest.raises(InputError, match="does not say whether"):
        read(path)
    assert_holds(read(path, columns=columns), energy())


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Event", "E 17"),
        ("Device alarm", "tamper"),
        ("Flow note", "reset"),
        ("Time of repair", "2024-01-16 09:12"),
        ("Event value", "3.5"),
    ],
)
def test_a_nearly_empty_column_takes_no_role(tmp_path, header, cell):
    rows = [f"{cell * (n % 40 == 7)},{row}" for n, row in enumerate(long_rows(energy(), form="{s},{v}"))]
    assert_holds(read(save(tmp_path / "a.csv", [f"{header},time,load", *rows])), energy())


def test_a_placeholder_is_not_multiplied_and_a_lacking_multiplier_is_located(tmp_path):
    kwh = energy(1, 14)
    kwh[0, 10:12] = -9999
    rows = [f"{row},{'' if n in (20, 21) else 40}" for n, row in enumerate(long_rows(kwh))]
    load = read(save(tmp_path / "a.csv", ["meter,time,kwh,k", *rows]), columns={"multiplier": "k"})
    kwh[0, [10, 11, 20, 21]] = np.nan
    np.testing.assert_allclose(load.hourly, 40 * hourly(kwh), rtol=1e-5)
    assert "positive multiplier" in findings(load)["bad_rows"].message


def test_a_time_column_of_codes_is_refused_with_a_value_and_the_fix(tmp_path):
    rows = [f"1000 {day}{slot:02} 0.{slot}" for day in (195, 196) for slot in range(1, 49)]
    with pytest.raises(InputError, match=r"'19501', which are not dates or times.*Convert them"):
        read(save(tmp_path / "a.txt", rows), columns={"time": "2"})
    with pytest.raises(InputError, match="'19501', which look like a day's number"):
        read(tmp_path / "a.txt")
