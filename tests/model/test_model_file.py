import json

import pytest

from loadmesh import InputError, Model
from tests.in_memory import Federation
from tests.synthetic import hourly_load, profiles


@pytest.fixture(scope="module")
def model():
    return Federation([profiles(hourly_load(150)[0])]).fit(epsilon="off")


def test_a_model_survives_its_file_bit_for_bit(model, tmp_path):
    Model(**dict(model)).save(tmp_path / "model.json")
    assert Model.load(tmp_path / "model.json").centres.tobytes() == model.centres.tobytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "Upgrade loadmesh"),
        ({"k": 2}, "do not fit together"),
        ({"centres": [[float("nan")] * 12] * 5}, "finite"),
        ({"centres": {"a": 1}}, "array of numbers"),
        ({"basis": None}, "basis"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_with_the_cause(model, tmp_path, change, cause):
    (tmp_path / "model.json").write_text(json.dumps(model.model_dump(mode="json") | change))
    with pytest.raises(InputError, match=cause):
        Model.load(tmp_path / "model.json")
