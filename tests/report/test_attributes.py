from functools import cache

import pandas as pd
import pytest

from loadmesh.analysis.labels import label_load
from loadmesh.readings.options import ReadOptions
from loadmesh.report.own.attributes import attributes_section
from tests.report.made import load_of, shared_model
from tests.synthetic import hourly_load

COUNT = 120


@cache
def labelled():
    return label_load(shared_model(), load_of(hourly_load(COUNT)[0]))


def saved(path, name, cells, key="meter_id", encoding="utf-8"):
    frame = pd.DataFrame({key: labelled().meter_ids, name: [cells[i % len(cells)] for i in range(COUNT)]})
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False, sep=";", encoding=encoding)
    return path


def groups(path, reading=None):
    (table,) = attributes_section(labelled(), path, reading).blocks
    return dict(zip(*(column.values[:-1] for column in table.columns[:2]), strict=True))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "codes",
    [
        ["NSP7", 10, 20, 30, 40, 50, 60, 70, 80, 90],
        [10, "NSP7", 20, "NSP8"],
        list(range(101, 116)),
        ["1.1", "1.10", "1.2"],
        ["W", "007", "7", "NA", "none", "1e3"],
    ],
)
def test_a_code_is_text_as_typed(tmp_path, codes, suffix):
    assert groups(saved(tmp_path / f"crm{suffix}", "offer", codes)) == {
        str(code): COUNT // len(codes) for code in codes
    }


@pytest.mark.parametrize(
    ("name", "codes"),
    [("offer", range(101, 141)), ("offer", [f"1.{i}" for i in range(1, 31)]), ("Network tariff", range(1, 31))],
)
def test_many_codes_are_no_quantity(tmp_path, name, codes):
    codes = list(map(str, codes))
    found = groups(saved(tmp_path / "crm.csv", name, codes))
    assert found.pop("(all others)") == COUNT - 20 * COUNT // len(codes)
    assert set(found) < set(codes)


@pytest.mark.parametrize("spell", ["{}".format, "{},5".format, lambda n: f"{n:,}".replace(",", ".")])
def test_a_quantity_is_cut_into_quarters_and_its_text_is_kept(tmp_path, spell):
    cells = [*(spell(20 * n) for n in range(1, 101)), *["unknown", ""] * 10]
    quarters = {f"{spell(low)} to {spell(low + 480)}": 25 for low in (20, 520, 1020, 1520)}
    assert groups(saved(tmp_path / "crm.csv", "area", cells)) == quarters | {"unknown": 10, "(blank)": 10}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_the_readings_encoding_reaches_a_file_that_is_not_unicode(tmp_path, encoding):
    path = saved(tmp_path / "crm.csv", "Région", ["Genève", "Zürich"], "Réf", encoding)
    assert groups(path, ReadOptions(encoding="cp1252")) == {"Genève": 60, "Zürich": 60}
