"""A federation's whole life, operated over HTTP alone."""

from tests.services import Deployment

FOUNDERS = ["f1", "f2", "f3", "f4", "f5", "f6"]
CITIES = ["n1", "n2", "n3", "n4"]


def test_six_found_four_join_one_leaves_and_all_restart(tmp_path):
    with Deployment(tmp_path) as federation:
        for name in FOUNDERS:
            federation.add(name)
        federation.settle()
        assert federation.run()["version"] == 1
        founded = federation.get("/models/1")
        assert (founded["sites"], founded["k"]) == (FOUNDERS, 5)

        for name in CITIES:
            federation.add(name, scale=2.5, cooling=0.9)
        assert all(node["in_model"] for node in federation.settle().values())
        joined = federation.get("/models/latest")
        assert (joined["sites"], joined["transferred"], joined["missing"]) == (FOUNDERS + CITIES, CITIES, {})
        joins = federation.get("/models/latest/summary")["joins"]
        assert len(joins) == 4 and all(join["joined"] for join in joins)
        # A figure that is lost in the noise is not given.
        assert all((join["mmd_after"] or 0) <= (join["mmd_before"] or 0) for join in joins)

        federation.api.delete("/nodes/f3").raise_for_status()
        removed = federation.nodes["f3"]
        assert removed.wait() == 1 and "was removed" in removed.log

        history = ["/runs", "/models", "/audit", "/invitations", "/tokens", "/models/latest"]
        before = [federation.get(path) for path in history]
        remaining = {name: node for name, node in federation.nodes.items() if node is not removed}
        assert {service.stop() for service in (federation.coordinator, *remaining.values())} == {0}
        federation.coordinator.start()
        federation.wait_for_api()
        assert [federation.get(path) for path in history] == before
        assert {(node["state"], bool(node["last_contact"])) for node in federation.get("/nodes")} == {("offline", True)}
        for node in federation.nodes.values():
            flag = node.command.index("--token")
            del node.command[flag : flag + 2]
            node.start()
        assert removed.wait() == 1
        assert federation.settle(9).keys() == remaining.keys()

        run = federation.run()
        model = federation.get("/models/latest")
        assert (run["state"], run["missing"], model["version"]) == ("done", {}, joined["version"] + 1)
        assert (model["sites"], model["transferred"], model["k"]) == (list(remaining), CITIES, 5)
        assert sum(segment["customers"] for segment in model["segments"]) == 900
        federation.settle(9)
        for name in remaining:
            assert federation.site_model(name)["centres"] == model["centres"]
            assert len(federation.labels(name)) == 100
        assert federation.site_model("f3")["version"] == joined["version"]
