import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from loadmesh import errors
from loadmesh.errors import InputError
from loadmesh.readings.options import ReadOptions
from loadmesh_cli.options.reading_options import _FLAGS, with_reading_options
from loadmesh_cli.options.spelling import as_flag
from tests.readings.samples import energy, long_rows, save


def inspect(*arguments):
    command = [Path(sys.executable).with_name("loadmesh"), "inspect", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def options_from(*flags):
    app, seen = typer.Typer(), []

    @app.command()
    @with_reading_options
    def command(reading):
        seen.append(reading)

    CliRunner().invoke(app, flags, catch_exceptions=False)
    return seen[0]


def test_inspect_reports_as_json_and_as_text(tmp_path):
    kwh = energy(2) * [[1], [0]]
    path = save(tmp_path / "a.csv", ["id,time,value", *(row.replace("M1", "M\x1b[2J") for row in long_rows(kwh))])
    seen = json.loads(inspect(path, "--json", "--unit", "kW", "--to", "2024-01-16").stdout)
    assert (seen["meters"], seen["interval_minutes"], seen["first"], seen["last"]) == (
        2,
        30,
        "2024-01-15T00:00:00",
        "2024-01-16T23:30:00",
    )
    assert seen["total_kwh"] == pytest.approx(kwh[:, :96].sum() / 2)
    assert "dead_meters" in [finding["name"] for finding in seen["findings"]]
    text = inspect(path).stdout
    assert "2, of which 1 usable" in text and "--unit" in text and "\x1b" not in text


def test_bad_input_exits_with_2_and_no_traceback(tmp_path):
    result = inspect(save(tmp_path / "a.csv", []))
    assert (result.returncode, result.stdout) == (2, "")
    assert "is empty" in " ".join(result.stderr.split()) and "Traceback" not in result.stderr


def test_every_option_has_a_flag_and_only_given_flags_are_set():
    assert set(_FLAGS) == set(ReadOptions.model_fields)
    assert options_from().model_fields_set == set()
    given = options_from("--column", "id=a=b", "--no-cumulative", "--date-order", "day-first", "--trim-peaks")
    assert given.model_dump(exclude_unset=True) == {
        "columns": {"meter": "a=b"},
        "cumulative": False,
        "date_order": "dmy",
        "trim_peaks": True,
    }


@pytest.mark.parametrize(
    "flags",
    [
        ("--unit", "joule"),
        ("--timezone", "Mars/Base"),
        ("--timezone", "../x"),
        ("--from", "1/2/24"),
        ("--column", "x"),
        ("--column", "colour=x"),
        ("--season", "13"),
        ("--encoding", "hex"),
        ("--min-days", "0"),
        ("--channel", "1=up"),
        ("--from", "2024-02-01", "--to", "2024-01-01"),
        ("--table", "a", "--query", "b"),
    ],
)
def test_a_bad_value_is_named_by_its_flag(flags, monkeypatch):
    monkeypatch.setattr(errors, "_spelling", as_flag)
    with pytest.raises(InputError, match=flags[0]):
        options_from(*flags)
