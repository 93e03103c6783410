import json

import pytest

from tests.analysis.commands import run
from tests.readings.samples import energy, long_rows, save


@pytest.fixture
def path(tmp_path):
    return save(tmp_path / "a.csv", ["id,time,A+,b,c,d", *long_rows(energy(), form="{id},{s},{v},2,0.25,0.5")])


def test_repeated_value_and_export_columns_add_up(path, capsys):
    flags = [f"--column={pair}" for pair in ("value=A+", "KWH=b", "value=4", "export=c", "export=d")]
    seen = json.loads(run(capsys, "inspect", path, "--json", *flags).out)
    assert seen["total_kwh"] == pytest.approx(energy().sum() + 2 * 144)
    assert seen["export_kwh"] == pytest.approx(0.75 * 144)


@pytest.mark.parametrize("flags", [("--column=meter=b", "--column=id=c"), ("--channel=1=import", "--channel=1=export")])
def test_a_repeat_that_would_lose_one_of_the_two_is_refused(path, capsys, flags):
    assert "twice" in run(capsys, "inspect", path, *flags, status=2).err
