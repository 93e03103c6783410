"""A site whose data goes wrong for a while harms neither its own labels nor anyone's model."""

import numpy as np

from tests.services import Deployment, environment, until
from tests.synthetic import write_site

WATCHFUL = environment(LOADMESH_WATCH_SECONDS="0.1")


def test_data_on_a_wrong_clock_reaches_neither_the_labels_nor_a_later_join(tmp_path):
    with Deployment(tmp_path, env=WATCHFUL) as federation:
        for seed, name in enumerate("abc"):
            federation.add(name, seed=seed)
        federation.settle()
        federation.run(k=5)
        federation.settle()
        good = federation.labels("c")

        write_site(tmp_path / "c", "c", seed=2, change=lambda load: np.roll(load, 8, axis=2))
        until(lambda: federation.settle()["c"]["problem_code"] == "clock")
        assert federation.run()["missing"] == {"c": "clock"}
        assert federation.labels("c") == good

        write_site(tmp_path / "c", "c", seed=2)
        until(lambda: federation.settle()["c"]["problem_code"] is None)
        federation.add("new")
        assert federation.settle()["new"]["in_model"]
        labelled = np.bincount([int(row["segment"]) for name in federation.nodes for row in federation.labels(name)])
        assert [segment["customers"] for segment in federation.get("/models/latest")["segments"]] == labelled.tolist()


def test_a_large_wrong_site_is_the_only_one_left_out(tmp_path):
    with Deployment(tmp_path) as federation:
        for name in "abc":
            federation.add(name)
        federation.add("large", customers=3000, change=lambda load: np.roll(load, 8, axis=2))
        federation.settle()
        assert [federation.run()["missing"] for _ in range(3)] == [{"large": "clock"}] * 3


def test_a_join_that_cannot_work_is_not_tried_again_and_again(tmp_path):
    with Deployment(tmp_path, env=WATCHFUL) as federation:
        federation.add("a")
        federation.settle()
        federation.run(k=2, start="2024-01-15")
        federation.add("early", change=lambda load: load[:, :7])
        assert federation.settle()["early"]["problem_code"] == "no_readings"
        # Twenty looks at the data go by meanwhile.
        federation.get("/nodes", wait=2, at_least=3)
        assert len(federation.get("/runs")) == 2
