"""Real processes, really killed. `python -m benchmarks.faults` does every phase, and times it."""

import signal

import pytest

from tests.faults.doomed import doomed
from tests.faults.partition import partitioned_run
from tests.services import LOADMESH, Deployment, until


@pytest.mark.parametrize(("phase", "how"), [("covariance", "SIGKILL"), ("cluster", "SIGSTOP")])
def test_the_survivors_finish_and_the_lost_node_catches_up(tmp_path, phase, how):
    with Deployment(tmp_path) as federation:
        victim = federation.add("a", command=doomed(phase, how))
        for name in "bcd":
            federation.add(name)
        federation.settle()
        run = federation.run(k=3, tolerance=0)
        model = federation.get("/models/latest")
        assert (run["state"], model["sites"], model["missing"]) == ("done", ["b", "c", "d"], {"a": "lost"})
        assert sum(segment["customers"] for segment in model["segments"]) == 300
        assert ("Going on from the published" in str(run["events"])) == (phase == "cluster")
        assert "stopped answering" in federation.api.get("/models/latest/report").text

        if how == "SIGSTOP":
            victim.process.send_signal(signal.SIGCONT)
        else:
            victim.command[: len(doomed(phase))] = LOADMESH
            victim.start()
        until(lambda: federation.settle()["a"]["model_version"] == 1)
        assert federation.site_model("a")["centres"] == model["centres"]
        assert federation.run()["missing"] == {}


def test_the_nodes_finish_without_the_coordinator_and_it_commits_their_result(tmp_path):
    with Deployment(tmp_path) as federation:
        federation.add("a", command=doomed("covariance", pid=federation.coordinator.process.pid))
        for name in "bc":
            federation.add(name)
        federation.settle()
        run_id = federation.start_run()
        federation.coordinator.wait()
        for name in "abc":
            until(lambda name=name: "segment curves" in (tmp_path / name / "state" / "disclosures.log").read_text())
        assert not (tmp_path / "a" / "out" / "model.json").exists()
        federation.coordinator.start()
        federation.wait_for_api()
        run = federation.finished(run_id)
        assert (run["state"], run["attempts"], run["missing"]) == ("done", 1, {})
        assert {node["model_version"] for node in federation.settle().values()} == {1}


def test_of_a_partition_only_the_coordinators_side_publishes_and_the_other_catches_up(tmp_path):
    run, _, versions = partitioned_run(tmp_path)
    assert (run["state"], sorted(run["missing"])) == ("done", ["d", "e"])
    assert versions == dict.fromkeys("abcde", 1)
