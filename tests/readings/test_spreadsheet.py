import csv

import numpy as np
import pytest

from loadmesh.readings.spreadsheet import write_csv


def cells(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_ordinary_ids_and_numbers_are_unchanged(tmp_path):
    ids = ["007", "MAC-1", "-12", "+4420", "a,b", 'say "x"', "电表 3", "a@b", "two\nlines"]
    write_csv(tmp_path / "a.csv", {"id": ids, "n": np.arange(9) - 4, "x": np.full(9, -0.1, np.float32)})
    assert cells(tmp_path / "a.csv") == [
        ["id", "n", "x"],
        *([meter, str(n - 4), "-0.1"] for n, meter in enumerate(ids)),
    ]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a\r=1", "＝1"])
def test_text_cannot_become_a_formula_under_any_list_separator(tmp_path, text):
    write_csv(tmp_path / "a.csv", {text: ["x", text], "also": np.array([text, "y"])})
    assert len(cells(tmp_path / "a.csv")) == 3
    for delimiter in ",;\t":
        assert not any(
            cell.strip().startswith(tuple("=+-@＝")) for row in cells(tmp_path / "a.csv", delimiter) for cell in row
        )


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_csv(tmp_path / "a.csv", {"id": []})
    with pytest.raises(ValueError, match="differ in length"):
        write_csv(tmp_path / "a.csv", {"id": ["a"], "n": []})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["id\n"]
