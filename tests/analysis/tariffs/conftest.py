import pytest

import loadmesh
from loadmesh.analysis.clustering import cluster
from loadmesh.analysis.points.reading import PointSettings, read_points
from loadmesh.model.fit_settings import FitSettings
from loadmesh.readings.options import ReadOptions
from tests.synthetic import write_site


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """A file of readings, with its model.json beside it."""
    path = write_site(tmp_path_factory.mktemp("site"), "readings")
    labels = cluster(read_points([str(path)], ReadOptions(), PointSettings()), FitSettings(k=5))
    path.with_name("model.json").write_text(labels.model.model_dump_json())
    return path


@pytest.fixture(scope="package")
def model(site):
    return loadmesh.Model.load(site.with_name("model.json"))
