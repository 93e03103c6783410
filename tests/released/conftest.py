import json
import tarfile

import pytest

from tests.released.make import ARCHIVE
from tests.released.readings import write_all


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """The archive, unpacked, with its readings in `data/`. A test copies what it will change."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    assert write_all(folder / "data") == json.loads((folder / "answers.json").read_text())["readings"]
    return folder
