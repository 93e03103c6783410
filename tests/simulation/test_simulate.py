import json
import runpy
import shutil

import pandas as pd
import pytest

import loadmesh
from tests.data import ROOT
from tests.services import loadmesh as command
from tests.synthetic import write_site
from tests.year import write_year


def assert_same_files(ours, theirs):
    names = [sorted(path.relative_to(top) for path in top.rglob("*.*")) for top in (ours, theirs)]
    assert names[0] == names[1]
    for name in names[0]:
        if name.name == "model.json":
            assert json.loads((ours / name).read_text()) == json.loads((theirs / name).read_text()), name
        elif name.suffix == ".csv":
            assert (ours / name).read_text() == (theirs / name).read_text(), name


@pytest.mark.parametrize("epsilon", [None, "off"])
async def test_frames_in_a_running_event_loop_give_what_the_command_gives(tmp_path, epsilon):
    paths = {name: write_year(tmp_path, name, seed) for seed, name in enumerate(("south", "north"))}
    newcomer = write_site(tmp_path, "west", seed=5, cooling=0.3)
    flags = ["--k", 3, "--holidays", "GB-ENG", "--confirm", "west", *["--epsilon", epsilon] * bool(epsilon)]
    command("simulate", *paths.values(), "--join", newcomer, *flags, "--out", tmp_path / "command")

    frames = {name: pd.read_parquet(path) for name, path in paths.items()}
    own = {"west": {"confirm": "clock,unit,distance"}}
    result = loadmesh.simulate(frames, {"west": newcomer}, site=own, k=3, holidays="GB-ENG", epsilon=epsilon)
    result.save(tmp_path / "python")

    assert result.model.class_profiles and result.model.settings.features.seasonal
    assert (result.model.privacy is None) == (epsilon == "off")
    assert_same_files(tmp_path / "python", tmp_path / "command")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1}, "Bad option. k"),
        ({"colour": 1}, "no reading option 'colour'"),
        ({"site": {"nord": {}}}, "no site 'nord'"),
        ({"join": {"../x": None}}, "name"),
        ({"join": {"west": "absent.csv"}}, "Site west: .*absent.csv"),
    ],
)
def test_bad_input_is_named(tmp_path, options, message):
    with pytest.raises(loadmesh.InputError, match=message):
        loadmesh.simulate({"north": write_site(tmp_path, "north", 20)}, **options)


def test_the_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    made = runpy.run_path("from_readings_to_a_tariff.py")
    assert sum("high in winter" in segment.name for segment in made["result"].model.segments) == 1
    assert made["profiles"].groupby("segment").kwh.sum().tolist() == pytest.approx([1000] * 3)
    assert made["bills"].by_segment.query("segment_name == 'All customers'").revenue_change.abs().max() < 1
