"""Flags, then LOADMESH_* variables, then the TOML file."""

import os
import re

import pytest
from typer.testing import CliRunner

from loadmesh.errors import InputError
from loadmesh_cli.commands import node as services
from loadmesh_cli.main import app
from loadmesh_coordinator.settings import CoordinatorSettings
from tests.data import ROOT


@pytest.fixture
def node_settings(monkeypatch, tmp_path):
    """What `loadmesh node` makes of a file, variables and flags."""
    seen = []
    monkeypatch.setattr(services, "_check", seen.append)
    for name in [name for name in os.environ if name.startswith("LOADMESH_")]:
        monkeypatch.delenv(name)

    def gather(toml, *flags, encoding="utf-8", **variables):
        (file := tmp_path / "node.toml").write_text(toml, encoding)
        env = {f"LOADMESH_{name.upper()}": value for name, value in (variables | {"config": str(file)}).items()}
        CliRunner().invoke(app, ["node", "--check", *flags], env=env, catch_exceptions=False)
        return seen.pop()

    return gather


def test_a_flag_beats_a_variable_which_beats_the_file(node_settings):
    settings = node_settings(
        'data = "file"\nmax_epsilon = 6\nlocal_k = 3\nsolver = "pso"\nweekend = ["thu"]\nconfirm = ["unit"]',
        *("--max-epsilon", "8"),
        max_epsilon="7",
        local_k="4",
        weekend="Fri, Sat",
        solver="",
    )
    assert (settings.max_epsilon, settings.local_k, settings.solver) == (8, 4, "pso")
    assert (settings.data, settings.weekend, settings.confirm) == ("file", ("fri", "sat"), ("unit",))


def test_the_reading_table_is_merged_option_by_option(node_settings):
    reading = node_settings(
        'data = "d"\n[reading]\nunit = "w"\nstamps = "start"\nend = 2024-02-01\ncolumns = {meter = "id", value = "a"}',
        *("--unit", "wh", "--column", "value=b"),
        reading__unit="kw",
        reading__stamps="end",
    ).reading
    assert (reading.unit, reading.stamps, str(reading.end)) == ("wh", "end", "2024-02-01")
    assert reading.columns == {"meter": "id", "value": "b"}


def test_the_guides_table_is_read_as_windows_saves_it(node_settings):
    (table,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "site.md").read_text(), re.DOTALL)
    settings = node_settings(table.replace("\n", "\r\n"), "--data", "d", encoding="utf-8-sig")
    assert settings.reading.timezone == "Europe/Zurich"


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("max_epsilno = 20", "max_epsilno"),
        ("max-epsilon = 20", "max-epsilon"),
        ("[reading]\nmax_epsilon = 20", "reading.max_epsilon"),
        ("max_epsilon = 0", "max_epsilon"),
        ('listen = "7402"', "has no port"),
        ("token = lm1_secret", "node.toml: not valid TOML"),
        ('token = ["lm1_secret"]', "token"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_quoted(node_settings, toml, cause):
    with pytest.raises(InputError, match=cause) as caught:
        node_settings(toml, "--data", "d")
    assert "lm1_secret" not in str(caught.value)


def test_a_missing_file_or_half_a_certificate_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot read this settings file"):
        CoordinatorSettings.gather(config=tmp_path / "absent.toml")
    with pytest.raises(InputError, match="--api-certificate"):
        CoordinatorSettings.gather(api_key=tmp_path / "key.pem")
