import pytest

import loadmesh
from tests.year import as_readings, year_of_load


@pytest.fixture(scope="package")
def hemispheres():
    """An exact fit across a northern and a southern site."""
    sites = {name: as_readings(name, year_of_load(60, south=name == "south")[0]) for name in ("north", "south")}
    return loadmesh.simulate(sites, site={"south": {"timezone": "Australia/Brisbane"}}, k=3, epsilon="off")


@pytest.fixture(scope="package")
def numbers(hemispheres):
    """The segment of each planted kind."""
    return hemispheres.labels["north"].segments[:3]
