import subprocess
import sys

import pytest

from loadmesh.files import replacing_all, write_text

WRITER = """
import os, resource, signal, sys
from pathlib import Path
from loadmesh.files import replacing

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
with replacing(Path(sys.argv[1])) as file:
    file.write(b"new" * 10_000)
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL) if sys.argv[2] == "killed" else file.write(b"new" * 100_000)
"""


@pytest.mark.parametrize("fate", ["killed", "out of room"])
def test_an_interrupted_write_leaves_the_old_file_whole(tmp_path, fate):
    write_text(tmp_path / "state", "old")
    writer = subprocess.run([sys.executable, "-c", WRITER, tmp_path / "state", fate], capture_output=True)
    assert writer.returncode == (-9 if fate == "killed" else 1)
    assert (tmp_path / "state").read_text() == "old"
    write_text(tmp_path / "state", "newer")
    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_files_that_belong_together_change_together_or_not_at_all(tmp_path):
    def write(version, fail=False):
        with replacing_all(tmp_path) as aside:
            write_text(aside / "labels.csv", version)
            if fail:
                raise OSError("No space left on device")
            write_text(aside / "model.json", version)

    write("1")
    with pytest.raises(OSError):
        write("2", fail=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"labels.csv": "1", "model.json": "1"}
