"""Stored models label by these values. If one moves, the change needs a new definition: never edit the values."""

import json
from pathlib import Path

import numpy as np
import pytest

from loadmesh import InputError, Model
from loadmesh.features.definition import LATEST_DEFINITION
from tests.features.golden_loads import features, half_hourly_kw
from tests.released.conftest import stored  # noqa: F401


@pytest.mark.parametrize("kind", ["profiles", "week", "day", "raw", "own weekend and windows"])
@pytest.mark.parametrize("definition", range(1, LATEST_DEFINITION + 1))
def test_a_definition_gives_what_it_gave_when_it_was_released(definition, kind):
    golden = json.loads(Path(__file__).with_name("definition_1.json").read_text())
    for name, row in zip(half_hourly_kw(), features(definition=definition)[kind], strict=True):
        # Profiles are kept in float32.
        np.testing.assert_allclose(row, golden[f"{kind}: {name}"], rtol=2e-6, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("kind", ["kmeans", "raw"])
def test_a_model_of_a_later_definition_labels_nothing(stored, tmp_path, kind):  # noqa: F811
    fields = Model.load(stored / "models" / kind / "model.json").model_dump(mode="json")
    assert fields["settings"]["features"]["definition"] == 1
    fields["settings"]["features"]["definition"] = LATEST_DEFINITION + 1
    (tmp_path / "model.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match=rf"definition {LATEST_DEFINITION + 1}.*Upgrade"):
        Model.load(tmp_path / "model.json").classify(stored / "data" / "mixed.csv")
