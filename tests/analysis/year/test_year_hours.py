import numpy as np
import pandas as pd
import pytest

import loadmesh
from loadmesh.analysis.year.table_file import write_table
from tests.analysis.commands import run
from tests.synthetic import write_site
from tests.year import OFFICE, PLAIN, as_readings, usual_kw, year_of_load


@pytest.mark.parametrize("hemisphere", ["north", "south"])
def test_profiles_are_the_planted_ones_in_either_hemisphere(hemispheres, numbers, hemisphere):
    found = hemispheres.model.profiles(2023, hemisphere=hemisphere).kwh.to_numpy().reshape(3, -1)[numbers]
    planted = usual_kw(south=hemisphere == "south").reshape(3, -1)
    assert np.abs(found - 1000 * planted / planted.sum(axis=1, keepdims=True)).mean() < 0.03 * 1000 / 8760


def test_a_leap_year_has_its_clock_changes_and_holidays(hemispheres, numbers):
    year = hemispheres.model.profiles(2028, timezone="Europe/London", holidays="GB-ENG")
    assert year.groupby("segment").kwh.sum().tolist() == pytest.approx([1000] * 3)
    office = year[year.segment == numbers[OFFICE]].set_index("timestamp")
    assert len(office) == office.utc.nunique() == 8784
    hours = office.groupby(office.index.strftime("%m-%d")).size()
    assert hours[hours != 24].to_dict() == {"03-26": 23, "10-29": 25}
    noons = office.kwh[office.index.hour == 12]
    easter_monday, sunday, tuesday = (noons[f"2028-04-{day} 12:00"] for day in (17, 16, 18))
    assert easter_monday == pytest.approx(sunday, rel=0.01)
    assert tuesday > 4 * sunday


def test_the_three_kinds_of_file_hold_the_same(hemispheres, tmp_path, capsys):
    hemispheres.model.save(model := tmp_path / "model.json")
    expected = hemispheres.model.profiles(2027)
    for name, read in (("p.csv", pd.read_csv), ("p.parquet", pd.read_parquet), ("p.xlsx", pd.read_excel)):
        run(capsys, "profiles", model, "--year", 2027, "--out", tmp_path / name)
        pd.testing.assert_frame_equal(read(tmp_path / name).astype({"timestamp": "M8[s]"}), expected)


def test_text_in_a_workbook_stays_text(tmp_path):
    write_table(tmp_path / "t.xlsx", {"feeder": ["=1+1"]})
    assert pd.read_excel(tmp_path / "t.xlsx").feeder.tolist() == ["=1+1"]


def test_a_model_of_two_weeks_speaks_for_their_month_alone(tmp_path, capsys):
    run(capsys, "cluster", write_site(tmp_path, "site"), "--out", tmp_path)
    said = run(capsys, "profiles", tmp_path / "model.json", "--year", 2027, "--out", tmp_path / "p.csv").err
    assert "only for January" in said
    assert set(pd.read_csv(tmp_path / "p.csv").timestamp.str[:7]) == {"2027-01"}


def test_feeders_count_customers_with_a_year_a_month_or_only_an_annual_reading(hemispheres, numbers, tmp_path, capsys):
    kw, kinds = year_of_load(30, seed=3)
    annual, known = kw.sum(axis=(1, 2)), kw.copy()
    known[kinds == OFFICE, 31:] = np.nan
    as_readings("m", known[:24]).to_pandas().to_parquet(readings := tmp_path / "readings.parquet")
    table = pd.DataFrame({"Meter ID": [f"m-{i:03}" for i in range(31)], "Feeder": [*(100 + (kinds != PLAIN)), 100]})
    table["Annual kWh"] = [*[None] * 24, *annual[24:], None]
    table["segment"] = pd.array([*[None] * 24, *numbers[kinds[24:]], None], "Int64")
    table.to_csv(customers := tmp_path / "customers.csv", index=False)
    hemispheres.model.save(model := tmp_path / "model.json")

    said = run(
        capsys, "feeders", model, readings, "--customers", customers, "--year", 2023, "--out", tmp_path / "f.csv"
    )

    assert "neither usable readings nor annual_kwh: 1, such as m-030" in said.err
    peaks, hourly = pd.read_csv(tmp_path / "f.peaks.csv"), pd.read_csv(tmp_path / "f.csv").kwh.to_numpy().reshape(2, -1)
    assert peaks[["feeder", "metered", "annual_only", "left_out"]].values.tolist() == [[100, 8, 2, 1], [101, 16, 4, 0]]
    usual = usual_kw().reshape(3, -1)
    each = annual[:, None] * (usual / usual.sum(axis=1, keepdims=True))[kinds]
    expected = np.array([each[kinds == PLAIN].sum(axis=0), each[kinds != PLAIN].sum(axis=0)])
    assert np.abs(hourly - expected).mean() < 0.03 * expected.mean()
    assert peaks.peak_kw.tolist() == pytest.approx(expected.max(axis=1), rel=0.1)

    mixed, _ = hemispheres.model.feeders(readings, table.drop(columns="segment"), 2023)
    assert mixed.kwh.sum() == pytest.approx(annual.sum(), rel=0.02)
    table["Feeder"] = ["North 1", "North\xa01"] * 15 + [""]
    assert hemispheres.model.feeders(readings, table, 2023)[1].feeder.tolist() == ["North 1"]
    with pytest.raises(loadmesh.InputError, match="no column of feeders"):
        hemispheres.model.feeders(readings, table.drop(columns="Feeder"), 2023)
