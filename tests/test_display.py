from dataclasses import replace
from xml.etree import ElementTree

import loadmesh
from tests.analysis.commands import run
from tests.synthetic import write_site


def test_results_print_in_a_few_lines_and_show_as_a_table_with_curves(tmp_path, capsys):
    run(capsys, "cluster", path := write_site(tmp_path, "site"), "--k", 3, "--out", tmp_path)
    load, model = loadmesh.read(path), loadmesh.Model.load(tmp_path / "model.json")
    labels = model.classify(load)
    assert repr(load).splitlines()[0] == "Load from 2024-01-08 to 2024-01-21"
    assert repr(load).splitlines()[2].split()[:3] == ["100", "0", "60"]
    assert str(model).splitlines()[0] == "Model of 100 customers in 3 segments"
    assert repr(labels).splitlines()[1:] == repr(model).splitlines()[1:]

    renamed = [segment.model_copy(update={"name": "<b>&"}) for segment in model.segments]
    labels = replace(labels, model=model.model_copy(update={"segments": renamed}))
    for shown, curves in ((load, 1), (model, 6), (labels, 6)):
        page = ElementTree.fromstring(f"<div>{shown._repr_html_()}</div>")
        assert [len(line.get("points").split()) for line in page.iter("polyline")] == [24] * curves
    assert "<b>&" in [cell.text for cell in page.iter("td")]
