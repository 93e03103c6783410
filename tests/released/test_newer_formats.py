"""Each stored format, marked as a later release's, is refused and left as it is."""

import json
import shutil
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from loadmesh import InputError, Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.wire.operator import OperatorCredentials
from tests.services import Service, free_ports, loadmesh, until

NEWER = 99


def from_a_later_release(path):
    """Returns the file's new bytes."""
    if path.suffix == ".npz":
        with np.load(path) as saved:
            arrays = dict(saved)
        np.savez(path, **arrays | {"format_version": NEWER})
    else:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": NEWER}))
    return path.read_bytes()


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("models/kmeans/model.json", Model.load),
        ("models/kmeans/run.json", lambda path: RunSummary.parse(path.read_bytes(), path)),
        ("federation/operator.json", lambda path: OperatorCredentials.parse(path.read_bytes(), path)),
    ],
    ids=["model", "run", "operator"],
)
def test_a_newer_file_is_refused(stored, tmp_path, name, read):
    read(path := shutil.copy(stored / name, tmp_path / "file.json"))
    from_a_later_release(path)
    with pytest.raises(InputError, match=rf"file\.json.*{NEWER}\. Upgrade"):
        read(path)


@pytest.mark.parametrize("name", ["membership.json", "held.json", "labels/1.npz"])
def test_a_node_labels_nothing_from_a_newer_state(stored, tmp_path, name):
    state = shutil.copytree(stored / "federation" / "aarau" / "state", tmp_path / "state")
    newer = from_a_later_release(state / name)
    nobody = f"127.0.0.1:{free_ports(1)[0]}"
    flags = ["--data", stored / "data" / "aarau.csv", "--state", state, "--out", tmp_path / "out"]
    flags += ["--listen", "127.0.0.1:0", "--coordinator", nobody, "--enrol", nobody]
    node = Service(tmp_path / "node.log", "node", *flags)
    try:
        until(lambda: node.process.poll() is not None or "Upgrade" in node.log or any(tmp_path.glob("out/labels.csv")))
    finally:
        node.stop(signal.SIGKILL)
    assert name in node.log and "Upgrade" in node.log and "Traceback" not in node.log
    assert not any(tmp_path.glob("out/labels.csv"))
    assert (state / name).read_bytes() == newer


def test_a_coordinator_does_not_start_on_a_newer_schema(stored, tmp_path):
    state = shutil.copytree(stored / "federation" / "coordinator", tmp_path / "state")
    with closing(sqlite3.connect(state / "coordinator.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {NEWER}")
    newer = (state / "coordinator.sqlite").read_bytes()
    ports = [f"--{name}=127.0.0.1:0" for name in ("listen", "enrol-listen", "api-listen")]
    refusal = loadmesh("coordinator", "--state", state, "--credentials", tmp_path / "operator.json", *ports, status=2)
    assert f"schema {NEWER}" in refusal.stderr and "Upgrade" in refusal.stderr
    assert (state / "coordinator.sqlite").read_bytes() == newer
