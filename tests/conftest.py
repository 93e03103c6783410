import os

import pytest

# Tests run side by side, and idle OpenMP and BLAS threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")


@pytest.fixture(autouse=True, scope="session")
def own_configuration(tmp_path_factory):
    """Simulations get seeded noise, and nothing is written to the user's own folder."""
    folder = tmp_path_factory.mktemp("configuration")
    (folder / "loadmesh").mkdir()
    (folder / "loadmesh" / "simulation-secret").write_text("0")
    os.environ["XDG_CONFIG_HOME"] = str(folder)
