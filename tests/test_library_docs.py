import re

from tests.data import ROOT
from tests.services import loadmesh, rows
from tests.synthetic import write_site


def test_the_librarys_examples_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_site(tmp_path, "other-city", cooling=1.0)
    loadmesh("cluster", write_site(tmp_path, "readings", seed=1), "--out", "out")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "library.md").read_text(), re.S)), names)
    assert len(names["segments"]) == len(rows(tmp_path / "labels.csv")) == 100
    assert names["tca"].mmd_ > 0.1
