"""`python -m benchmarks.network` does the same with ten sites of each kind."""

from tests.deployment.firewalls import CLOSED, OPEN, PROXIED, WALLED, Firewalled
from tests.deployment.organisation import issue


def test_sites_behind_firewalls_and_a_proxy_fit_and_join_although_the_relay_dies(tmp_path):
    certificate, key = issue(tmp_path, "loadmesh")
    sites = {"a": CLOSED, "b": OPEN, "c": WALLED, "d": PROXIED}
    with Firewalled(tmp_path, sites, "--authority-certificate", certificate, "--authority-key", key) as federation:
        federation.add(*"abc")
        run = federation.run(coordinator_away=0)
        assert (run["state"], run["missing"], run["cut"]) == ("done", {}, [])
        assert federation.relayed() == ({("a", "c")},) * 2

        federation.add("d")
        assert federation.api("/models/latest")["sites"] == list("abcd")
        assert federation.run()["expected"] == list("abcd")
        shown, needed = federation.relayed()
        assert shown == needed and ("b", "d") in shown
        assert [bool(node["address"]) for node in federation.api("/nodes")] == [False, True, True, False]
        sent, carried, found = federation.overheard()
        assert carried > sent / 4 > 0 and found == 0
        assert "s3cr3t" not in federation.nodes["d"].log
        assert not any("Traceback" in service.log for service in (federation.coordinator, *federation.nodes.values()))
