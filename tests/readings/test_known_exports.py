"""Small files that each imitate a real export's quirk, or a rule of a format."""

import json

import pytest

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from tests.data import DATA, real

LISTS = [DATA / folder / "expected.json" for folder in ("exports", "formats")]
CASES = {
    f"{path.parent.name}/{name}": case
    for path in LISTS
    if path.exists()
    for name, case in json.loads(path.read_text()).items()
}


@pytest.mark.parametrize("name", CASES or ["exports/expected.json"])
def test_an_export_gives_its_true_readings_or_has_none_and_says_why(name):
    path, case = real(name)[0], CASES[name]
    flags = case["args"]
    options = {"utc": "--utc" in flags, "timezone": flags[-1] if "--timezone" in flags else None}
    if "total_kwh" not in case:
        with pytest.raises(InputError, match="|".join(case["refusal_names"])):
            read(path, **options)
        return
    seen = read(path, **options).inspection.model_dump(mode="json")
    for key in case.keys() & seen.keys():
        assert seen[key] == (pytest.approx(case[key], abs=2e-3, rel=1e-6) if "kwh" in key else case[key]), key
    if words := case.get("finding_names"):
        assert any(word in finding["message"] for word in words for finding in seen["findings"])
