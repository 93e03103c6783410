"""Everything that real nodes send, through good runs, failing runs, a join and a refused join."""

import sys

import numpy as np
import pyarrow.parquet as pq

from loadmesh.wire.v1.mesh_pb2 import Frame
from tests.services import Deployment, environment
from tests.synthetic import write_site

TAPPED = [sys.executable, "-m", "tests.node.tapped"]


def messages(folder, kind):
    return [bytes.fromhex(line) for path in folder.glob(kind) for line in path.read_text().splitlines()]


def test_no_meter_id_and_no_unmasked_contribution_leaves_a_node(tmp_path):
    with Deployment(tmp_path, env=environment(TAP=str(tmp_path / "tap"))) as federation:
        for name in "abcd":
            federation.add(name, command=TAPPED)
        federation.settle()
        assert federation.run()["state"] == "done"
        assert federation.run(k=60)["state"] == "failed"
        federation.add("joins", command=TAPPED, cooling=1.0)
        federation.add("stopped", command=TAPPED, change=lambda load: 1000 * load)
        assert federation.settle()["stopped"]["problem_code"] == "unit"
        # An error whose message quotes the data.
        table = pq.read_table(path := tmp_path / "d" / "d.parquet")
        pq.write_table(table.set_column(2, "kwh", table["meter_id"]), path)
        assert federation.run(refit=True)["missing"] == {"d": "bad_input", "stopped": "unit"}
        write_site(tmp_path / "d", "d")
        federation.settle()
        assert "synthetic-d-" in federation.nodes["d"].log

    contributions = 0
    for folder in (tmp_path / "tap").iterdir():
        frames, control = messages(folder, "mesh"), messages(folder, "control")
        sent = b"".join(frames + control)
        assert control and b"synthetic-" not in sent and b"PRIVATE KEY" not in sent
        values = [np.frombuffer(Frame.FromString(frame).values, np.uint32)[:-1] for frame in frames]
        for words in (np.frombuffer(own, np.uint32) for own in messages(folder, "unmasked")):
            carriers = [frame for frame in values if len(frame) == len(words)]
            assert carriers and all((frame == words).sum() <= len(words) // 500 for frame in carriers)
            if np.count_nonzero(words[:4]) == 4:
                assert (
                    words[:4].tobytes() not in sent and words[:4].astype(np.int32).astype(float).tobytes() not in sent
                )
            contributions += 1
    assert contributions > 60


def test_a_join_reads_no_members_file(tmp_path):
    with Deployment(tmp_path) as federation:
        for name in "abc":
            federation.add(name)
        federation.settle()
        federation.run()
        federation.settle()
        for name in "abc":
            (tmp_path / name / f"{name}.parquet").unlink()
        federation.add("new", cooling=1.0)
        assert {node["model_version"] for node in federation.settle().values()} == {2}
        assert federation.get("/models/latest")["sites"] == ["a", "b", "c", "new"]
